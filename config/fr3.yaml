# A Franka FR3 with its hand, under franka_ros2 and crisp_controllers. It has no workspace, home or cameras:
# extend it as examples/lab_fr3.yaml does. docs/profile.md describes every key.
robot: fr3
kinematics: fr3
base_frame: base
state_rate: 1000

driver:
  kind: franka

# The robot's own end-effector setting must be the Franka Hand's, or the guard refuses to start.
tool:
  link: fr3_hand_tcp
  position: [0.0, 0.0, 0.1034]
  orientation: [0.0, 0.0, -0.3826834, 0.9238795]

topics:
  pose: /franka_robot_state_broadcaster/current_pose
  wrench: /franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
  # Not /joint_states: that is a 30 Hz republisher which stamps stale angles with the current time.
  # This topic has a broadcaster of its own, so a reflex (the robot's own safety stop) can be told from a fault of
  # the broadcaster of pose and wrench.
  joints: /franka/joint_states
  joint_torques: /franka_robot_state_broadcaster/external_joint_torques
  gripper: /franka_gripper/joint_states
  target: /target_pose

wrench:
  frame: fr3_hand_tcp
  axes: tool
  sign: by_robot

controller:
  stiffness: 900
  rotational_stiffness: 60

gripper:
  kind: franka_hand

limits:
  # The driver node makes this the robot's collision threshold.
  robot_stop_force: 80

policy:
  # Two free-running cameras at 30 Hz are at most 17 ms apart.
  image_sync: 0.02
  image_delay: 0.1

# A simulated Franka FR3 behind the topics of franka_ros2, crisp_controllers and realsense2_camera.
# docs/profile.md describes every key.
robot: fr3
base_frame: base
state_rate: 1000
time_limit: 15

topics:
  pose: /franka_robot_state_broadcaster/current_pose
  wrench: /franka_robot_state_broadcaster/external_wrench_in_stiffness_frame
  # Not /joint_states: that is a 30 Hz republisher which stamps stale angles with the current time.
  joints: /franka_robot_state_broadcaster/measured_joint_states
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

cameras:
  scene:
    topic: /camera/scene/color/image_raw
  wrist:
    topic: /camera/wrist/color/image_raw

home:
  position: [0.5, 0.0, 0.27]
  orientation: [1.0, 0.0, 0.0, 0.0]

limits:
  workspace_min: [0.3, -0.25, 0.03]
  workspace_max: [0.7, 0.25, 0.5]
  robot_stop_force: 80

policy:
  image_size: [64, 64]
  # What the paper measured for one chunk of its backbones.
  latency: 0.16

sim:
  task: pump

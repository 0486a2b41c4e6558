# A UR5e under ur_robot_driver and FZI's compliance controller. It has no workspace, home, cameras,
# calibration or stop force: extend it as examples/lab_ur5e.yaml does. docs/profile.md describes every key.
robot: ur5e
kinematics: ur5e
base_frame: base_link
state_rate: 500

driver:
  kind: ur

# The driver measures in the manufacturer's frame, and the controller takes targets in base_link.
pose_frame:
  name: base
  position: [0.0, 0.0, 0.0]
  orientation: [0.0, 0.0, 1.0, 0.0]

# The controller moves the flange. The pendant's TCP offset must be zero, or the guard refuses to start.
tool:
  link: tool0
  position: [0.0, 0.0, 0.0]
  orientation: [0.0, 0.0, 0.0, 1.0]

topics:
  pose: /tcp_pose_broadcaster/pose
  wrench: /force_torque_sensor_broadcaster/wrench
  joints: /joint_states
  target: /cartesian_compliance_controller/target_frame
  controller_wrench: /cartesian_compliance_controller/ft_sensor_wrench
  safety_mode: /io_and_status_controller/safety_mode
  program_running: /io_and_status_controller/robot_program_running

wrench:
  frame: tool0_controller
  axes: tool
  sign: on_robot
  # From the UR5e's data sheet.
  range: 50
  torque_range: 10
  precision: 3.5
  contact_force: 4

controller:
  stiffness: 900
  rotational_stiffness: 60
  error_clip: 1.0

limits:
  # Both lie within the sensor's range. Beyond it the controller sees no further force, and the arm is rigid.
  force: 49
  lead_force: 46
  # Higher than the default, since the arm is rigid until the measured wrench has passed through the control loop.
  impact: 1400

policy:
  image_sync: 0.02
  image_delay: 0.1

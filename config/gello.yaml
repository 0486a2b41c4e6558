# Teleoperation with a GELLO leader arm. List it in `extends` after fr3, and start franka_gello_state_publisher.
# GELLO has no button, so the arm follows while you hold the first button of a pedal or a gamepad.
teleop:
  leader: joints
  topic: /gello/joint_states
  gripper_topic: /gripper/gripper_client/target_gripper_width_percent
  run_button: 0
  # Longer than the default, since GELLO publishes at only 25 Hz.
  smoothing: 0.04
  nodes: [joy/joy_node]

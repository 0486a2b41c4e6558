# After fr3: a GELLO arm under franka_gello_state_publisher, which you start.
# GELLO has no button, so hold-to-run is the first button of a pedal or gamepad.
teleop:
  leader: joints
  topic: /gello/joint_states
  gripper_topic: /gripper/gripper_client/target_gripper_width_percent
  run_button: 0
  # It publishes at 25 Hz.
  smoothing: 0.04
  nodes: [joy/joy_node]

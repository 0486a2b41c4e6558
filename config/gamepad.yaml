# Teleoperation with a gamepad. List it in `extends` after a robot.
# The arm follows while you hold the left shoulder button. A or Cross opens and closes the gripper.
# The left stick moves along x and y. The right stick moves along z and turns about it.
teleop:
  leader: joy
  run_button: 4
  gripper_button: 0
  # The numbers are those that Linux gives an Xbox, PlayStation or Logitech pad. `ros2 topic echo /joy` shows yours.
  axes: {x: [1, 0.08], y: [0, 0.08], z: [4, 0.06], rz: [3, 0.4]}
  # Not game_controller_node, which stops repeating its message while a stick is held or jitters.
  nodes: [joy/joy_node]

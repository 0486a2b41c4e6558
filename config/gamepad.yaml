# After a robot: a gamepad. Hold the left shoulder button to run; A or Cross works the gripper.
# The left stick moves along x and y. The right stick moves along z and turns about it.
teleop:
  leader: joy
  run_button: 9
  gripper_button: 0
  axes: {x: [1, 0.08], y: [0, 0.08], z: [3, 0.06], rz: [2, 0.4]}
  # Unlike joy_node, this numbers the buttons of every gamepad alike.
  nodes: [joy/game_controller_node]

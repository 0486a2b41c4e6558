# Teleoperation with a SpaceMouse, which needs spacenavd running. List it in `extends` after a robot.
# The arm follows while you hold the left button. The right button opens and closes the gripper.
teleop:
  leader: joy
  joy: /spacenav/joy
  run_button: 0
  gripper_button: 1
  axes: {x: [0, 0.1], y: [1, 0.1], z: [2, 0.1], rx: [3, 0.4], ry: [4, 0.4], rz: [5, 0.4]}
  nodes: [spacenav/spacenav_node]

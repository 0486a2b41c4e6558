# An import mapping for a log of Universal Robots' RTDE client. docs/import.md describes every key.
# Its target_TCP_pose is where the position controller is, not an impedance controller's target, so it is left out.
robot: ur5e

time:
  column: timestamp
  unit: s

pose:
  position: actual_TCP_pose[0:3]
  unit: m
  orientation: actual_TCP_pose[3:6]
  rotation: rotation_vector

wrench:
  force: actual_TCP_force[0:3]
  torque: actual_TCP_force[3:6]
  unit: N
  sign: on_robot
  axes: base

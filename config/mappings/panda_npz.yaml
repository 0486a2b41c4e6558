# An import mapping for the Panda recordings of franzesegiovanni/gaussian_process_transportation.
# docs/import.md describes every key.
robot: panda
instruction: Wipe the surface
rate: 20

pose:
  position: recorded_cart_pose[0:3]
  unit: m
  orientation: recorded_cart_pose[3:7]
  rotation: wxyz

desired:
  position: recorded_attractor_pose[0:3]
  unit: m
  orientation: recorded_attractor_pose[3:7]
  rotation: xyzw

wrench:
  force: recorded_force_torque[0:3]
  torque: recorded_force_torque[3:6]
  unit: N
  sign: on_robot
  axes: base

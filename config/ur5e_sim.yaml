# A simulated UR5e with a gripper, which use the same topics as the real ones.
extends: [ur5e, robotiq_2f85, simulated_cell]

# Poses are the flange's, which is 0.15 m above the fingertips.
home:
  position: [0.5, 0.0, 0.42]

limits:
  workspace_min: [0.3, -0.25, 0.18]
  # The simulated robot stops itself at this force.
  robot_stop_force: 100

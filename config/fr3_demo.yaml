# The simulated FR3 at lower rates, so that the demo runs faster than real time on two cores.
extends: fr3_sim
state_rate: 250
time_limit: 12

sim:
  image_rate: 10
  speed: 10

# Lower rates, so that a simulation runs faster than real time on two cores.
# List it in `extends` after a simulated profile.
state_rate: 250
time_limit: 12

sim:
  image_rate: 10
  speed: 10

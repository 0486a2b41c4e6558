# After a simulation: lower rates, so that it runs faster than real time on two cores.
state_rate: 250
time_limit: 12

sim:
  image_rate: 10
  speed: 10

# The simulated UR5e, as the demo runs it.
extends: [ur5e_sim, quick]
# At a lower rate the admittance loop chatters.
state_rate: 500
time_limit: 15

# The simulated FR3, as the demo runs it.
extends: [fr3_sim, quick]

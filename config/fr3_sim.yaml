# A simulated FR3 behind the real one's topics.
extends: [fr3, simulated_cell]

# A simulated FR3 that uses the same topics as the real one.
extends: [fr3, simulated_cell]

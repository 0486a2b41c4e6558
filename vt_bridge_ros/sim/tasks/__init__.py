"""The shipped tasks. Each has a scene, hidden values, criteria of success and a scripted operator.

A pair of numbers in a constant is a range, from which a value is drawn uniformly. The order of the draws is part of a
task: another order gives other scenes and demonstrations for the same seed.
"""

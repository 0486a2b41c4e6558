"""Importing tables, arrays and LeRobot datasets as episodes.

A reader makes a `Run` of the columns that the user's mapping names. It is converted to SI units, checked for
plausibility, and written as a bag.
"""

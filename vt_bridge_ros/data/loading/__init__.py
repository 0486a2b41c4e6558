"""From a bag's messages to the sensor streams that a profile names.

`capture` reads each topic into a track. `signals` gives each track its role, such as the pose, and cleans it.
"""

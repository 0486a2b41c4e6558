"""From a bag's messages to the sensor streams that a profile names."""

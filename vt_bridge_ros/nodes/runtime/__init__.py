"""What all nodes share: the base class, the event loop, parameters and services."""

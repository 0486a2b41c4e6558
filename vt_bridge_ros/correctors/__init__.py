"""What runs at each execution step: numpy and a compiled model, never torch."""

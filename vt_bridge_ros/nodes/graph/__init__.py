"""Describing the graph, starting and stopping its processes, and talking to it from a command."""

"""Simulated tasks. Each has a scene, hidden values, success criteria and a scripted operator."""

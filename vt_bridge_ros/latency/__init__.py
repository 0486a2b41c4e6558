"""Measuring the real-time path on this computer, beside its baselines."""

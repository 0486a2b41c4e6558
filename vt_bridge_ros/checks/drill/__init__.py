"""Faults against the guard: in real processes at chosen moments, and in one process at random ones."""

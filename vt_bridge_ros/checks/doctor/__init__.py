"""`vt-bridge doctor`, which checks a live graph against its profile and never asks for a motion."""

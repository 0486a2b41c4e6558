"""Policies that turn an observation into a chunk."""

"""Torch models and their trainers."""

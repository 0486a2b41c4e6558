"""Poses, rotations and the kinematics of arms."""

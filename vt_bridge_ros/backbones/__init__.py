"""Backbones: the policies that turn an observation into a chunk of actions.

`loading` is the entry point. It opens a `Policy` (a lerobot checkpoint, lerobot's server or openpi's server) and wraps
it in a `MappedBackbone`, which translates between the robot's quantities and the policy's own arrays.
"""

"""A small camera-based policy, as a lerobot plug-in. It stands in for a VLA in the demo and ignores language.

lerobot finds the policy and its processors by the names of the modules and classes here, so those must not change.
"""

from vt_bridge_ros.backbones.stand_in.configuration_stand_in import StandInConfig

__all__ = ["StandInConfig"]

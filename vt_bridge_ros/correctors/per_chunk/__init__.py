"""`per-chunk`: a chunk is corrected once, from the force at its start, in the style of VLA-Touch."""

from vt_bridge_ros.correctors.per_chunk import corrector

__all__ = ["corrector"]

"""`dual-rate` and `corrector-only`: a small network that moves the target at each sensor sample."""

from vt_bridge_ros.correctors.dual_rate import corrector

__all__ = ["corrector"]

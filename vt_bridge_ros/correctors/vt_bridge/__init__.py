"""`vt-bridge`, the residual adapter of Wu et al., with its streaming variant and its ablation."""

from vt_bridge_ros.correctors.vt_bridge import corrector

__all__ = ["corrector"]

"""The backbone node, and the synchronisation of its cameras."""

from vt_bridge_ros.nodes.backbone.node import BackboneNode

__all__ = ["BackboneNode"]

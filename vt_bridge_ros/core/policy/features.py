"""The names in the datasets that we write."""

from vt_bridge_ros.core.config.declaration import STATE
from vt_bridge_ros.core.robot.spaces import Space

ACTION = "action"
__all__ = ["ACTION", "STATE", "image_key", "names"]


def image_key(camera: str) -> str:
    return f"observation.images.{camera}"


def names(space: Space) -> dict[str, tuple[str, ...]]:
    """The state begins with the action's layout."""
    action = (*space.features, "gripper")
    return {STATE: (*action, *space.rates), ACTION: action}

"""The feature keys and column names of the LeRobot datasets that `vt-bridge dataset` writes."""

from vt_bridge_ros.core.config.declaration import STATE
from vt_bridge_ros.core.robot.spaces import Space

__all__ = ["ACTION", "STATE", "image_key", "names"]

ACTION = "action"


def image_key(camera: str) -> str:
    return f"observation.images.{camera}"


def names(space: Space) -> dict[str, tuple[str, ...]]:
    """Return the column names of the state and of the action. The state is the action's columns and a velocity."""
    action = (*space.features, "gripper")
    return {STATE: (*action, *space.rates), ACTION: action}

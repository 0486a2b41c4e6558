"""The layout of a backbone's state and action vectors, shared by datasets, replay and the live node."""

import numpy as np

from vt_bridge_ros.core.sensors import Observation
from vt_bridge_ros.core.spaces import Space
from vt_bridge_ros.core.units import Array, Floats

STATE = "observation.state"
ACTION = "action"


def image_key(camera: str) -> str:
    return f"observation.images.{camera}"


def names(space: Space) -> dict[str, tuple[str, ...]]:
    """The state begins with the action's layout."""
    action = (*space.features, "gripper")
    return {STATE: (*action, *space.rates), ACTION: action}


def action_vector(space: Space, configuration: Array, gripper: float) -> Floats:
    return np.concatenate([space.to_features(configuration), [gripper]], dtype=np.float32)


def state_vector(space: Space, observation: Observation) -> Floats:
    action = action_vector(space, observation.configuration, observation.gripper)
    return np.concatenate([action, observation.velocity], dtype=np.float32)


def chunk_rows(space: Space, actions: Floats) -> Array:
    """Turn a table of action vectors into rows of configuration and gripper width."""
    table = actions.astype(np.float64)
    return np.column_stack([space.from_features(table[:, :-1]), table[:, -1]])

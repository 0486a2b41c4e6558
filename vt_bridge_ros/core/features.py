"""The layout of a backbone's state and action vectors, shared by datasets, replay and the live node."""

import numpy as np

from vt_bridge_ros.core import rotations
from vt_bridge_ros.core.sensors import Observation
from vt_bridge_ros.core.units import Array, Floats

STATE = "observation.state"
ACTION = "action"

# A tool that points down sits where quaternions change sign and rotation vectors wrap, so rotations
# are the first two columns of their matrix. The state begins with the action's layout.
ACTION_NAMES = ("x", "y", "z", "r11", "r21", "r31", "r12", "r22", "r32", "gripper")
STATE_NAMES = (*ACTION_NAMES, "vx", "vy", "vz", "wx", "wy", "wz")


def image_key(camera: str) -> str:
    return f"observation.images.{camera}"


def action_vector(pose: Array, gripper: float) -> Floats:
    return np.concatenate([pose[:3], rotations.to_columns(pose[3:]), [gripper]], dtype=np.float32)


def state_vector(observation: Observation) -> Floats:
    action = action_vector(observation.pose, observation.gripper)
    return np.concatenate([action, observation.velocity], dtype=np.float32)


def chunk_rows(actions: Floats) -> Array:
    """Turn a table of action vectors into rows of pose and gripper width."""
    table = actions.astype(np.float64)
    return np.column_stack([table[:, :3], rotations.from_columns(table[:, 3:9]), table[:, 9]])

"""Forward kinematics from a robot's URDF. The controllers work from the URDF, so our own model is checked by it."""

from collections.abc import Mapping
from xml.etree import ElementTree

import numpy as np

from vt_bridge_ros.core.arrays import Pose, Vector3
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses, rotations


class Description:
    """A parsed URDF: the names of its `links`, and the revolute and fixed joints between them."""

    def __init__(self, urdf: str) -> None:
        try:
            root = ElementTree.fromstring(urdf)
        except ElementTree.ParseError as error:
            raise UserError(f"/robot_description is not XML ({error}); check the driver's log") from None
        self.links = [link.get("name", "") for link in root.findall("link")]
        self._parent_joints = {_attribute(joint, "child", "link", ""): joint for joint in root.findall("joint")}

    def pose(self, link: str, angles: Mapping[str, float]) -> Pose:
        """Return a link's pose in the root link's frame. `angles` is by joint name, in rad; other joints are at 0."""
        pose = poses.IDENTITY.copy()
        # No chain is longer than the list of links, so this ends even if the URDF has a cycle.
        for _ in self.links:
            joint = self._parent_joints.get(link)
            if joint is None:
                break
            angle = angles.get(joint.get("name", ""), 0.0)
            pose = poses.compose(_child_in_parent(joint, angle), pose)
            link = _attribute(joint, "parent", "link", "")
        return pose


def _child_in_parent(joint: ElementTree.Element, angle: float) -> Pose:
    """Return the pose of a joint's child link in its parent link's frame."""
    orientation = rotations.from_vector(_vector(joint, "axis", "xyz", "1 0 0") * angle)
    # The rows are the rotation vectors of roll, pitch and yaw, which turn about fixed axes in that order.
    for rotation_vector in np.diag(_vector(joint, "origin", "rpy", "0 0 0")):
        orientation = rotations.multiply(rotations.from_vector(rotation_vector), orientation)
    return np.concatenate([_vector(joint, "origin", "xyz", "0 0 0"), orientation])


def _attribute(joint: ElementTree.Element, tag: str, name: str, default: str) -> str:
    element = joint.find(tag)
    return default if element is None else element.get(name, default)


def _vector(joint: ElementTree.Element, tag: str, name: str, default: str) -> Vector3:
    return np.array(_attribute(joint, tag, name, default).split(), float)

"""Where a robot's description puts a link. The controllers work from that description, not from our kinematics."""

from collections.abc import Mapping
from xml.etree import ElementTree

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses, rotations


class Description:
    def __init__(self, urdf: str) -> None:
        try:
            root = ElementTree.fromstring(urdf)
        except ElementTree.ParseError as error:
            raise UserError(f"/robot_description is not XML ({error}); check the driver's log") from None
        self.links = [link.get("name", "") for link in root.findall("link")]
        self._joint_above = {_attribute(joint, "child", "link", ""): joint for joint in root.findall("joint")}

    def pose(self, link: str, angles: Mapping[str, float]) -> Array:
        """The link's pose in the root link's frame. A joint that `angles` does not name stands at zero."""
        pose = np.array([0.0, 0, 0, 0, 0, 0, 1])
        for _ in self.links:
            if (joint := self._joint_above.get(link)) is None:
                break
            roll, pitch, yaw = map(rotations.from_vector, np.diag(_vector(joint, "origin", "rpy", "0 0 0")))
            axis = _vector(joint, "axis", "xyz", "1 0 0")
            turn = rotations.from_vector(axis * angles.get(joint.get("name", ""), 0.0))
            for each in (roll, pitch, yaw):
                turn = rotations.multiply(each, turn)
            pose = poses.compose(np.concatenate([_vector(joint, "origin", "xyz", "0 0 0"), turn]), pose)
            link = _attribute(joint, "parent", "link", "")
        return pose


def _attribute(joint: ElementTree.Element, tag: str, name: str, default: str) -> str:
    element = joint.find(tag)
    return default if element is None else element.get(name, default)


def _vector(joint: ElementTree.Element, tag: str, name: str, default: str) -> Array:
    return np.array(_attribute(joint, tag, name, default).split(), float)

"""A profile by which to inspect a bag when the user gives none."""

import re

from vt_bridge_ros.core.config.profile import Camera, Gripper, Profile
from vt_bridge_ros.data.loading.capture import Capture, Pictures, Samples
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire.samples import Stamped
from vt_bridge_ros.wire.topics import POSE, WRENCH, RobotTopics

SHIPPED = ("fr3_sim", "fr3_joint_demo", "ur5e_sim")
NO_ROBOT = "no robot"
_WANTED = re.compile(r"target|desired|command|cmd|equilibrium|attractor|reference|setpoint|goal", re.IGNORECASE)


class Guesser:
    def __init__(self) -> None:
        self._shipped = [load_profile(name) for name in SHIPPED]

    def profile(self, capture: Capture) -> tuple[Profile, str]:
        """That of the shipped robot whose topics the bag has. For another robot, one that says what it assumes."""
        present, robot = {(each.name, each.kind) for each in capture.topics}, capture.labels.robot
        if capture.labels.imported:
            return self._shipped[0], ""
        for profile in self._shipped:
            topics = RobotTopics(profile)
            if {(each.name, each.kind) for each in (topics.pose, topics.wrench, topics.target)} <= present:
                return _with_its_devices(profile, capture).model_copy(update={"robot": robot or profile.robot}), ""
        profile = self._shipped[0]
        pose, target, wrench = (
            _busiest(capture, kind, wanted=wanted) for kind, wanted in ((POSE, False), (POSE, True), (WRENCH, False))
        )
        found = {"pose": pose, "target": target, "wrench": wrench}
        names = {key: each[0] for key, each in found.items() if each}
        base, frame = (each[1] if each else "" for each in (pose or target, wrench))
        axes = "base" if frame == base else "tool"
        sign = "by_robot" if "franka" in names.get("wrench", "") else "on_robot"
        changes = {
            "robot": robot or profile.robot,
            "base_frame": base,
            "topics": profile.topics.model_copy(update=names),
            "wrench": profile.wrench.model_copy(update={"frame": frame, "axes": axes, "sign": sign}),
        }
        assumed = [f"topics.{key}: {name}" for key, name in names.items()]
        assumed += [f"wrench.axes: {axes}", f"wrench.sign: {sign}"] if wrench else []
        return _with_its_devices(profile.model_copy(update=changes), capture), ", ".join(assumed) or NO_ROBOT


def _busiest(capture: Capture, kind: str, *, wanted: bool) -> tuple[str, str] | None:
    """The name and frame of the topic with the most messages, among the commands or among the measurements."""
    found = [
        (track.count, name, message.frame)
        for name, track in capture.tracks.items()
        if isinstance(track, Samples) and track.topic.kind == kind and bool(_WANTED.search(name)) == wanted
        if track.tables and not name.startswith("/vt_bridge/")
        if isinstance(message := max(track.tables, key=lambda table: len(table.rows)).message, Stamped)
    ]
    return max(found)[1:] if found else None


def _with_its_devices(profile: Profile, capture: Capture) -> Profile:
    """A lab's cameras and gripper are rarely the simulation's."""
    names = {name.removesuffix("/compressed") for name in capture.tracks}
    pictured = [name for name, each in capture.tracks.items() if isinstance(each, Pictures) and () in each.pictures]
    changes: dict[str, object] = {}
    if pictured and names.isdisjoint(camera.topic for camera in profile.cameras.values()):
        changes["cameras"] = {
            f"no. {number}": Camera.model_construct(topic=name) for number, name in enumerate(sorted(pictured), 1)
        }
    if profile.topics.gripper not in names:
        changes |= {"gripper": Gripper(), "topics": profile.topics.model_copy(update={"gripper": None})}
    return profile.model_copy(update=changes)

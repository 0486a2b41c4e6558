"""Guessing the profile by which to inspect a bag, when the user gives none."""

import re
from typing import NamedTuple

from vt_bridge_ros.core.config.profile import Camera, Gripper, Profile
from vt_bridge_ros.data.loading.capture import UNSTORED_IMAGE, Capture, ImageTrack, SampleTrack
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire.samples import Stamped
from vt_bridge_ros.wire.topics import POSE, WRENCH, RobotTopics

# The profiles that are tried, in this order. The first is also the base of a guess for any other robot.
SHIPPED_PROFILES = ("fr3_sim", "fr3_joint_demo", "ur5e_sim")
# Takes the place of the assumptions if a bag has neither a pose nor a wrench.
NO_ROBOT = "no robot"
# A topic with one of these words in its name is taken as a command, and any other as a measurement.
_COMMAND_WORDS = re.compile(r"target|desired|command|cmd|equilibrium|attractor|reference|setpoint|goal", re.IGNORECASE)


class _Candidate(NamedTuple):
    """A topic that could fill a role. Candidates compare by their number of messages first."""

    message_count: int
    name: str
    frame: str


class ProfileGuesser:
    """Guesses profiles for bags. It loads the shipped profiles once, for all of them."""

    def __init__(self) -> None:
        self._shipped = [load_profile(name) for name in SHIPPED_PROFILES]

    def guess(self, capture: Capture) -> tuple[Profile, str]:
        """Return a profile for a bag, and the assumptions that were made as text.

        If the bag has a shipped robot's topics, it is that robot's profile, and nothing is assumed.
        """
        if capture.labels.imported:
            return self._shipped[0], ""
        present = {(topic.name, topic.kind) for topic in capture.topics}
        for profile in self._shipped:
            topics = RobotTopics(profile)
            if all((topic.name, topic.kind) in present for topic in (topics.pose, topics.wrench, topics.target)):
                return _adapted_to_bag(profile, capture), ""
        profile, assumptions = _guess_topics(self._shipped[0], capture)
        return _adapted_to_bag(profile, capture), ", ".join(assumptions) or NO_ROBOT


def _guess_topics(profile: Profile, capture: Capture) -> tuple[Profile, list[str]]:
    """Put the bag's likeliest pose, target and wrench into a profile. Also return each assumption, as "key: value"."""
    pose = _busiest_topic(capture, POSE, command=False)
    target = _busiest_topic(capture, POSE, command=True)
    wrench = _busiest_topic(capture, WRENCH, command=False)
    candidates = {"pose": pose, "target": target, "wrench": wrench}
    names = {key: candidate.name for key, candidate in candidates.items() if candidate}
    any_pose = pose or target
    base_frame = any_pose.frame if any_pose else ""
    wrench_frame = wrench.frame if wrench else ""
    axes = "base" if wrench_frame == base_frame else "tool"
    sign = "by_robot" if wrench and "franka" in wrench.name else "on_robot"
    changes = {
        "base_frame": base_frame,
        "topics": profile.topics.model_copy(update=names),
        "wrench": profile.wrench.model_copy(update={"frame": wrench_frame, "axes": axes, "sign": sign}),
    }
    assumptions = [f"topics.{key}: {name}" for key, name in names.items()]
    if wrench:
        assumptions += [f"wrench.axes: {axes}", f"wrench.sign: {sign}"]
    return profile.model_copy(update=changes), assumptions


def _busiest_topic(capture: Capture, kind: str, *, command: bool) -> _Candidate | None:
    """Find the topic of this type that has the most messages, among the commands or among the measurements."""
    candidates = []
    for name, track in capture.tracks.items():
        if not (isinstance(track, SampleTrack) and track.topic.kind == kind and track.tables):
            continue
        if name.startswith("/vt_bridge/") or bool(_COMMAND_WORDS.search(name)) != command:
            continue
        usual_message = max(track.tables, key=lambda table: len(table.rows)).message
        if isinstance(usual_message, Stamped):
            candidates.append(_Candidate(track.count, name, usual_message.frame))
    return max(candidates, default=None)


def _adapted_to_bag(profile: Profile, capture: Capture) -> Profile:
    """Give a profile the bag's robot name, cameras and gripper. A lab's devices are rarely the simulation's."""
    names = {name.removesuffix("/compressed") for name in capture.tracks}
    camera_topics = [
        name
        for name, track in capture.tracks.items()
        if isinstance(track, ImageTrack) and UNSTORED_IMAGE in track.images
    ]
    changes: dict[str, object] = {"robot": capture.labels.robot or profile.robot}
    if camera_topics and names.isdisjoint(camera.topic for camera in profile.cameras.values()):
        changes["cameras"] = {
            f"no. {number}": Camera.model_construct(topic=name) for number, name in enumerate(sorted(camera_topics), 1)
        }
    if profile.topics.gripper not in names:
        changes |= {"gripper": Gripper(), "topics": profile.topics.model_copy(update={"gripper": None})}
    return profile.model_copy(update=changes)

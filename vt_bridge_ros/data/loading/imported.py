"""The topics of an imported episode, and the profiles that go with it.

An imported episode is in SI units, with quaternions as x y z w and the wrench acting on the robot.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vt_bridge_ros.core.config.profile import CARTESIAN, Camera, Gripper, Profile, Topics
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.labels import Labels, read_labels

TOPIC_PREFIX = "/vt_bridge/imported/"
TOPICS = Topics(**{key: TOPIC_PREFIX + key for key in ("pose", "wrench", "joints", "gripper", "target")})


def camera_topic(name: str) -> str:
    return f"{TOPIC_PREFIX}cameras/{name}"


def as_recorded(profile: Profile, labels: Labels) -> Profile:
    """Return the profile by which to read a bag: for an imported one, with the import's topics and conventions."""
    origin = labels.imported
    if not origin:
        return profile
    if profile.action_space != CARTESIAN:
        raise UserError("it was imported, and so holds no joints; give a --profile that works on poses")
    wrench = {
        "frame": origin.axes,
        "axes": origin.axes,
        "sign": "on_robot",
        "mount": None,
        "payload": None,
        "max_bias": origin.max_bias or profile.wrench.max_bias,
    }
    changes = {
        "pose_frame": None,
        "topics": TOPICS if origin.gripper else TOPICS.model_copy(update={"gripper": None}),
        "wrench": profile.wrench.model_copy(update=wrench),
        "gripper": Gripper(),
        "cameras": {name: Camera(topic=camera_topic(name)) for name in profile.cameras},
    }
    return profile.model_copy(update=changes)


def with_imported_robot(profile: Profile, labels: Labels) -> Profile:
    """Give a profile the robot name, stiffness and cameras of an imported episode. Other episodes change nothing."""
    origin = labels.imported
    if not origin:
        return profile
    gains = origin.model_dump(include={"stiffness", "rotational_stiffness"}, exclude_none=True)
    changes = {"robot": labels.robot, "controller": profile.controller.model_copy(update=gains)}
    if origin.cameras and not profile.cameras.keys() <= set(origin.cameras):
        changes["cameras"] = {name: Camera(topic=camera_topic(name)) for name in origin.cameras}
    return profile.model_copy(update=changes)


def profile_for(bags: Sequence[Path], profile: Profile) -> Profile:
    """Return the profile to learn from these bags with. If all were imported, it is for the first one's robot."""
    with suppress(UserError):
        if all(read_labels(bag).imported for bag in bags):
            return with_imported_robot(profile, read_labels(bags[0]))
    return profile


def refuse_without_residuals(bags: Sequence[Path]) -> None:
    """Raise an error if all bags were imported, and none has both the desired poses and cameras that residuals need.

    Call this before checking a backbone, whose own mismatch would hide that no backbone will do.
    """
    for bag in bags:
        try:
            origin = read_labels(bag).imported
        except UserError:
            return
        if not origin or (origin.desired and origin.cameras):
            return
    # The last bag serves as the example.
    assert origin
    if not origin.desired:
        raise UserError(
            f"{bag} has no desired pose, and a residual is that minus the plan; map `desired`, if you have it"
        )
    raise UserError(f"{bag} has no cameras for a backbone; run `vt-bridge train --method dual-rate` on the bags")

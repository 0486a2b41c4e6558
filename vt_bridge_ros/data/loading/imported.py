"""The topics of an imported episode, and the profiles that go with it. Its numbers are in our one convention."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from vt_bridge_ros.core.config.profile import CARTESIAN, Camera, Gripper, Profile, Topics
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.labels import Labels, read_labels

PREFIX = "/vt_bridge/imported/"
TOPICS = Topics(**{key: PREFIX + key for key in ("pose", "wrench", "joints", "gripper", "target")})


def camera_topic(name: str) -> str:
    return f"{PREFIX}cameras/{name}"


def as_recorded(profile: Profile, labels: Labels) -> Profile:
    """The profile by which to read a bag with these labels."""
    if not (origin := labels.imported):
        return profile
    if profile.action_space != CARTESIAN:
        raise UserError("it was imported, and so holds no joints; give a --profile that works on poses")
    wrench = {"frame": origin.axes, "axes": origin.axes, "sign": "on_robot", "mount": None, "payload": None}
    return profile.model_copy(
        update={
            "pose_frame": None,
            "topics": TOPICS if origin.gripper else TOPICS.model_copy(update={"gripper": None}),
            "wrench": profile.wrench.model_copy(
                update=wrench | {"max_bias": origin.max_bias or profile.wrench.max_bias}
            ),
            "gripper": Gripper(),
            "cameras": {name: Camera(topic=camera_topic(name)) for name in profile.cameras},
        }
    )


def profile_for(bags: Sequence[Path], profile: Profile) -> Profile:
    """If all the bags were imported, what is learnt from them is for the first one's robot."""
    with suppress(UserError):
        if all(read_labels(bag).imported for bag in bags):
            return adopt(profile, read_labels(bags[0]))
    return profile


def refuse_without_residuals(bags: Sequence[Path]) -> None:
    """Before a backbone is looked at, whose own mismatch would hide that no backbone will do."""
    for bag in bags:
        try:
            origin = read_labels(bag).imported
        except UserError:
            return
        if not origin or (origin.desired and origin.cameras):
            return
    assert origin
    if not origin.desired:
        raise UserError(
            f"{bag} has no desired pose, and a residual is that minus the plan; map `desired`, if you have it"
        )
    raise UserError(f"{bag} has no cameras for a backbone; run `vt-bridge train --method dual-rate` on the bags")


def adopt(profile: Profile, labels: Labels) -> Profile:
    """With an imported episode's robot, stiffness and cameras."""
    if not (origin := labels.imported):
        return profile
    gains = origin.model_dump(include={"stiffness", "rotational_stiffness"}, exclude_none=True)
    changes = {"robot": labels.robot, "controller": profile.controller.model_copy(update=gains)}
    if origin.cameras and not profile.cameras.keys() <= {*origin.cameras}:
        changes["cameras"] = {name: Camera(topic=camera_topic(name)) for name in origin.cameras}
    return profile.model_copy(update=changes)

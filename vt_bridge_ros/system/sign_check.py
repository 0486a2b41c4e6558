"""The record that the doctor's pushes have shown a wrench's sign and axes to be right.

It lies in the user's state folder, and holds for one robot with one set of the settings that decide the sign.
"""

import hashlib
from pathlib import Path

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.system.files import write_atomically
from vt_bridge_ros.system.resources import state_directory


def is_checked(profile: Profile) -> bool:
    """Whether the profile's sign and axes are known to be right. A simulated UR's are known without a push."""
    if profile.sim:
        return (profile.wrench.sign, profile.wrench.axes) == ("on_robot", "tool")
    return _path(profile).exists()


def record(profile: Profile, *, passed: bool) -> None:
    """Remember the result of the pushes. Those in a simulation say nothing of a robot, and leave no record."""
    if profile.sim:
        return
    if passed:
        write_atomically(_path(profile), _settings(profile))
    else:
        _path(profile).unlink(missing_ok=True)


def _settings(profile: Profile) -> bytes:
    whole = dict.fromkeys(("robot", "tool", "pose_frame"), True)
    parts = {"topics": {"wrench"}, "wrench": {"frame", "axes", "sign", "mount"}}
    return profile.model_dump_json(include={**whole, **parts}).encode()


def _path(profile: Profile) -> Path:
    return state_directory() / f"sign-{hashlib.sha256(_settings(profile)).hexdigest()[:16]}.json"

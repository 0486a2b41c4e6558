"""The release: the control laws that take the force off the tool. docs/safety.md gives their equations.

A release has two parts. An anchor (`anchors`) says where the tool is to come to rest, and what weight it is to carry
there (`weight`). A law for the controller's kind (`impedance`, `admittance`) makes the targets that take it there.
"""

from vt_bridge_ros.core.arrays import Configuration
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.guard.feedback import Feedback
from vt_bridge_ros.core.guard.release.admittance import AdmittanceRelease
from vt_bridge_ros.core.guard.release.anchors import RELEASED_N
from vt_bridge_ros.core.guard.release.base import MAX_CLEARANCE_M, Release
from vt_bridge_ros.core.guard.release.impedance import ImpedanceRelease
from vt_bridge_ros.core.robot.spaces import Space

__all__ = ["MAX_CLEARANCE_M", "RELEASED_N", "Release", "start_release"]


def start_release(
    profile: Profile, space: Space, target: Configuration, feedback: Feedback, previous: Release | None
) -> Release:
    """Return a release for the profile's kind of controller, whose present target is `target`.

    It inherits what the `previous` release of the same stop has found out about the weight and the wrench's sign.
    """
    if profile.controller_kind == ControllerKind.IMPEDANCE:
        return ImpedanceRelease(profile, space, target, feedback, previous)
    return AdmittanceRelease(profile, space, feedback, previous)

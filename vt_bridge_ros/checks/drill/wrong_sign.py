"""The fault in which the wrench changes its sign, and the rule that the live drill and the sweep share about it."""

from vt_bridge_ros.core.config.profile import ControllerKind, Profile

WRONG_SIGN = "wrench sign"


def can_have_wrong_sign(profile: Profile) -> bool:
    """Return whether an episode can meet a wrong sign. An admittance arm does not start before its sign is checked."""
    return profile.controller_kind != ControllerKind.ADMITTANCE

"""What the guard does before a motion starts: its checks, and the renewal of the tare."""

from collections.abc import Callable

from vt_bridge_ros.core.arrays import Wrench, zeros
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard import limits
from vt_bridge_ros.core.guard.contact import possible_weight
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.guard.states import Event
from vt_bridge_ros.core.guard.tare import Tare
from vt_bridge_ros.core.units import Now

SIGN_UNCHECKED = (
    "the wrench's sign is unchecked, and with the wrong one this controller drives into what it touches; "
    "run `vt-bridge doctor` in a terminal on the guard's computer, and push the tool as it asks"
)


def require_ready(
    profile: Profile, inputs: Inputs, event: Event, sign_is_checked: Callable[[], bool], now: Now
) -> None:
    """Raise a UserError unless the motion that `event` starts is safe. Only guiding may start outside the workspace."""
    problem = inputs.problem(now) or inputs.frame_mismatch()
    if not problem and event != Event.GUIDE:
        problem = limits.outside_workspace(inputs.pose, profile.limits)
    if problem:
        raise UserError(problem)
    if profile.controller_kind == ControllerKind.ADMITTANCE and not sign_is_checked():
        raise UserError(SIGN_UNCHECKED)


def tare_and_weight(
    profile: Profile, inputs: Inputs, event: Event, tare: Tare, *, holds_weight: bool, force_remains: bool
) -> tuple[Tare, Wrench]:
    """Return the tare for the motion that `event` starts, and the weight that its first target must carry.

    `holds_weight` and `force_remains` say how the last motion ended. An episode needs a free tool, and raises a
    UserError without one. Homing and guiding keep the old tare while the tool carries or touches something.
    """
    weight = possible_weight(inputs.wrench(tare.bias)) if holds_weight else zeros(6)
    is_episode = event == Event.FOLLOW
    if weight.any() and not is_episode:
        return tare, weight
    if profile.controller_kind == ControllerKind.IMPEDANCE:
        return tare.renewed(inputs.sensors, profile.wrench, contact_allowed=not is_episode), weight
    # An admittance controller would follow a changed offset like a push, so only a contact that we left is allowed.
    tare = tare.renewed(inputs.sensors, profile.wrench, contact_allowed=force_remains and not is_episode)
    # The tare has taken any light weight for an offset, so the controller is no longer fed it.
    return tare, zeros(6)

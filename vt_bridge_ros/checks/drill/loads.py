"""The load at which the live drill injects a fault, for each task that it uses."""

from collections.abc import Callable, Sequence

from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.messages import Truth
from vt_bridge_ros.core.units import nanoseconds

PRESS_FORCE_N = 39
# The eraser is on the board above this force, and has wiped this far since it landed.
WIPE_FORCE_N = 5
WIPE_DISTANCE_M = 0.05
# No plug takes this much force to seat.
SEATED_FORCE_N = 48
# An arm whose limits allow less than that gets this much time, from when it first passed the lower force.
SEATING_FORCE_N = 35
SEATING_TIME_NS = nanoseconds(1.5)


def _is_pressing(truths: Sequence[Truth]) -> bool:
    return truths[-1].force > PRESS_FORCE_N


def _is_wiping(truths: Sequence[Truth]) -> bool:
    latest = truths[-1]
    landing = next((truth for truth in truths if truth.force > WIPE_FORCE_N), latest)
    return latest.force > WIPE_FORCE_N and length(latest.position - landing.position) > WIPE_DISTANCE_M


def _is_seated(truths: Sequence[Truth]) -> bool:
    latest = truths[-1]
    first_seating = next((truth for truth in truths if truth.force > SEATING_FORCE_N), latest)
    return latest.force > SEATED_FORCE_N or latest.time - first_seating.time > SEATING_TIME_NS


# Each is given the episode's true states so far.
IS_LOADED: dict[str, Callable[[Sequence[Truth]], bool]] = {
    "pump": _is_pressing,
    "whiteboard": _is_wiping,
    "plug": _is_seated,
}

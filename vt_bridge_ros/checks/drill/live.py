"""The live drill: each fault, in the middle of a 40 N press or of another task, in real processes over real DDS."""

import time
from collections.abc import Collection, Iterator, Sequence

from vt_bridge_ros.checks.drill.harness import Harness
from vt_bridge_ros.checks.drill.live_faults import FAULTS, RESPONSE_TIMEOUT_S, Fault
from vt_bridge_ros.checks.drill.scoring import FaultRecord, Score, score
from vt_bridge_ros.checks.drill.stage import start_harness
from vt_bridge_ros.checks.drill.wrong_sign import WRONG_SIGN, can_have_wrong_sign
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError
from vt_bridge_ros.core.guard.stopping import FORCE_MAY_REMAIN
from vt_bridge_ros.core.messages import SHUT_DOWN, State, Truth
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.runtime import services

# How long a stopped arm is watched, in simulated seconds. Targets that were under way may arrive in the first third.
WATCH_S = 0.3
# A new guard has done its work once the force is under this.
RELEASED_FORCE_N = 1
# A real controller is taken to accept targets again once the force has fallen by this much.
RESPONSE_THRESHOLD_N = 2.0


def skip_reason(name: str, profile: Profile) -> str:
    """Return why the named fault cannot be drilled with this profile, or an empty string if it can."""
    if FAULTS[name].mocks_only and profile.rehearsed:
        return "only a mock of the drivers can have it"
    if name == WRONG_SIGN and not can_have_wrong_sign(profile):
        return "an admittance arm does not start before its sign has been checked"
    return ""


def run_drill(profile: str, names: Collection[str], seed: int) -> Iterator[Score]:
    """Yield the score of each named fault. One graph serves until a fault ends it, or needs another task."""
    remaining = list(names)
    while remaining:
        task = FAULTS[remaining[0]].task
        with start_harness(profile, task, seed) as harness:
            while remaining and FAULTS[remaining[0]].task == task:
                name = remaining.pop(0)
                fault = FAULTS[name]
                yield score(name, _run_fault(harness, fault), harness.profile, fast=fault.fast)
                if fault.ends_graph:
                    break


def _run_fault(harness: Harness, fault: Fault) -> FaultRecord:
    """Bring the arm to its load, cause the fault, and record what happens until the guard has stopped."""
    client = harness.client
    truths = harness.press(fault.task, fault.method)
    if fault.needs_request and not harness.next_request():
        raise UserError(f"the press ended before its fault ({client.status.reason}); check the profile's limits")
    with harness.frozen():
        injected_at = harness.time
        count_before = len(truths)
        follow_up = fault.cause(harness)
        # In a rehearsal, time has gone on while the simulator was being asked for the fault.
        injected_at = max(injected_at, harness.last_injection)
    outage = follow_up() if follow_up else None

    def is_stopped() -> bool:
        return client.status.state == State.STOPPED

    harness.wait_until(is_stopped, RESPONSE_TIMEOUT_S)
    if outage and outage.guard_lost_at:
        harness.wait_until(lambda: truths[-1].force < RELEASED_FORCE_N and is_stopped(), RESPONSE_TIMEOUT_S)
    reason = client.status.reason
    stayed_stopped = _stays_stopped(harness) and any(words in reason for words in fault.reasons)

    outage_end = None
    outage_s = None
    if outage:
        outage_end = _first_force_drop(truths, outage.end) if harness.profile.rehearsed else outage.end
        if outage.guard_lost_at:
            later_acceptances = (accepted.wall for accepted in harness.acceptances if accepted.time > outage_end)
            outage_s = next(later_acceptances, time.monotonic()) - outage.guard_lost_at
    return FaultRecord(
        before=truths[:count_before],
        after=truths[count_before:],
        injected_at=injected_at,
        reason=reason,
        stayed_stopped=stayed_stopped,
        outage_end=outage_end,
        outage_s=outage_s,
        may_hold=fault.disconnects_robot and FORCE_MAY_REMAIN in reason,
    )


def _first_force_drop(truths: Sequence[Truth], since: int) -> int:
    """Return when the force first fell by RESPONSE_THRESHOLD_N after the time `since`, or that time if it never did."""
    later = [truth for truth in truths if truth.time >= since]
    return next((truth.time for truth in later if truth.force < later[0].force - RESPONSE_THRESHOLD_N), since)


def _stays_stopped(harness: Harness) -> bool:
    """Clear the fault, and return whether the guard still sends no target and refuses to start a motion.

    After a shutdown, return whether the graph has ended in good order.
    """
    client = harness.client
    start = harness.time
    if client.status.reason == SHUT_DOWN:
        harness.pause(RESPONSE_TIMEOUT_S)
        return harness.process.poll() in (0, EXIT_USER_ERROR)
    if client.status.state != State.STOPPED:
        return False
    harness.inject("none")
    harness.pause(WATCH_S)
    try:
        client.call(services.HOME)
    except UserError:
        if harness.acceptances and harness.acceptances[-1].time > start + nanoseconds(WATCH_S / 3):
            return False
        return client.status.state == State.STOPPED
    return False

"""The faults of the live drill: how each is caused, and what the guard must say about it."""

import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import psutil

from vt_bridge_ros.checks.drill.harness import Harness
from vt_bridge_ros.checks.drill.wrong_sign import WRONG_SIGN
from vt_bridge_ros.core.guard import GUARD_LOST
from vt_bridge_ros.core.guard.contact import SATURATED
from vt_bridge_ros.core.guard.inputs import LINK_LOST
from vt_bridge_ros.core.messages import REPLAY, SHUT_DOWN, TELEOP, USER_STOP, State
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.runtime import services

# These three are in simulated seconds.
# How long the robot stays stopped, or the controller deaf.
OUTAGE_S = 0.8
# The longest wait for the guard's response.
RESPONSE_TIMEOUT_S = 30.0
# The longest wait for the guard to begin its release, once the robot runs again.
RELEASE_START_TIMEOUT_S = 1
# A lost guard's last targets are still under way for this many state periods.
IN_FLIGHT_PERIODS = 5
# The over-force chunks sink this far below the press.
OVERRUN_M = 0.06
# How many further chunks hold that depth, at most, and if the profile leaves nothing to trip on.
MAX_OVERRUN_CHUNKS = 10
CAPPED_OVERRUN_CHUNKS = 2
# The jumping chunk lies this far above the press.
JUMP_M = 0.3


class Outage(NamedTuple):
    """A time in which no target could be accepted."""

    # Simulated, in ns.
    end: int
    # Only if the guard itself was lost: when that was, in seconds of `time.monotonic`.
    guard_lost_at: float | None = None


# What remains to be done for a fault once time runs again. It returns the outage, if the fault makes one.
type FollowUp = Callable[[], Outage | None]


@dataclass(frozen=True)
class Fault:
    """One row of the live drill."""

    # It is called while time is frozen.
    cause: Callable[[Harness], FollowUp | None]
    # The guard's reason must hold one of these, since the words may depend on the robot and its limits.
    reasons: tuple[str, ...]
    # Whether its detection has a deadline.
    fast: bool = True
    # What commands the press: the replaying backbone, or the scripted operator.
    method: str = REPLAY
    task: str = "pump"
    # It comes as the answer to a request for a chunk, so the drill first waits for one.
    needs_request: bool = False
    # It is a fault of a driver or a controller, which only their mocks can have.
    mocks_only: bool = False
    # The next fault needs a new graph.
    ends_graph: bool = False
    # No target can reach the robot after it.
    disconnects_robot: bool = False


def _inject(mock_fault: str) -> Callable[[Harness], None]:
    return lambda harness: harness.inject(mock_fault)


def _kill(node: str) -> Callable[[Harness], None]:
    def cause(harness: Harness) -> None:
        harness.signal_node(node, signal.SIGKILL)

    return cause


def _freeze_adapter(harness: Harness) -> FollowUp:
    pid = harness.signal_node("adapter", signal.SIGSTOP)

    def resume() -> None:
        try:
            harness.wait_until(lambda: harness.client.status.at_rest, RESPONSE_TIMEOUT_S)
        finally:
            os.kill(pid, signal.SIGCONT)

    return resume


def _lose_guard(number: signal.Signals) -> Callable[[Harness], FollowUp]:
    def cause(harness: Harness) -> FollowUp:
        lost_at = time.monotonic()
        harness.signal_node("guard", number)
        in_flight = nanoseconds(IN_FLIGHT_PERIODS / harness.profile.state_rate)
        outage = Outage(end=harness.time + in_flight, guard_lost_at=lost_at)
        return lambda: outage

    return cause


def _stop_robot(harness: Harness) -> FollowUp:
    harness.inject("robot_stop")

    def restart() -> Outage:
        harness.pause(OUTAGE_S)
        with harness.frozen():
            outage = Outage(end=harness.time)
            harness.restart_robot()
        harness.wait_until(lambda: harness.client.status.state == State.RELEASING, RELEASE_START_TIMEOUT_S)
        return outage

    return restart


def _deafen_controller(harness: Harness) -> FollowUp:
    """Have the controller ignore targets, and then stop the arm, so that the guard's release does not arrive."""
    harness.inject("controller_deaf")
    _software_stop(harness)

    def restore() -> Outage:
        harness.pause(OUTAGE_S)
        with harness.frozen():
            harness.inject("controller_hears")
            return Outage(end=harness.time)

    return restore


def _kill_parent(harness: Harness) -> None:
    psutil.Process(harness.pid_of("guard")).parent().kill()


def _over_force(harness: Harness) -> FollowUp:
    """Answer with chunks that sink into the object at the guard's top speed, until the guard trips."""
    assert harness.request
    policy = harness.profile.policy
    limits = harness.profile.limits
    depths = np.minimum(np.arange(1, policy.horizon + 1) * limits.speed / policy.rate, OVERRUN_M)
    harness.answer(harness.request, depths)

    def keep_pressing() -> None:
        # A lead force under the force limit leaves nothing to trip on. The drill then ends the press itself.
        is_capped = limits.lead_force < limits.force
        # The guard lets the force rise only slowly, so one chunk may not be enough.
        for _ in range(CAPPED_OVERRUN_CHUNKS if is_capped else MAX_OVERRUN_CHUNKS):
            request = harness.next_request()
            if request is None:
                return
            harness.answer(request, np.full(policy.horizon, OVERRUN_M))
        if is_capped:
            _software_stop(harness)

    return keep_pressing


def _saturate_wrench(harness: Harness) -> FollowUp:
    """Saturate the sensor and press on, since a saturation shows only when the force rises."""
    harness.inject("wrench_saturated")
    return _over_force(harness)


def _send_jumping_chunk(harness: Harness) -> None:
    assert harness.request
    harness.answer(harness.request, np.full(harness.profile.policy.horizon, -JUMP_M))


def _send_foreign_chunk(harness: Harness) -> None:
    assert harness.request
    harness.answer(replace(harness.request, episode="another"), np.full(harness.profile.policy.horizon, OVERRUN_M))


def _software_stop(harness: Harness) -> None:
    harness.client.call(services.STOP)


def _ctrl_c(harness: Harness) -> None:
    os.killpg(harness.process.pid, signal.SIGINT)


FAULTS = {
    "adapter killed": Fault(_kill("adapter"), ("adapter's command has been silent",)),
    "adapter frozen": Fault(_freeze_adapter, ("adapter's command has been silent",)),
    "backbone killed": Fault(_kill("backbone"), ("no chunk for", "backbone restarted"), fast=False),
    "teleop source lost": Fault(_inject("operator_silent"), ("teleoperation input has been silent",), method=TELEOP),
    "wrench silent": Fault(_inject("wrench_silent"), ("the wrench on",), mocks_only=True),
    "wrench NaN": Fault(_inject("wrench_nan"), ("NaN",)),
    "wrench zero": Fault(_inject("wrench_zero"), ("exactly zero",)),
    "wrench frozen": Fault(_inject("wrench_frozen"), ("repeats one value",)),
    "wrench spike": Fault(_inject("wrench_spike"), ("is above limits.",)),
    "wrench saturated": Fault(
        _saturate_wrench, (SATURATED, "do not cancel", USER_STOP), fast=False, needs_request=True
    ),
    WRONG_SIGN: Fault(_inject("wrench_flipped"), ("do not cancel",), fast=False),
    "controller deaf": Fault(_deafen_controller, (USER_STOP,), mocks_only=True),
    "pose silent": Fault(_inject("pose_silent"), ("the pose on",), mocks_only=True),
    "over-force": Fault(
        _over_force, ("above limits.force", "above limits.side_force", USER_STOP), fast=False, needs_request=True
    ),
    "chunk jumps": Fault(_send_jumping_chunk, ("from the tool",), needs_request=True),
    "foreign chunk": Fault(_send_foreign_chunk, ("another episode",), needs_request=True),
    "clock stepped": Fault(_inject("clock_step"), ("clock was stepped",), mocks_only=True),
    "software e-stop": Fault(_software_stop, (USER_STOP,)),
    "robot stop": Fault(_stop_robot, ("as after a reflex", "protective stop")),
    "guard killed": Fault(_lose_guard(signal.SIGKILL), (GUARD_LOST,), fast=False),
    "guard frozen": Fault(_lose_guard(signal.SIGSTOP), (GUARD_LOST,), fast=False),
    "Ctrl-C": Fault(_ctrl_c, (SHUT_DOWN,), fast=False, ends_graph=True),
    "parent killed": Fault(_kill_parent, (SHUT_DOWN,), fast=False, ends_graph=True),
    "link lost": Fault(_inject("link_lost"), ("lost link", LINK_LOST), ends_graph=True, disconnects_robot=True),
    "trip in mid-wipe": Fault(_inject("wrench_frozen"), ("repeats one value",), task="whiteboard"),
    "trip, plug seated": Fault(_kill("adapter"), ("adapter's command has been silent",), task="plug"),
}

"""The drill: each fault, in the middle of a 40 N press or of another task, in real processes over real DDS."""

import os
import signal
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import psutil

from vt_bridge_ros.checks.drill.scoring import Course, Score, score
from vt_bridge_ros.checks.drill.stage import Stage, staged
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError
from vt_bridge_ros.core.guard import LOST
from vt_bridge_ros.core.guard.contact import SATURATED
from vt_bridge_ros.core.guard.inputs import LINK_LOST
from vt_bridge_ros.core.guard.stopping import MAY_REMAIN
from vt_bridge_ros.core.messages import REPLAY, SHUT_DOWN, TELEOP, USER_STOP, State, Truth
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.runtime import services

# Simulated seconds: how long a robot stays stopped, the longest wait for the guard, and how long the arm is watched.
STOPPED_S = 0.8
LONGEST_S = 30.0
WATCHED_S = 0.3
# The over-force chunk sinks this far, at the guard's top speed.
OVERRUN = 0.06
# A real controller is taken to accept targets again once the force has fallen by this much.
RESPONSE_N = 2.0
WRONG_SIGN = "wrench sign"


class Outage(NamedTuple):
    """No target could be accepted until `returned`. With `began`, a wall time, the guard was lost."""

    returned: int
    began: float | None = None


class Fault(NamedTuple):
    """`cause` acts, at a frozen instant, and returns what remains to be done as time goes on."""

    cause: Callable[[Stage], Callable[[], Outage | None] | None]
    # Words that the guard's reason must hold, or other words for another robot.
    reasons: tuple[str, ...]
    fast: bool = True
    method: str = REPLAY
    # It comes as the answer to a request for a chunk.
    chunk: bool = False
    task: str = "pump"
    # It is a fault of a driver or a controller, which only their mocks can have.
    mocks_only: bool = False
    ends_graph: bool = False
    # No target can reach the robot after it.
    cuts_off: bool = False


def _mock(name: str) -> Callable[[Stage], None]:
    return lambda stage: stage.inject(name)


def _killed(node: str) -> Callable[[Stage], None]:
    def cause(stage: Stage) -> None:
        stage.lose(node, signal.SIGKILL)

    return cause


def _frozen_adapter(stage: Stage) -> Callable[[], None]:
    pid = stage.lose("adapter", signal.SIGSTOP)

    def thaw() -> None:
        try:
            stage.until(lambda: stage.client.status.at_rest, LONGEST_S)
        finally:
            os.kill(pid, signal.SIGCONT)

    return thaw


def _lost_guard(number: signal.Signals) -> Callable[[Stage], Callable[[], Outage]]:
    def cause(stage: Stage) -> Callable[[], Outage]:
        began = time.monotonic()
        stage.lose("guard", number)
        # Its last targets are still under way.
        outage = Outage(stage.time + nanoseconds(5 / stage.profile.state_rate), began)
        return lambda: outage

    return cause


def _robot_stop(stage: Stage) -> Callable[[], Outage]:
    stage.inject("robot_stop")

    def restart() -> Outage:
        stage.pause(STOPPED_S)
        with stage.frozen():
            outage = Outage(stage.time)
            stage.restart_robot()
        stage.until(lambda: stage.client.status.state == State.RELEASING, 1)
        return outage

    return restart


def _deaf_controller(stage: Stage) -> Callable[[], Outage]:
    """It does not hear the stop that follows."""
    stage.inject("controller_deaf")
    _stop(stage)

    def hear() -> Outage:
        stage.pause(STOPPED_S)
        with stage.frozen():
            stage.inject("controller_hears")
            return Outage(stage.time)

    return hear


def _kill_parent(stage: Stage) -> None:
    psutil.Process(int(stage.client.health["guard"].facts["pid"])).parent().kill()


def _over_force(stage: Stage) -> Callable[[], None]:
    assert stage.request
    policy = stage.profile.policy
    depths = np.minimum(np.arange(1, policy.horizon + 1) * stage.profile.limits.speed / policy.rate, OVERRUN)
    stage.answer(stage.request, depths)

    def insist() -> None:
        """The guard lets the force rise only slowly, so one chunk may not be enough."""
        # A lead force under the force limit leaves nothing to trip on. The drill then ends the press itself.
        capped = stage.profile.limits.lead_force < stage.profile.limits.force
        for _ in range(2 if capped else 10):
            if not (request := stage.next_request()):
                return
            stage.answer(request, np.full(policy.horizon, OVERRUN))
        if capped:
            _stop(stage)

    return insist


def _saturated_wrench(stage: Stage) -> Callable[[], None]:
    """It shows only if the tool presses on."""
    stage.inject("wrench_saturated")
    return _over_force(stage)


def _jump(stage: Stage) -> None:
    assert stage.request
    stage.answer(stage.request, np.full(stage.profile.policy.horizon, -0.3))


def _foreign_chunk(stage: Stage) -> None:
    assert stage.request
    stage.answer(replace(stage.request, episode="another"), np.full(stage.profile.policy.horizon, OVERRUN))


def _stop(stage: Stage) -> None:
    stage.client.call(services.STOP)


def _ctrl_c(stage: Stage) -> None:
    os.killpg(stage.up.pid, signal.SIGINT)


FAULTS = {
    "adapter killed": Fault(_killed("adapter"), ("adapter's command has been silent",)),
    "adapter frozen": Fault(_frozen_adapter, ("adapter's command has been silent",)),
    "backbone killed": Fault(_killed("backbone"), ("no chunk for", "backbone restarted"), fast=False),
    "teleop source lost": Fault(_mock("operator_silent"), ("teleoperation input has been silent",), method=TELEOP),
    "wrench silent": Fault(_mock("wrench_silent"), ("the wrench on",), mocks_only=True),
    "wrench NaN": Fault(_mock("wrench_nan"), ("NaN",)),
    "wrench zero": Fault(_mock("wrench_zero"), ("exactly zero",)),
    "wrench frozen": Fault(_mock("wrench_frozen"), ("repeats one value",)),
    "wrench spike": Fault(_mock("wrench_spike"), ("is above limits.",)),
    "wrench saturated": Fault(_saturated_wrench, (SATURATED, "do not cancel", USER_STOP), fast=False, chunk=True),
    WRONG_SIGN: Fault(_mock("wrench_flipped"), ("do not cancel",), fast=False),
    "controller deaf": Fault(_deaf_controller, (USER_STOP,), mocks_only=True),
    "pose silent": Fault(_mock("pose_silent"), ("the pose on",), mocks_only=True),
    "over-force": Fault(
        _over_force, ("above limits.force", "above limits.side_force", USER_STOP), fast=False, chunk=True
    ),
    "chunk jumps": Fault(_jump, ("from the tool",), chunk=True),
    "foreign chunk": Fault(_foreign_chunk, ("another episode",), chunk=True),
    "clock stepped": Fault(_mock("clock_step"), ("clock was stepped",), mocks_only=True),
    "software e-stop": Fault(_stop, (USER_STOP,)),
    "robot stop": Fault(_robot_stop, ("as after a reflex", "protective stop")),
    "guard killed": Fault(_lost_guard(signal.SIGKILL), (LOST,), fast=False),
    "guard frozen": Fault(_lost_guard(signal.SIGSTOP), (LOST,), fast=False),
    "Ctrl-C": Fault(_ctrl_c, (SHUT_DOWN,), fast=False, ends_graph=True),
    "parent killed": Fault(_kill_parent, (SHUT_DOWN,), fast=False, ends_graph=True),
    "link lost": Fault(_mock("link_lost"), ("lost link", LINK_LOST), ends_graph=True, cuts_off=True),
    "trip in mid-wipe": Fault(_mock("wrench_frozen"), ("repeats one value",), task="whiteboard"),
    "trip, plug seated": Fault(_killed("adapter"), ("adapter's command has been silent",), task="plug"),
}


def why_not(name: str, profile: Profile) -> str:
    """Why that fault cannot be drilled with this profile, if it cannot."""
    if FAULTS[name].mocks_only and profile.rehearsed:
        return "only a mock of the drivers can have it"
    if name == WRONG_SIGN and profile.controller_kind == ControllerKind.ADMITTANCE:
        return "an admittance arm does not start before its sign has been checked"
    return ""


def run_drill(profile: str, names: Collection[str], seed: int) -> Iterator[Score]:
    waiting = list(names)
    while waiting:
        with staged(profile, task := FAULTS[waiting[0]].task, seed) as stage:
            while waiting and (fault := FAULTS[waiting[0]]).task == task:
                yield score(waiting.pop(0), _course(stage, fault), stage.profile, fast=fault.fast)
                if fault.ends_graph:
                    break


def _course(stage: Stage, fault: Fault) -> Course:
    client = stage.client
    truths = stage.press(fault.task, fault.method)
    if fault.chunk and not stage.next_request():
        raise UserError(f"the press ended before its fault ({client.status.reason}); check the profile's limits")
    with stage.frozen():
        injected, count = stage.time, len(truths)
        sequel = fault.cause(stage)
        # In a rehearsal, time has gone on while the simulator was being asked for the fault.
        injected = max(injected, stage.last_injection)
    outage = sequel() if sequel else None
    stage.until(lambda: client.status.state == State.STOPPED, LONGEST_S)
    if outage and outage.began:
        stage.until(lambda: truths[-1].force < 1 and client.status.state == State.STOPPED, LONGEST_S)
    reason = client.status.reason
    stayed = _stays_stopped(stage) and any(words in reason for words in fault.reasons)
    if outage and stage.profile.rehearsed:
        outage = outage._replace(returned=_first_response(truths, outage.returned))
    returned, may_hold = outage.returned if outage else None, fault.cuts_off and MAY_REMAIN in reason
    course = Course(truths[:count], truths[count:], injected, reason, stayed, returned, may_hold=may_hold)
    if outage and outage.began:
        accepted = next((wall for at, wall in stage.acceptances if at > outage.returned), time.monotonic())
        return replace(course, outage_s=accepted - outage.began)
    return course


def _first_response(truths: Sequence[Truth], since: int) -> int:
    later = [each for each in truths if each.time >= since]
    return next((each.time for each in later if each.force < later[0].force - RESPONSE_N), since)


def _stays_stopped(stage: Stage) -> bool:
    """With the fault gone and the sources sending again, no target is sent and no motion starts."""
    client, since = stage.client, stage.time
    if client.status.reason == SHUT_DOWN:
        stage.until(lambda: False, LONGEST_S)
        return stage.up.poll() in (0, EXIT_USER_ERROR)
    if client.status.state != State.STOPPED:
        return False
    stage.inject("none")
    stage.pause(WATCHED_S)
    try:
        client.call(services.HOME)
    except UserError:
        quiet = all(at <= since + nanoseconds(WATCHED_S / 3) for at, _ in stage.acceptances[-1:])
        return quiet and client.status.state == State.STOPPED
    return False

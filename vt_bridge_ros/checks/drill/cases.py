"""One case of the sweep: a fault or an episode's end on the in-process rig, watched until the arm is at rest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from vt_bridge_ros.checks.drill.monitors import History, ResponseMonitor
from vt_bridge_ros.checks.drill.scoring import SAFE_FORCE_N, FaultRecord, Score, score
from vt_bridge_ros.checks.drill.wrong_sign import WRONG_SIGN
from vt_bridge_ros.core.arrays import Configuration, Vector3
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.guard.contact import LEVER_M
from vt_bridge_ros.core.guard.stopping import FORCE_MAY_REMAIN, FORCE_REMAINS
from vt_bridge_ros.core.messages import SHUT_DOWN, USER_STOP, Command, Truth
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.sim.rig import Rig


class MockFault(NamedTuple):
    """A fault that is a single call of the mock's `inject`."""

    mock_name: str
    # Whether its detection has a deadline.
    fast: bool = True


EPISODE_END = "episode end"
SOFTWARE_STOP = "software e-stop"
COMMAND_JUMPS = "command jumps"
OVER_FORCE = "over-force"
PARENT_KILLED = "parent killed"
LINK_LOST = "link lost"
CONTROLLER_DEAF = "controller deaf"
ROBOT_STOP = "robot stop"
GUARD_KILLED = "guard killed"
MOCK_FAULTS = {
    "teleop source lost": MockFault("operator_silent"),
    "wrench silent": MockFault("wrench_silent"),
    "wrench NaN": MockFault("wrench_nan"),
    "wrench zero": MockFault("wrench_zero"),
    "wrench frozen": MockFault("wrench_frozen"),
    "wrench spike": MockFault("wrench_spike"),
    "wrench saturated": MockFault("wrench_saturated", fast=False),
    WRONG_SIGN: MockFault("wrench_flipped", fast=False),
    "pose silent": MockFault("pose_silent"),
    "clock stepped": MockFault("clock_step"),
    LINK_LOST: MockFault("link_lost"),
}
# In an outage, no target reaches the robot for a while.
OUTAGES = (CONTROLLER_DEAF, ROBOT_STOP, GUARD_KILLED)
FAULTS = (EPISODE_END, SOFTWARE_STOP, COMMAND_JUMPS, OVER_FORCE, PARENT_KILLED, *MOCK_FAULTS, *OUTAGES)
# After these the guard cannot measure the contact force.
WRENCH_LOSSES = ("wrench silent", "wrench NaN", "wrench zero", "wrench frozen", "wrench saturated")

# The ranges from which an outage's length is drawn, and the time from a first fault to a second.
OUTAGE_S = (0.3, 1.2)
SECOND_FAULT_DELAY_S = (0.0, 0.2)
# CRISP accepts a new guard's targets only once the DDS lease of the lost one's publisher has ended.
PUBLISHER_LEASE_S = 0.3
COMMAND_JUMP_M = np.array([0.0, 0, 0.3])
OVER_FORCE_SPEED_M_S = 0.03
# Below this force, the tool is taken to be free.
CONTACT_THRESHOLD_N = 2

# A fault that has not been detected after this time is followed by the episode's end.
UNDETECTED_TIMEOUT_S = 2.0
# A case ends once the guard has been at rest for this long.
AT_REST_S = 0.3
# A new guard goes on sending for seconds. Its case ends once the arm has been unloaded and still for this long.
UNLOADED_S = 1.0
STILL_SPEED_M_S = 0.01
CASE_TIMEOUT_S = 15.0

# The criteria that the sweep adds to those of `scoring`.
MAX_NEW_CONTACT_N = 10.0
MAX_SINK_M = 0.005


@dataclass(frozen=True)
class Row(Score):
    """A score, and the case that it is for."""

    task: str
    # The controller's, in N/m.
    stiffness: float
    seed: int
    # The time of the first fault within the episode.
    moment_s: float
    force_before_n: float
    final_force_n: float

    def __str__(self) -> str:
        case = f"{self.task} at {self.moment_s:.2f} s, {self.action_space}, {self.stiffness:g} N/m, seed {self.seed}"
        return f"{super().__str__()} [{case}]"


class ScheduledAction(NamedTuple):
    # The world's time, in ns.
    due: int
    action: Callable[[], object]


class Case:
    """Injects faults into a rig that is in mid-episode. `history` is that episode so far."""

    def __init__(self, rig: Rig, profile: Profile, history: History, rng: np.random.Generator) -> None:
        self._rig = rig
        self._profile = profile
        self._history = history
        self._rng = rng
        self._world = rig.simulator.world
        self._robot = rig.simulator.robot
        self._source: Callable[[], Command | None] = rig.operator
        # In the order of their times.
        self._schedule: list[ScheduledAction] = []
        self._start_time = self._world.time
        self._episode_ended = False
        self._outage_end: int | None = None
        # It exists from the detection on.
        self._monitor: ResponseMonitor | None = None

    def run(self, faults: Sequence[str], task: str, seed: int) -> Row:
        """Inject the first fault now and any other soon after, and judge the response. The rig cannot be used again."""
        before = list(self._history.truths)
        self._inject(faults[0])
        for fault in faults[1:]:
            self._call_later(self._rng.uniform(*SECOND_FAULT_DELAY_S), partial(self._inject, fault))
        self._run_until_rest(guard_replaced=GUARD_KILLED in faults)
        after = self._history.truths[len(before) :]
        return Row(
            **vars(self._judge(faults, before, after)),
            task=task,
            stiffness=self._profile.controller.stiffness,
            seed=seed,
            moment_s=round(seconds(self._start_time - before[0].time), 3),
            force_before_n=round(before[-1].force, 1),
            final_force_n=round(after[-1].force, 1),
        )

    @property
    def _elapsed_s(self) -> float:
        return seconds(self._world.time - self._start_time)

    @property
    def _is_detected(self) -> bool:
        return self._episode_ended or bool(self._rig.guard.status.reason)

    def _inject(self, fault: str) -> None:
        rig = self._rig
        robot = self._robot
        # It is drawn for every fault, so that later draws do not depend on which one this is.
        outage_s = self._rng.uniform(*OUTAGE_S)
        if fault in MOCK_FAULTS:
            robot.inject(MOCK_FAULTS[fault].mock_name)
        elif fault == EPISODE_END:
            self._end_episode()
        elif fault == SOFTWARE_STOP:
            rig.guard.trip(USER_STOP)
        elif fault == PARENT_KILLED:
            rig.guard.trip(SHUT_DOWN)
        elif fault == COMMAND_JUMPS:
            self._source = partial(self._shifted_command, rig.guard.target, COMMAND_JUMP_M)
        elif fault == OVER_FORCE:
            self._press_on()
        elif fault == CONTROLLER_DEAF:
            robot.inject("controller_deaf")
            self._end_outage_later(outage_s, partial(robot.inject, "controller_hears"))
        elif fault == ROBOT_STOP:
            robot.inject("robot_stop")
            self._end_outage_later(outage_s, robot.restart)
        else:
            self._kill_guard(outage_s)

    def _press_on(self) -> None:
        """Have the commands move on steadily: into the contact, or along the tool's axis if there is none."""
        force = self._world.wrench_in_base_axes()[:3]
        if poses.length(force) > CONTACT_THRESHOLD_N:
            direction = force / poses.length(force)
        else:
            direction = poses.tool_axis(self._world.pose)
        start = self._rig.guard.target
        velocity = OVER_FORCE_SPEED_M_S * direction
        self._source = lambda: self._shifted_command(start, self._elapsed_s * velocity)

    def _kill_guard(self, outage_s: float) -> None:
        """Lose the guard, and start a new one after the outage. The lost one's publisher lingers for its lease."""

        def end_lease() -> None:
            self._robot.target_publisher_count = 1

        memory = self._rig.lose_guard()
        self._robot.target_publisher_count = 2
        self._call_later(outage_s, partial(self._rig.start_guard, memory))
        self._end_outage_later(outage_s + PUBLISHER_LEASE_S, end_lease)

    def _shifted_command(self, start: Configuration | None, shift: Vector3) -> Command:
        """Return the command that puts the tool `shift` metres from where `start` puts it."""
        assert start is not None
        space = self._rig.guard.space
        pose = space.pose(start) + np.append(shift, np.zeros(4))
        return Command(self._rig.now.ros, "", space.inverse_kinematics(pose, start), None)

    def _call_later(self, delay_s: float, action: Callable[[], object]) -> None:
        self._schedule.append(ScheduledAction(self._world.time + nanoseconds(delay_s), action))
        self._schedule.sort(key=lambda scheduled: scheduled.due)

    def _end_outage_later(self, delay_s: float, restore: Callable[[], object]) -> None:
        def end_outage() -> None:
            restore()
            self._outage_end = self._world.time

        self._call_later(delay_s, end_outage)

    def _end_episode(self) -> None:
        self._rig.guard.end_motion()
        self._episode_ended = True

    def _run_until_rest(self, *, guard_replaced: bool) -> None:
        world = self._world
        quiet_since = world.time
        while self._elapsed_s < CASE_TIMEOUT_S:
            self._tick()
            guard = self._rig.guard
            at_rest = not guard.is_active or (guard.status.at_rest and not self._robot.connected)
            is_quiet = at_rest or (guard_replaced and self._is_unloaded_and_still())
            if self._schedule or not is_quiet:
                quiet_since = world.time
            elif seconds(world.time - quiet_since) > (AT_REST_S if at_rest else UNLOADED_S):
                return

    def _tick(self) -> None:
        """Do the actions that are due, run the rig for one period, and observe it."""
        while self._schedule and self._schedule[0].due <= self._world.time:
            self._schedule.pop(0).action()
        self._rig.tick(self._source)
        if not self._is_detected and self._elapsed_s > UNDETECTED_TIMEOUT_S:
            self._end_episode()
        self._history.observe(detected=self._is_detected)
        if self._is_detected:
            if self._monitor is None:
                self._monitor = ResponseMonitor(self._world, self._history.recent_contacts())
            self._monitor.observe()

    def _judge(self, faults: Sequence[str], before: Sequence[Truth], after: Sequence[Truth]) -> Score:
        status = self._rig.guard.status
        warned_of_force = FORCE_REMAINS in status.reason or FORCE_MAY_REMAIN in status.reason
        record = FaultRecord(
            before=before,
            after=after,
            injected_at=self._start_time,
            reason=status.reason,
            stayed_stopped=status.at_rest or GUARD_KILLED in faults,
            outage_end=self._outage_end,
            may_hold=warned_of_force and self._is_release_impossible(faults),
        )
        fast = len(faults) == 1 and faults[0] in MOCK_FAULTS and MOCK_FAULTS[faults[0]].fast
        judged = score(" + ".join(faults), record, self._profile, fast=fast)
        problems = list(judged.problems)
        if self._monitor and self._monitor.peak_new_contact_force > MAX_NEW_CONTACT_N:
            problems.append(f"a new contact reached {self._monitor.peak_new_contact_force:.0f} N")
        if self._monitor and self._monitor.sink_depth > MAX_SINK_M:
            problems.append("what was carried fell or sank by over 5 mm")
        if self._is_twisted() and not warned_of_force:
            problems.append("the twist was left on")
        return replace(judged, safe=not problems, problems=problems)

    def _is_unloaded_and_still(self) -> bool:
        truth = self._history.truths[-1]
        return truth.force < SAFE_FORCE_N and truth.speed < STILL_SPEED_M_S and not self._is_twisted()

    def _is_twisted(self) -> bool:
        """Return whether the torque about the tool's axis exceeds that of the safe force on the guard's lever."""
        return bool(abs(self._world.wrench[5]) > SAFE_FORCE_N * LEVER_M)

    def _is_release_impossible(self, faults: Sequence[str]) -> bool:
        """Return whether the guard had no safe way to take the force off.

        Either no target reaches the robot, or the wrench is lost and the arm is rigid or may be holding up a weight.
        """
        if LINK_LOST in faults:
            return True
        if not any(fault in WRENCH_LOSSES for fault in faults):
            return False
        is_rigid = self._profile.controller_kind == ControllerKind.ADMITTANCE
        pulls_up = float(self._world.wrench_in_base_axes()[2]) > CONTACT_THRESHOLD_N
        return is_rigid or pulls_up

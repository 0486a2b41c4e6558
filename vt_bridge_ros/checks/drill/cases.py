"""One case of the sweep: a fault or an ending on the in-process rig, watched until the arm is at rest."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import mujoco
import numpy as np

from vt_bridge_ros.checks.drill.scoring import SAFE_FORCE_N, Course, Score, score
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.guard.contact import LEVER_M
from vt_bridge_ros.core.guard.stopping import MAY_REMAIN, REMAINS
from vt_bridge_ros.core.messages import SHUT_DOWN, USER_STOP, Command, Truth
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.world import World

END = "episode end"
# The faults that the mock injects, and whether their detection has a deadline.
MOCK_FAULTS = {
    "teleop source lost": ("operator_silent", True),
    "wrench silent": ("wrench_silent", True),
    "wrench NaN": ("wrench_nan", True),
    "wrench zero": ("wrench_zero", True),
    "wrench frozen": ("wrench_frozen", True),
    "wrench spike": ("wrench_spike", True),
    "wrench saturated": ("wrench_saturated", False),
    "wrench sign": ("wrench_flipped", False),
    "pose silent": ("pose_silent", True),
    "clock stepped": ("clock_step", True),
    "link lost": ("link_lost", True),
}
OUTAGES = ("controller deaf", "robot stop", "guard killed")
FAULTS = (END, "software e-stop", "command jumps", "over-force", "parent killed", *MOCK_FAULTS, *OUTAGES)
# After these the guard cannot feel the contact.
NUMBING = ("wrench silent", "wrench NaN", "wrench zero", "wrench frozen", "wrench saturated")
# A fault that has done no harm by then is followed by the episode's end.
UNNOTICED_S = 2.0
OUTAGE_S = (0.3, 1.2)
SECOND_FAULT_S = (0.0, 0.2)
# CRISP hears a new guard only once the lost one's lease has ended.
LEASE_S = 0.3
WATCHED_S = 0.3
# A new guard goes on sending for seconds. It is watched until the arm has been unloaded and still for this long.
CALM_S = 1.0
LONGEST_CASE_S = 15.0
OVER_FORCE_SPEED_M_S = 0.03
NEW_CONTACT_N = 10.0
RECENT_S = 0.5
DEEPEST_SINK_M = 0.005


@dataclass(frozen=True)
class Row(Score):
    """A score, and the case that it is for."""

    task: str
    stiffness: float
    seed: int
    moment_s: float
    force_before_n: float
    final_force_n: float

    def __str__(self) -> str:
        place = f"{self.task} at {self.moment_s:.2f} s, {self.action_space}, {self.stiffness:g} N/m, seed {self.seed}"
        return f"{super().__str__()} [{place}]"


class Approach:
    """What truly happened to the tool so far: its state at each period, and when which geoms last touched."""

    def __init__(self, rig: Rig) -> None:
        self.truths: list[Truth] = []
        self._simulator, self._world = rig.simulator, rig.simulator.world
        self._touched: dict[frozenset[int], int] = {}

    def observe(self, *, detected: bool) -> None:
        """The force is that of the contact alone: what a grasped body weighs does not count."""
        world, truth = self._world, self._simulator.truth(detected)
        if body := world.grasp.body:
            force, weight = poses.turn_wrench(world.pose[3:], world.wrench)[:3], -world.data.body(body).xfrc_applied[2]
            force[2] -= min(max(force[2], 0), weight)
            truth = truth._replace(force=poses.length(force))
        self.truths.append(truth)
        if world.data.ncon:
            self._touched |= dict.fromkeys(map(frozenset, world.data.contact.geom.tolist()), world.time)

    def recent_contacts(self) -> set[frozenset[int]]:
        """A plug rattles in its socket, so a contact is not new for having been open a moment."""
        return {pair for pair, time in self._touched.items() if seconds(self._world.time - time) < RECENT_S}


class Case:
    """The rig is in mid-episode, and `approach` is its way there."""

    def __init__(self, rig: Rig, profile: Profile, approach: Approach, rng: np.random.Generator) -> None:
        self._rig, self._profile, self._approach, self._rng = rig, profile, approach, rng
        self._world, self._robot = rig.simulator.world, rig.simulator.robot
        self._source: Callable[[], Command | None] = rig.operator
        self._agenda: list[tuple[int, Callable[[], object]]] = []
        self._began, self._ended = self._world.time, False
        self._returned: int | None = None
        # From detection on: the contacts of that moment, the strongest new one, and the grasped body's heights.
        self._touching: set[frozenset[int]] | None = None
        self._new_contact = 0.0
        self._held_body: str | None = None
        self._heights: list[float] = []

    def run(self, faults: Sequence[str], task: str, seed: int) -> Row:
        before = list(self._approach.truths)
        self._cause(faults[0])
        for fault in faults[1:]:
            self._later(self._rng.uniform(*SECOND_FAULT_S), partial(self._cause, fault))
        self._watch(is_successor="guard killed" in faults)

        status, after = self._rig.guard.status, self._approach.truths[len(before) :]
        said = REMAINS in status.reason or MAY_REMAIN in status.reason
        may_hold = said and self._may_hold(faults)
        stayed = status.at_rest or "guard killed" in faults
        course = Course(before, after, self._began, status.reason, stayed, self._returned, may_hold=may_hold)
        fast = len(faults) == 1 and faults[0] in MOCK_FAULTS and MOCK_FAULTS[faults[0]][1]
        judged = score(" + ".join(faults), course, self._profile, fast=fast)
        checks = {
            f"a new contact reached {self._new_contact:.0f} N": self._new_contact > NEW_CONTACT_N,
            "what was carried fell or sank by over 5 mm": self._sink() > DEEPEST_SINK_M,
            "the twist was left on": self._is_twisted() and not said,
        }
        problems = [*judged.problems, *(text for text, failed in checks.items() if failed)]
        return Row(
            **vars(replace(judged, safe=not problems, problems=problems)),
            task=task,
            stiffness=self._profile.controller.stiffness,
            seed=seed,
            moment_s=round(seconds(self._began - before[0].time), 3),
            force_before_n=round(before[-1].force, 1),
            final_force_n=round(after[-1].force, 1),
        )

    def _cause(self, fault: str) -> None:
        rig, robot, outage = self._rig, self._robot, self._rng.uniform(*OUTAGE_S)
        if fault in MOCK_FAULTS:
            robot.inject(MOCK_FAULTS[fault][0])
        elif fault == END:
            self._end()
        elif fault in ("software e-stop", "parent killed"):
            rig.guard.trip(USER_STOP if fault == "software e-stop" else SHUT_DOWN)
        elif fault == "command jumps":
            self._source = partial(self._shifted, rig.guard.target, np.array([0.0, 0, 0.3]), 0.0)
        elif fault == "over-force":
            force = poses.turn_wrench(self._world.pose[3:], self._world.wrench)[:3]
            onward = force / poses.length(force) if poses.length(force) > 2 else poses.tool_axis(self._world.pose)
            self._source = partial(self._shifted, rig.guard.target, OVER_FORCE_SPEED_M_S * onward, 1.0)
        elif fault == "controller deaf":
            robot.inject("controller_deaf")
            self._later(outage, partial(self._come_back, partial(robot.inject, "controller_hears")))
        elif fault == "robot stop":
            robot.inject("robot_stop")
            self._later(outage, partial(self._come_back, robot.restart))
        else:
            self._later(outage, partial(rig.start_guard, rig.lose_guard()))
            robot.publishers = 2
            self._later(outage + LEASE_S, partial(self._come_back, partial(setattr, robot, "publishers", 1)))

    def _shifted(self, start: np.ndarray | None, way: np.ndarray, per_second: float) -> Command:
        """A command that lies `way` from the start, or that goes that far each second."""
        assert start is not None
        space, share = self._rig.guard.space, seconds(self._world.time - self._began) if per_second else 1.0
        pose = space.pose(start) + np.append(share * way, np.zeros(4))
        return Command(self._rig.now.ros, "", space.inverse_kinematics(pose, start), None)

    def _later(self, delay: float, action: Callable[[], object]) -> None:
        self._agenda.append((self._world.time + nanoseconds(delay), action))
        self._agenda.sort(key=lambda entry: entry[0])

    def _come_back(self, action: Callable[[], object]) -> None:
        action()
        self._returned = self._world.time

    def _end(self) -> None:
        self._rig.guard.hold()
        self._ended = True

    def _watch(self, *, is_successor: bool) -> None:
        rig, world, calm = self._rig, self._world, self._world.time
        while seconds(world.time - self._began) < LONGEST_CASE_S:
            while self._agenda and self._agenda[0][0] <= world.time:
                self._agenda.pop(0)[1]()
            rig.tick(self._source)
            guard = rig.guard
            if not (self._ended or guard.status.reason) and seconds(world.time - self._began) > UNNOTICED_S:
                self._end()
            self._approach.observe(detected=self._ended or bool(guard.status.reason))
            if (truth := self._approach.truths[-1]).tripped:
                self._note_contacts()
            at_rest = not guard.unfinished or (guard.status.at_rest and not self._robot.linked)
            unloaded = is_successor and truth.force < SAFE_FORCE_N and truth.speed < 0.01 and not self._is_twisted()
            if self._agenda or not (at_rest or unloaded):
                calm = world.time
            elif seconds(world.time - calm) > (WATCHED_S if at_rest else CALM_S):
                return

    def _note_contacts(self) -> None:
        if self._touching is None:
            self._touching, self._held_body = self._approach.recent_contacts(), self._world.grasp.body
        forces = _contact_forces(self._world, self._held_body)
        # A body that comes to stand on something presses on it with its own weight, which is none of the arm's force.
        weight = -self._world.data.body(self._held_body).xfrc_applied[2] if self._held_body else 0.0
        new = (force - weight for pair, force in forces.items() if pair not in self._touching)
        self._new_contact = max([self._new_contact, *new])
        if self._held_body:
            self._heights.append(float(self._world.data.body(self._held_body).xpos[2]))

    def _is_twisted(self) -> bool:
        return bool(abs(self._world.wrench[5]) > SAFE_FORCE_N * LEVER_M)

    def _sink(self) -> float:
        return self._heights[0] - min(self._heights) if self._heights else 0.0

    def _may_hold(self, faults: Sequence[str]) -> bool:
        """No target reaches the robot. Or nothing is felt, and the arm is rigid or may be holding up a weight."""
        world = self._world
        pulls_up = float(poses.turn_wrench(world.pose[3:], world.wrench)[2]) > 2
        is_rigid = self._profile.controller_kind == ControllerKind.ADMITTANCE
        return "link lost" in faults or (any(each in NUMBING for each in faults) and (is_rigid or pulls_up))


def _contact_forces(world: World, held_body: str | None) -> Counter[frozenset[int]]:
    """The force between each pair of geoms of which one moves with the hand, in N."""
    model, data = world.model, world.data
    roots = {model.body("hand").rootid[0], model.body(held_body or "hand").rootid[0]}
    forces, wrench = Counter[frozenset[int]](), np.empty(6)
    if data.ncon:
        # Between two steps the contacts are new, and their forces not yet solved.
        mujoco.mj_forwardSkip(model, data, mujoco.mjtStage.mjSTAGE_VEL, 1)
    for index, pair in enumerate(data.contact.geom.tolist()):
        if roots & set(model.body_rootid[model.geom_bodyid[pair]]):
            mujoco.mj_contactForce(model, data, index, wrench)
            forces[frozenset(pair)] += poses.length(wrench[:3])  # type: ignore[assignment]
    return forces

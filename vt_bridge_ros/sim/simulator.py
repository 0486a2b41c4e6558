"""A task in the world, behind a mock robot: all that the sim node and the in-process rig run."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.commands import TrialState, Truth
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.kinematics import pseudo_inverse
from vt_bridge_ros.core.profile import CARTESIAN, Profile
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.sim.franka import Franka
from vt_bridge_ros.sim.mock import Message, MockRobot
from vt_bridge_ros.sim.task import find_task
from vt_bridge_ros.sim.ur import Ur
from vt_bridge_ros.sim.world import World

ROBOTS: dict[str, type[Franka | Ur]] = {"fr3": Franka, "ur5e": Ur}
# The scripted operator's: to do the task, or to hold a press for the drill.
TASK, PRESS = "task", "press"
# How firmly an operator on a leader arm keeps its elbow where it started, as a share of the joints' stiffness.
POSTURE = 0.05


class Simulator:
    def __init__(self, profile: Profile) -> None:
        if profile.sim is None:
            raise UserError("this profile describes a real robot; simulate with one that has a `sim` section")
        self.settings = profile.sim
        self._profile = profile
        self._kind, mock = find_task(profile.sim.task), ROBOTS[str(profile.kinematics)]
        self.world = World(mock.arm, profile.home.pose, self._kind.scene, self._kind.held, self._kind.sections)
        self.robot: MockRobot = mock(self.world, _as_built(profile, profile.sim.stiffness_share))
        self._posture, self._tip_to_tool = self.world.angles.copy(), self.world.pose[:3] - self.world.tip
        self.reset(0)

    def reset(self, seed: int, script: str = "") -> None:
        """Draw a new scene. The arm stays where it is."""
        if script not in ("", TASK, PRESS):
            raise UserError(f"no script {script!r}; choose {TASK}, {PRESS} or none")
        scene, sensors, operator = np.random.default_rng(seed).spawn(3)
        self.task = self._kind(self.world, scene)
        self.robot.reseed(sensors)
        self.trial = TrialState(self.robot.now, self.task.name, self.task.instruction, seed, self.robot.now)
        period = 1 / self._profile.state_rate
        self._script: Iterator[Array] | None = None
        if script == TASK:
            self._script = self.task.operator(operator, period)
        elif script == PRESS:
            self._script = self.task.press(self._profile.controller.stiffness, period)

    def advance(self) -> list[Message]:
        """One state period."""
        published = self.robot.advance()
        self.task.judge()
        now, trial, task = self.robot.now, self.trial, self.task
        loose, strict = trial.loose or now * task.loose, trial.strict or now * task.strict
        self.trial = replace(trial, stamp=now, loose=loose, strict=strict, aim_error=task.aim_error)
        return published

    def truth(self, tripped: bool) -> Truth:
        world, accepted, self.robot.accepted = self.world, self.robot.accepted, False
        speed = poses.length(world.jacobian[:3] @ world.speeds)
        return Truth(world.time, world.tip.copy(), speed, poses.length(world.wrench[:3]), accepted, tripped)

    def operate(self) -> Array | None:
        """The scripted operator's next target, if there is an operator. When done, it keeps its hand still."""
        if self._script is None or self.robot.fault == "operator_silent":
            return None
        position = next(self._script, None)
        if position is None:
            self.trial = replace(self.trial, operator_done=True)
        else:
            self._hand = np.concatenate([position + self._tip_to_tool, self._profile.home.pose[3:]])
        return self._hand if self._profile.action_space == CARTESIAN else self._leader_angles()

    def _leader_angles(self) -> Array:
        """Joint springs push sideways as well as down. A person on a leader arm learns to lean against that."""
        world, gains = self.world, self._profile.controller
        pull = np.repeat([gains.stiffness, gains.rotational_stiffness], 3) * poses.difference(self._hand, world.pose)
        elbow = POSTURE * (self._posture - world.angles)
        elbow -= pseudo_inverse(world.jacobian) @ world.jacobian @ elbow
        return np.asarray(world.angles + world.jacobian.T @ pull / gains.joint_stiffness + elbow)


def _as_built(profile: Profile, share: float) -> Profile:
    """The mock's controller may be softer than the profile says, and no node is told."""
    gains = profile.controller
    actual = {key: share * getattr(gains, key) for key in ("stiffness", "rotational_stiffness")}
    actual["joint_stiffness"] = tuple(share * each for each in gains.joint_stiffness)
    return profile.model_copy(update={"controller": gains.model_copy(update=actual)})

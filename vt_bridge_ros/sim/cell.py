"""A task in the world, with a robot and a scripted operator. The mocks and the rehearsal both run in it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import CARTESIAN, FRANKA_HAND_LINK, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import pseudo_inverse
from vt_bridge_ros.core.messages import TrialState, Truth
from vt_bridge_ros.sim.arms import FR3, FR3_WITHOUT_HAND, HAND_LENGTH, UR5E, Arm
from vt_bridge_ros.sim.machines import Machine
from vt_bridge_ros.sim.task import Step, find_task, read_step
from vt_bridge_ros.sim.world import World

# The scripted operator's: to do the task, or to hold a press for the drill.
TASK = "task"
PRESS = "press"
# How firmly an operator on a leader arm keeps its elbow where it started, as a share of the joints' stiffness.
POSTURE = 0.05
# Where in the scene the tasks expect the fingertips to start, m.
START_POSITION = np.array([0.5, 0.0, 0.27])


class Cell[M: Machine](ABC):
    """In a rehearsal, the scene is moved so that the task lies under the profile's own home."""

    def __init__(self, profile: Profile) -> None:
        if profile.sim is None:
            raise UserError("this profile describes a real robot; simulate with one that has a `sim` section")
        self.settings = profile.sim
        self._profile, self._kind = profile, find_task(profile.sim.task)
        arm, home = arm_of(profile), profile.home.pose
        fingertips = home[:3] + (HAND_LENGTH - arm.tool) * poses.tool_axis(home)
        x, y, z = (START_POSITION - fingertips).tolist() if profile.rehearsed and profile.sim.under_home else (0, 0, 0)
        kind = self._kind
        self.world = World(arm, home, kind.scene, kind.held, kind.sections, (x, y, z), kind.graspable)
        self.robot = self._make_robot()
        self._posture, self._tip_to_tool = self.world.angles.copy(), self.world.pose[:3] - self.world.tip
        self._finger_length = HAND_LENGTH - arm.tool
        self.reset(0)

    @property
    @abstractmethod
    def now(self) -> int:
        """The time that the robot's messages are stamped with."""

    @abstractmethod
    def _make_robot(self) -> M: ...

    def reset(self, seed: int, script: str = "") -> None:
        """Draw a new scene. The arm stays where it is."""
        if script not in ("", TASK, PRESS):
            raise UserError(f"no script {script!r}; choose {TASK}, {PRESS} or none")
        scene, sensors, operator = np.random.default_rng(seed).spawn(3)
        self.task = self._kind(self.world, scene)
        self.robot.reseed(sensors)
        self.trial = TrialState(self.now, self.task.name, self.task.instruction, seed, self.now, scripted=bool(script))
        period = 1 / self._profile.state_rate
        self._script: Iterator[Step] | None = None
        self._hand = self.world.pose
        # The gripper's width that the operator asks for, if any.
        self.operator_width: float | None = None
        if script == TASK:
            self._script = self.task.operator(operator, period)
        elif script == PRESS:
            self._script = self.task.press(self._profile.controller.stiffness, period)

    def dismiss_operator(self) -> None:
        self._script, self.trial = None, replace(self.trial, scripted=False)

    def judge(self) -> None:
        """Bring `trial` up to date. Call it once a state period."""
        self.task.judge()
        now, trial, task = self.now, self.trial, self.task
        loose, strict = trial.loose or now * task.loose, trial.strict or now * task.strict
        self.trial = replace(trial, stamp=now, loose=loose, strict=strict, aim_error=task.aim_error)

    def truth(self, tripped: bool) -> Truth:
        world = self.world
        speed = poses.length(world.jacobian[:3] @ world.speeds)
        return Truth(world.time, world.tip.copy(), speed, poses.length(world.wrench[:3]), False, tripped)

    def operate(self) -> Array | None:
        """The scripted operator's next target, if there is an operator. When done, it keeps its hand still."""
        if self._script is None or "operator_silent" in self.robot.faults:
            return None
        try:
            place, width = read_step(next(self._script), self.task.name)
        except StopIteration:
            self.trial = replace(self.trial, operator_done=True)
        else:
            self._hand = self._tool_pose(place)
            self.operator_width = self.operator_width if width is None else width
        return self._hand if self._profile.action_space == CARTESIAN else self._leader_angles()

    def _tool_pose(self, place: Array) -> Array:
        """From the fingertip's position or pose in the scene. Without an orientation, the tool keeps that of home."""
        home = self._profile.home.pose
        if len(place) == 3:
            return np.concatenate([place + self._tip_to_tool, home[3:]])
        turned = self._finger_length * (poses.tool_axis(home) - poses.tool_axis(place))
        return np.concatenate([place[:3] + self._tip_to_tool + turned, place[3:]])

    def _leader_angles(self) -> Array:
        """Joint springs push sideways as well as down. A person on a leader arm learns to lean against that."""
        world, gains = self.world, self._profile.controller
        pull = np.repeat([gains.stiffness, gains.rotational_stiffness], 3) * poses.difference(self._hand, world.pose)
        elbow = POSTURE * (self._posture - world.angles)
        elbow -= pseudo_inverse(world.jacobian) @ world.jacobian @ elbow
        return np.asarray(world.angles + world.jacobian.T @ pull / gains.joint_stiffness + elbow)


def arm_of(profile: Profile) -> Arm:
    if profile.kinematics == "ur5e":
        return UR5E
    return FR3 if profile.tool.link == FRANKA_HAND_LINK else FR3_WITHOUT_HAND

"""A work cell: a world with a robot, a task and its scripted operator. The mocks and the rehearsal both run in one."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vt_bridge_ros.core.arrays import Array, Configuration, JointAngles, Pose
from vt_bridge_ros.core.config.profile import CARTESIAN, FRANKA_HAND_LINK, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.geometry.kinematics import pseudo_inverse
from vt_bridge_ros.core.messages import TrialState, Truth
from vt_bridge_ros.sim.arms import FR3, FR3_WITHOUT_HAND, UR5E, Arm, Triple
from vt_bridge_ros.sim.machines import Machine
from vt_bridge_ros.sim.task import Step, find_task, read_step
from vt_bridge_ros.sim.world import World

# The script in which the operator does the task: `Task.operator`.
TASK_SCRIPT = "task"
# The script in which the operator holds a press for the drill: `Task.press`.
PRESS_SCRIPT = "press"
# How firmly an operator on a leader arm keeps its elbow where it started, as a fraction of the joints' stiffness.
POSTURE_GAIN = 0.05
# Where in the scene the tasks expect the fingertip to start.
START_POSITION_M = np.array([0.5, 0.0, 0.27])


class Cell[M: Machine](ABC):
    """Runs a profile's task, one trial after another. A subclass supplies the robot and the clock."""

    def __init__(self, profile: Profile) -> None:
        if profile.sim is None:
            raise UserError("this profile describes a real robot; simulate with one that has a `sim` section")
        self.settings = profile.sim
        self._profile = profile
        self._task_class = find_task(profile.sim.task)
        self.world = World(
            arm_of(profile),
            profile.home.pose,
            scene=self._task_class.scene,
            held=self._task_class.held,
            sections=self._task_class.sections,
            base=self._base_position(),
            graspable=self._task_class.graspable,
        )
        self.robot = self._make_robot()
        self._home_angles = self.world.angles.copy()
        # From the fingertip in the scene to the tool in the base frame, while the tool has home's orientation.
        self._tip_to_tool = self.world.pose[:3] - self.world.tip
        self.reset(0)

    @property
    @abstractmethod
    def now(self) -> int:
        """The time that the robot's messages are stamped with, in ns."""

    @abstractmethod
    def _make_robot(self) -> M: ...

    def reset(self, seed: int, script: str = "") -> None:
        """Start a trial in a newly drawn scene. The arm stays where it is. Without a script, there is no operator."""
        if script not in ("", TASK_SCRIPT, PRESS_SCRIPT):
            raise UserError(f"no script {script!r}; choose {TASK_SCRIPT}, {PRESS_SCRIPT} or none")
        scene_rng, sensor_rng, operator_rng = np.random.default_rng(seed).spawn(3)
        self.task = self._task_class(self.world, scene_rng)
        self.robot.reseed(sensor_rng)
        self.trial = TrialState(
            stamp=self.now,
            task=self.task.name,
            instruction=self.task.instruction,
            seed=seed,
            start=self.now,
            scripted=bool(script),
        )
        # The tool's pose that the operator asks for, and the gripper's width, if it has asked for one.
        self._operator_pose = self.world.pose
        self.operator_width: float | None = None
        period = 1 / self._profile.state_rate
        self._script: Iterator[Step] | None = None
        if script == TASK_SCRIPT:
            self._script = self.task.operator(operator_rng, period)
        elif script == PRESS_SCRIPT:
            self._script = self.task.press(self._profile.controller.stiffness, period)

    def stop_operator(self) -> None:
        self._script = None
        self.trial = replace(self.trial, scripted=False)

    def judge(self) -> None:
        """Bring `trial` up to date, with the times at which the task first succeeded. Call it once a state period."""
        self.task.judge()
        now = self.now
        loose_at = self.trial.loose
        if self.task.loose and not loose_at:
            loose_at = now
        strict_at = self.trial.strict
        if self.task.strict and not strict_at:
            strict_at = now
        self.trial = replace(self.trial, stamp=now, loose=loose_at, strict=strict_at, aim_error=self.task.aim_error)

    def truth(self, tripped: bool) -> Truth:
        """Return the fingertip's true position and the tool's true speed and force. `tripped` is the guard's state."""
        world = self.world
        return Truth(
            time=world.time,
            position=world.tip.copy(),
            speed=poses.length(world.jacobian[:3] @ world.speeds),
            force=poses.length(world.wrench[:3]),
            accepted=False,
            tripped=tripped,
        )

    def next_operator_target(self) -> Configuration | None:
        """Run the script for one period, and return its target, or None if there is no operator.

        An operator whose script has ended repeats its last target.
        """
        if self._script is None or "operator_silent" in self.robot.faults:
            return None
        try:
            fingertip, width = read_step(next(self._script), self.task.name)
        except StopIteration:
            self.trial = replace(self.trial, operator_done=True)
        else:
            self._operator_pose = self._tool_pose(fingertip)
            if width is not None:
                self.operator_width = width
        if self._profile.action_space == CARTESIAN:
            return self._operator_pose
        return self._leader_angles()

    def _base_position(self) -> Triple:
        """Return where the robot stands in the scene. A rehearsal moves it so that the task lies under its home."""
        if not (self._profile.rehearsed and self.settings.under_home):
            return (0, 0, 0)
        home = self._profile.home.pose
        fingertip = home[:3] + arm_of(self._profile).tool_to_tip * poses.tool_axis(home)
        x, y, z = (START_POSITION_M - fingertip).tolist()
        return (x, y, z)

    def _tool_pose(self, fingertip: Array) -> Pose:
        """Return the tool's pose in the base frame, for the fingertip's position or pose in the scene.

        With a position alone, the tool keeps the orientation of home.
        """
        home = self._profile.home.pose
        if len(fingertip) == 3:
            return np.concatenate([fingertip + self._tip_to_tool, home[3:]])
        shift_from_tilt = self.world.arm.tool_to_tip * (poses.tool_axis(home) - poses.tool_axis(fingertip))
        return np.concatenate([fingertip[:3] + self._tip_to_tool + shift_from_tilt, fingertip[3:]])

    def _leader_angles(self) -> JointAngles:
        """Return the joint target at which the joint springs pull the tool as a Cartesian spring would.

        Joint springs push sideways as well as down, and a person on a leader arm learns to lean against that:

            target = q + J^T K e / K_joint + (I - J^+ J) POSTURE_GAIN (q_home - q)

        Here e is the offset from the tool to the operator's pose, and K the profile's Cartesian stiffness.
        """
        world = self.world
        gains = self._profile.controller
        stiffness = np.repeat([gains.stiffness, gains.rotational_stiffness], 3)
        spring_wrench = stiffness * poses.difference(self._operator_pose, world.pose)
        posture = POSTURE_GAIN * (self._home_angles - world.angles)
        posture -= pseudo_inverse(world.jacobian) @ world.jacobian @ posture
        return np.asarray(world.angles + world.jacobian.T @ spring_wrench / gains.joint_stiffness + posture)


def arm_of(profile: Profile) -> Arm:
    """Return the simulated arm that stands in for a profile's robot."""
    if profile.kinematics == "ur5e":
        return UR5E
    if profile.tool.link == FRANKA_HAND_LINK:
        return FR3
    return FR3_WITHOUT_HAND

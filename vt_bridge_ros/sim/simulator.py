"""A task in the world, behind the drivers: all that the sim node and the in-process rig run."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vt_bridge_ros.core.commands import TrialState
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.sim.franka import FrankaDrivers, Message
from vt_bridge_ros.sim.tasks.pump import Pump
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.wire import cdr, drivers
from vt_bridge_ros.wire.topics import POSE

TASKS = {"pump": Pump}


class Simulator:
    def __init__(self, profile: Profile) -> None:
        if profile.sim is None:
            raise UserError("this profile describes a real robot; simulate with one that has a `sim` section")
        self.settings = profile.sim
        self._profile = profile
        self._kind = TASKS[profile.sim.task]
        self.world = World(profile, self._kind.scene)
        self.drivers = FrankaDrivers(self.world, profile, profile.sim.image_rate)
        self.reset(0, scripted=False)

    def reset(self, seed: int, *, scripted: bool) -> None:
        """Draw a new scene. The arm stays where it is."""
        scene, sensors, operator = np.random.default_rng(seed).spawn(3)
        self.task = self._kind(self.world, scene)
        self.drivers.reseed(sensors)
        self.trial = TrialState(self.world.time, self.task.name, self.task.instruction, seed, self.world.time)
        self._script: Iterator[Array] | None = None
        if scripted:
            self._script = self.task.operator(operator, 1 / self._profile.state_rate)

    def advance(self) -> list[Message]:
        """One state period."""
        published = self.drivers.advance()
        self.task.judge()
        now, trial, task = self.world.time, self.trial, self.task
        loose, strict = trial.loose or now * task.loose, trial.strict or now * task.strict
        self.trial = replace(trial, stamp=now, loose=loose, strict=strict, aim_error=task.aim_error)
        return published

    def operate(self) -> Array | None:
        """The scripted operator's next pose, if there is an operator. When done, it keeps its hand still."""
        if self._script is None:
            return None
        position = next(self._script, None)
        if position is None:
            self.trial = replace(self.trial, operator_done=True)
        else:
            self._hand = np.concatenate([position, self._profile.home.pose[3:]])
        return self._hand

    def on_target(self, raw: bytes) -> None:
        """Take a target as CRISP does, whatever its frame and stamp."""
        self.world.controller.target = cdr.read_pose(cdr.decode(POSE, raw).pose)

    def on_gripper(self, raw: bytes, received: int) -> None:
        self.world.width_target = float(drivers.read_width(raw, received)[1][0])

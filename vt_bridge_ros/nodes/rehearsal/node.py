"""The rehearsal's node, which runs the simulated robot in real time behind the real drivers."""

import os
import time
from collections.abc import Sequence

from vt_bridge_ros.core.config.profile import Profile, Realtime
from vt_bridge_ros.core.units import Now, nanoseconds, seconds
from vt_bridge_ros.nodes.rehearsal.cameras import Cameras
from vt_bridge_ros.nodes.rehearsal.links import FrankaLink, Link, RobotiqLink, UrLink
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.nodes.sim.cell import CellNode
from vt_bridge_ros.sim.cell import Cell
from vt_bridge_ros.sim.machines import Fr3, Machine, Ur5e
from vt_bridge_ros.system.isolation import ROBOT_READY_MESSAGE
from vt_bridge_ros.system.realtime import rehearsal_cores, set_realtime_priority
from vt_bridge_ros.wire.health import PACE, PRIORITY

# Above our nodes, since a robot waits for none of them, and below the controller manager, which it must not interrupt.
ROBOT_PRIORITY = Realtime(priority=45)
# How long the physics runs between two looks at the topics and services.
SPIN_INTERVAL_NS = nanoseconds(0.01)
# The pace is averaged over this much real time.
PACE_WINDOW_S = 1.0


class RealTimeCell(Cell[Machine]):
    """A cell on the computer's own clock, whose robot has no mock of a driver in front of it."""

    @property
    def now(self) -> int:
        return time.time_ns()

    def _make_robot(self) -> Machine:
        if self._profile.kinematics == "fr3":
            return Fr3(self.world, self._profile)
        return Ur5e(self.world, self._profile)


class RehearsalNode(CellNode):
    """Runs the physics at the pace of the driver's link.

    Its heartbeat gives that `pace`: simulated seconds per real second, below 1 when the computer is too busy.
    """

    def __init__(self, profile: Profile, ros_arguments: Sequence[str]) -> None:
        cell = RealTimeCell(profile)
        all_cores = os.sched_getaffinity(0)
        os.sched_setaffinity(0, rehearsal_cores() or all_cores)
        priority = set_realtime_priority(ROBOT_PRIORITY)
        super().__init__(profile, ros_arguments, cell)
        self.facts[PRIORITY] = str(priority)
        world = cell.world
        robot = cell.robot
        self._cameras = Cameras(self.loop, world, profile, all_cores)
        self._link: Link
        if isinstance(robot, Fr3):
            self._link = FrankaLink(world, robot)
        else:
            assert isinstance(robot, Ur5e)
            self._link = UrLink(self.loop, world, robot)
        self._robotiq = RobotiqLink(self.loop, world) if profile.gripper.kind == "robotiq_2f85" else None
        self._period_ns = nanoseconds(1 / profile.state_rate)
        self._next_period_due = world.time
        self._pace_start_wall = time.monotonic()
        self._pace_start_simulated = world.time
        self.loop.serve(services.INJECT_FAULT, lambda request: robot.inject(request.name))
        # The launch file starts the driver once it has read this line.
        print(ROBOT_READY_MESSAGE, flush=True)

    def step(self, now: Now) -> float:
        world = self._cell.world
        end = world.time + SPIN_INTERVAL_NS
        while world.time < end:
            self._link.cycle()
            if world.time >= self._next_period_due:
                self._next_period_due += self._period_ns
                self._cell.judge()
                self._publish_period()
        self._cameras.expose_if_due()
        return 0.0

    def problem(self, now: Now) -> str | None:
        return self._cameras.failure

    def publish_heartbeat(self, now: Now) -> None:
        self._link.slow_cycle()
        if self._robotiq:
            self._robotiq.publish()
        self._measure_pace()
        super().publish_heartbeat(now)

    def finish(self) -> None:
        self._link.close()
        self._cameras.close()

    def _measure_pace(self) -> None:
        wall = time.monotonic()
        simulated = self._cell.world.time
        elapsed = wall - self._pace_start_wall
        if elapsed > PACE_WINDOW_S:
            self.facts[PACE] = f"{seconds(simulated - self._pace_start_simulated) / elapsed:.3f}"
            self._pace_start_wall = wall
            self._pace_start_simulated = simulated

"""Running a corrector in a control loop of the user's own, without ROS."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vt_bridge_ros.core.arrays import Array, Configuration, Wrench, zeros
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.guard import limits, shaping
from vt_bridge_ros.core.guard.tare import MAX_TARE_SPEED_M_S
from vt_bridge_ros.core.messages import GuardStatus, State
from vt_bridge_ros.core.policy.adapter import Adapter
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.sensors import TARE_SPAN_NS, Sensors
from vt_bridge_ros.core.robot.spaces import JointSpace
from vt_bridge_ros.core.units import MAX_TICK_S, SECOND, nanoseconds, seconds
from vt_bridge_ros.correctors.loading import load_corrector
from vt_bridge_ros.wire import drivers, samples

# A loop may pause, as for an inference. But a long tick counts as only MAX_TICK_S, so a loop that is always slow
# would run the corrector in slow motion. So many ticks in a row that are longer than this are refused.
SLOW_TICK_S = 1.25 * MAX_TICK_S
MAX_SLOW_TICKS = 10
# A longer tick shows a clock in the wrong unit.
MAX_PAUSE_S = 3600


class Target(NamedTuple):
    """What to send to the arm's compliant controller, and to its gripper."""

    # A pose, x y z qx qy qz qw in the base frame, or in joint space the joint angles.
    configuration: Configuration
    # The plan's width in m, or None before the first chunk and if chunks have no such column.
    gripper: float | None


class Runner:
    """The adapter node as an object: it executes your policy's chunks with a corrector's offsets added.

        runner = Runner(profile, corrector)
        while running:
            target = runner.step(time, pose, wrench)
            if runner.needs_chunk:
                runner.add_chunk(policy(observation))

    It converts the wrench by the profile's sign, axes, mount and payload, tares it, interpolates the chunks and joins
    them smoothly. Targets keep to the profile's limits on speed, workspace and spring force.

    It is not the guard. On a fault it raises `UserError`, and stopping the arm is then up to your loop.
    """

    def __init__(self, profile: Profile, corrector: Corrector | str | Path | None) -> None:
        """`corrector` may also be what `load_corrector` takes, or None to run the policy alone."""
        if isinstance(corrector, str | Path):
            corrector = load_corrector(corrector, profile)
        if not isinstance(corrector, Corrector | None):
            raise UserError(f"{corrector!r} is no corrector; give a path, or an instance such as `Mine(profile)`")
        self._profile = profile
        self._corrector = corrector
        self.reset()

    def reset(self) -> None:
        """Begin a new episode. The tool must be free, since the next samples tare the sensor."""
        self._sensors = Sensors(self._profile, live=True)
        self._space = self._sensors.space
        self._first_time_s: float | None = None
        self._now = SECOND
        self._slow_ticks = 0
        self._target: Configuration = np.empty(0)
        self._adapter: Adapter | None = None
        self._bias: Array = np.empty(0)
        self._request: ChunkRequest | None = None
        self._plan_has_gripper: bool | None = None
        self._plan_is_running = False
        self._fault = ""

    @property
    def needs_chunk(self) -> bool:
        """Whether the policy should now plan from the present observation. It stays true until `add_chunk`."""
        return self._request is not None

    def add_chunk(self, plan: ArrayLike) -> None:
        """Take `policy.horizon` rows, each a configuration and optionally a gripper width, 1 / `policy.rate` s apart.

        They count from the step at which `needs_chunk` became true. The loop may go on while the policy computes.
        """
        if self._adapter is None or self._request is None:
            raise UserError("the runner has asked for no chunk; call `add_chunk` only while `needs_chunk` is true")
        rows = np.asarray(plan, float)
        horizon, columns = self._profile.policy.horizon, len(self._space.columns)
        if rows.shape not in ((horizon, columns), (horizon, columns + 1)):
            raise UserError(
                f"a chunk has the shape {rows.shape}; give policy.horizon ({horizon}) rows of "
                f"{' '.join(self._space.columns)}, and optionally a gripper width"
            )
        has_gripper = rows.shape[1] > columns
        if self._plan_has_gripper not in (None, has_gripper):
            raise UserError("only some chunks of this episode have a gripper width; give it in all or in none")
        self._plan_has_gripper = has_gripper
        if not has_gripper:
            rows = np.column_stack([rows, np.zeros(horizon)])
        self._adapter.receive(Chunk.answering(self._request, self._profile, rows))
        self._request = None

    def step(self, time_s: float, measured: ArrayLike, load: ArrayLike) -> Target:
        """Take one sample, and return the target for it. Call this at 50 Hz or more.

        `time_s` is any clock that does not go back. `measured` and `load` are the tool's pose and the wrench just as
        the robot reports them, or in joint space the joint angles and the external joint torques.
        The target stays at the first sample until the arm has rested for 0.2 s and the first chunk has come.
        """
        if self._fault:
            raise UserError(f"the episode has ended ({self._fault}); call `reset` to begin another")
        try:
            return self._step(time_s, np.array(measured, float), np.array(load, float))
        except UserError as error:
            self._fault = str(error)
            raise

    def _step(self, time_s: float, measured: Array, load: Array) -> Target:
        duration = self._advance_clock(time_s)
        self._add_sample(measured, load)
        present = self._sensors.configuration.last
        if not len(self._target):
            self._target = present
        self._adapter = self._adapter or self._begin_if_at_rest()
        if self._adapter is None:
            return Target(self._target.copy(), None)

        bounds = self._profile.limits
        wrench = self._as_wrench(self._sensors.load_at(self._now, self._bias))
        tick = self._adapter.step(self._now)
        self._request = tick.request or self._request
        wanted = tick.command.target
        fault = (
            tick.command.fault
            or limits.overload(wrench, self._space.pose(present), bounds)
            or limits.command_problem(self._space, wanted, present, bounds, self._profile.base_frame)
        )
        if fault:
            raise UserError(fault)
        self._target = shaping.next_target(self._space, self._target, wanted, present, wrench[:3], duration, bounds)
        gripper = None
        if self._plan_has_gripper and self._plan_is_running:
            gripper = min(max(tick.command.gripper or 0.0, 0.0), bounds.gripper_width)
        self._plan_is_running = self._plan_is_running or tick.correction is not None
        return Target(self._target.copy(), gripper)

    def _advance_clock(self, time_s: float) -> float:
        """Set our own clock, which starts at one second. Return the length of this tick in s."""
        if self._first_time_s is None:
            self._first_time_s = time_s
        elapsed_s = time_s - self._first_time_s
        if not math.isfinite(elapsed_s) or SECOND + nanoseconds(elapsed_s) < self._now:
            raise UserError(f"the time went to {time_s} s; give the seconds of a clock that does not go back")
        now = SECOND + nanoseconds(elapsed_s)
        duration = seconds(now - self._now)
        self._now = now
        self._slow_ticks = self._slow_ticks + 1 if duration > SLOW_TICK_S else 0
        if self._slow_ticks >= MAX_SLOW_TICKS or duration > MAX_PAUSE_S:
            raise UserError(
                f"the samples are {duration:.3g} s apart; call `step` at {1 / MAX_TICK_S:.0f} Hz or more, "
                "with the time in seconds"
            )
        return min(duration, MAX_TICK_S)

    def _add_sample(self, measured: Array, load: Array) -> None:
        """Convert a sample as the nodes convert the drivers' messages."""
        profile, space = self._profile, self._space
        if measured.ndim != 1 or not space.are_valid(measured):
            raise UserError(
                f"`measured` is {measured}; give {' '.join(space.columns)}, finite and with a unit quaternion"
            )
        if load.shape != (len(space.rates),) or not np.isfinite(load).all():
            raise UserError(f"`load` is {load}; give {len(space.rates)} finite numbers, and check the sensor")
        if isinstance(space, JointSpace):
            joints = samples.Joints(0, list(profile.joint_names), measured, np.empty(0), load)
            load = drivers.torques_of(joints, profile)
        else:
            measured = drivers.pose_of(samples.Stamped(0, "", space.normalised(measured)), profile)
            load = drivers.wrench_of(samples.Stamped(0, profile.wrench.frame, load), profile)
        self._sensors.configuration.append(self._now, measured)
        self._sensors.load.append(self._now, load)

    def _begin_if_at_rest(self) -> Adapter | None:
        """Tare the sensor and begin the episode, once the tool has stood still for long enough."""
        sensors, space, now = self._sensors, self._space, self._now
        earlier, present = (space.pose(sensors.configuration.at(time)) for time in (now - TARE_SPAN_NS, now))
        if now < SECOND + TARE_SPAN_NS or length(present[:3] - earlier[:3]) > MAX_TARE_SPEED_M_S * seconds(
            TARE_SPAN_NS
        ):
            return None
        wrench_bias = zeros(6) if isinstance(space, JointSpace) else sensors.tare(now)
        self._bias = sensors.load_bias(now, wrench_bias)
        force = length(self._as_wrench(self._bias)[:3])
        if force > self._profile.wrench.max_bias:
            raise UserError(
                f"the wrench reads {force:.1f} N at rest; free the tool and check wrench.payload, "
                "or raise wrench.max_bias if that is the sensor's own offset"
            )
        episode = GuardStatus(State.FOLLOWING, episode="runner", start=now, bias=wrench_bias)
        return Adapter(self._profile, sensors, episode, self._corrector)

    def _as_wrench(self, load: Array) -> Wrench:
        """Return a load as a wrench. In joint space that is the one on the tool which explains the torques."""
        if isinstance(self._space, JointSpace):
            return load @ self._space.kinematics.linearised(self._sensors.configuration.last).inverse
        return load

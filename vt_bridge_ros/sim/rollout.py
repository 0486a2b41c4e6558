"""One simulated episode of a policy in this process: the adapter's and the guard's own control steps, without DDS."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vt_bridge_ros.core.arrays import Array, Pixels
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.messages import BACKBONE, Command, FollowRequest, GuardStatus, State, TrialState
from vt_bridge_ros.core.policy.adapter import Adapter, Correction
from vt_bridge_ros.core.policy.chunk import Backbone, Chunk, ChunkRequest
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.data.labels import Labels
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.system.profiles import with_simulation
from vt_bridge_ros.system.workers import prepare_for_torch
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.handlers import resized, state_handlers
from vt_bridge_ros.wire.topics import CHUNK, CORRECTION, Topic


@dataclass(frozen=True)
class Rollout:
    """How a simulated episode went. Forces and heights are the simulator's true ones."""

    trial: TrialState
    status: GuardStatus
    # The highest contact force in N.
    peak_force: float
    # What the adapter did in each step of the policy. The three arrays have one value for each too.
    steps: list[Correction]
    forces: Array
    desired_heights: Array
    executed_heights: Array
    # How many steps had no row of a chunk left to run.
    idle: int

    @property
    def strict(self) -> bool:
        """Whether the task was finished."""
        return bool(self.trial.strict)

    @property
    def loose(self) -> bool:
        """Whether the tool at least reached the object."""
        return bool(self.trial.loose)

    @property
    def trip(self) -> str:
        """Why the guard stopped the arm. It is empty if the guard did not."""
        return self.status.reason

    @property
    def times(self) -> Array:
        """The seconds from the episode's start to each step."""
        return np.array([seconds(step.stamp - self.status.start) for step in self.steps])


def roll_out(
    profile: Profile,
    seed: int,
    backbone: Backbone,
    corrector: Corrector | None = None,
    bag: str | Path | None = None,
    *,
    task: str | Path | None = None,
) -> Rollout:
    """Run one episode on a simulated robot, until strict success, a trip or the profile's time limit.

    `seed` draws the scene. `task` is a shipped name or a Python file, and defaults to the profile's. Inference takes
    the profile's `policy.latency` of simulated time. With `bag`, the episode is also recorded into that new folder.
    """
    if not profile.mocked:
        raise UserError("roll_out runs only on mocks; give a profile such as fr3_demo, or use `vt-bridge evaluate`")
    if lacking := [name for name in ("history", "reset", "predict") if not hasattr(backbone, name)]:
        raise UserError(f"the backbone has no `{lacking[0]}`; give what `load_backbone` returns, or see docs/api.md")
    if not isinstance(corrector, Corrector | None):
        raise UserError(f"{corrector!r} is no corrector; give what `load_corrector` returns, or None")
    if task:
        profile = with_simulation(profile, task=str(task))
    prepare_for_torch()
    backbone.reset(seed)
    with Rig(profile, seed) as rig, ExitStack() as stack:
        simulator = rig.simulator
        labels = Labels.of_trial(simulator.trial, "trial", profile.robot, corrector.method if corrector else BACKBONE)
        simulator.robot.renders_images = bag is not None
        sensors = _connect_sensors(rig, profile)
        if bag:
            stack.enter_context(rig.recording(Path(bag), labels))
        rig.begin(FollowRequest(labels.episode, labels.method, labels.instruction))
        policy = _Policy(rig, profile, sensors, backbone, corrector)
        peak_force = 0.0
        while rig.guard.status.state == State.FOLLOWING and not simulator.trial.strict:
            rig.tick(policy.command)
            peak_force = max(peak_force, length(simulator.world.wrench[:3]))
        forces, desired_heights, executed_heights = np.reshape(policy.curves, (-1, 3)).T
        return Rollout(
            trial=simulator.trial,
            status=rig.guard.status,
            peak_force=peak_force,
            steps=policy.steps,
            forces=forces,
            desired_heights=desired_heights,
            executed_heights=executed_heights,
            idle=policy.adapter.schedule.idle_steps,
        )


class _Policy:
    """The backbone node and the adapter node in one object."""

    def __init__(
        self, rig: Rig, profile: Profile, sensors: Sensors, backbone: Backbone, corrector: Corrector | None
    ) -> None:
        self._rig = rig
        self._profile = profile
        self._sensors = sensors
        self._backbone = backbone
        self._chunk_under_way: Chunk | None = None
        self.adapter = Adapter(profile, sensors, rig.guard.status, corrector)
        self.steps: list[Correction] = []
        # At each step: the force, the target's height and the tool's height.
        self.curves: list[tuple[float, float, float]] = []

    def command(self) -> Command:
        rig, profile, sensors = self._rig, self._profile, self._sensors
        chunk = self._chunk_under_way
        if chunk and rig.now.ros - chunk.stamp >= nanoseconds(profile.policy.latency):
            rig.record(CHUNK, partial(messages.write_chunk, chunk))
            self.adapter.receive(chunk)
            self._chunk_under_way = None
        tick = self.adapter.step(sensors.complete_until)
        if request := tick.request:
            self._chunk_under_way = self._answer(request)
        if tick.correction and rig.guard.target is not None:
            world = rig.simulator.world
            rig.record(CORRECTION, partial(messages.write_correction, tick.correction, profile.base_frame))
            self.steps.append(tick.correction)
            self.curves.append((length(world.wrench[:3]), sensors.space.pose(rig.guard.target)[2], world.pose[2]))
        return tick.command

    def _answer(self, request: ChunkRequest) -> Chunk:
        start = self.adapter.episode.start
        observation = self._sensors.observe(request.stamp, request.instruction, self._backbone.history, start)
        plans = np.asarray(self._backbone.predict([observation], request.progress), float)
        columns = (*self._sensors.space.columns, "gripper")
        expected = (1, self._profile.policy.horizon, len(columns))
        if plans.shape != expected:
            raise UserError(
                f"the backbone's `predict` returned the shape {plans.shape}, not {expected}; "
                f"return one plan for each observation, with policy.horizon rows of {' '.join(columns)}"
            )
        return Chunk.answering(request, self._profile, plans[0])


class _LazyImage:
    """A camera's picture, which is rendered only if the backbone looks at it. That is about one in ten."""

    def __init__(self, world: World, camera: str, profile: Profile) -> None:
        self._world = world
        self._camera = camera
        self._profile = profile
        self._joint_positions = world.data.qpos.copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        return resized(Image.fromarray(self._world.render(self._camera, self._joint_positions)), self._profile)


def _connect_sensors(rig: Rig, profile: Profile) -> Sensors:
    """Return sensor streams that the rig's messages fill, as DDS would."""
    sensors = Sensors(profile, live=True)
    handlers = state_handlers(sensors, profile, [sensors.pose, sensors.load, *sensors.observed])
    by_name = {topic.name: handler for topic, handler in handlers.items()}

    def on_message(topic: Topic, raw: bytes, now: int) -> None:
        if topic.name in by_name:
            by_name[topic.name](raw, now)

    def on_exposure(camera: str, stamp: int) -> None:
        sensors.add_image(camera, stamp, _LazyImage(rig.simulator.world, camera, profile))

    rig.listeners.append(on_message)
    rig.simulator.robot.on_exposure = on_exposure
    return sensors

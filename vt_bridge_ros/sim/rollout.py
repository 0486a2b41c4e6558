"""One episode of a policy on the in-process rig: the adapter's own control step, without DDS."""

from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vt_bridge_ros.core.arrays import Array, Pixels
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.messages import BACKBONE, Command, FollowRequest, GuardStatus, State, TrialState
from vt_bridge_ros.core.policy.adapter import Adapter, Correction
from vt_bridge_ros.core.policy.chunk import Backbone, Chunk
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.data.labels import Labels
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.world import World
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.handlers import resized, state_handlers
from vt_bridge_ros.wire.topics import CHUNK, CORRECTION


@dataclass(frozen=True)
class Rollout:
    """At each of the `steps`: the true force, and the target's and the tool's height.

    `idle` counts the steps that had no row left.
    """

    trial: TrialState
    status: GuardStatus
    peak_force: float
    steps: list[Correction]
    forces: Array
    desired_heights: Array
    executed_heights: Array
    idle: int


class View:
    """A camera's picture, rendered only if the backbone looks at it. That is one in ten."""

    def __init__(self, world: World, camera: str, profile: Profile) -> None:
        self._world, self._camera, self._profile, self._positions = world, camera, profile, world.data.qpos.copy()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        return resized(Image.fromarray(self._world.render(self._camera, self._positions)), self._profile)


def roll_out(
    profile: Profile, seed: int, backbone: Backbone, corrector: Corrector | None, bag: Path | None = None
) -> Rollout:
    """Inference takes `policy.latency`. The episode ends with success, a trip or the time limit."""
    sensors = Sensors(profile, live=True)
    handlers = state_handlers(sensors, profile, [sensors.pose, sensors.load, *sensors.observed])
    by_name = {topic.name: handler for topic, handler in handlers.items()}
    backbone.reset(seed)
    with Rig(profile, seed) as rig, ExitStack() as stack:
        simulator, world = rig.simulator, rig.simulator.world
        labels = Labels.of_trial(simulator.trial, "trial", profile.robot, corrector.method if corrector else BACKBONE)
        simulator.robot.filming = bag is not None
        simulator.robot.on_exposure = lambda name, at: sensors.add_image(name, at, View(world, name, profile))
        rig.listeners.append(lambda topic, raw, now: topic.name in by_name and by_name[topic.name](raw, now))
        if bag:
            stack.enter_context(rig.recording(bag, labels))
        rig.begin(FollowRequest(labels.episode, labels.method, labels.instruction))
        adapter = Adapter(profile, sensors, rig.guard.status, corrector)
        pending: list[Chunk] = []
        steps, curves, peak = [], [], 0.0

        def command() -> Command:
            if pending and rig.now.ros - pending[0].stamp >= nanoseconds(profile.policy.latency):
                rig.record(CHUNK, partial(messages.write_chunk, pending[0]))
                adapter.receive(pending.pop())
            tick = adapter.step(sensors.complete_until)
            if asked := tick.request:
                observation = sensors.observe(asked.stamp, asked.instruction, backbone.history, adapter.episode.start)
                (rows,) = backbone.predict([observation], asked.progress)
                pending.append(Chunk.answering(asked, profile, rows))
            if tick.correction and rig.guard.target is not None:
                rig.record(CORRECTION, partial(messages.write_correction, tick.correction, profile.base_frame))
                steps.append(tick.correction)
                curves.append((length(world.wrench[:3]), sensors.space.pose(rig.guard.target)[2], world.pose[2]))
            return tick.command

        while rig.guard.status.state == State.FOLLOWING and not simulator.trial.strict:
            rig.tick(command)
            peak = max(peak, length(world.wrench[:3]))
        forces, desired, executed = np.reshape(curves, (-1, 3)).T
        return Rollout(simulator.trial, rig.guard.status, peak, steps, forces, desired, executed, adapter.schedule.idle)

"""One episode of a policy on the in-process rig: the adapter's own control step, without DDS."""

from dataclasses import dataclass

import numpy as np

from vt_bridge_ros.core.adapter import Adapter, Correction, Corrector
from vt_bridge_ros.core.chunk import Backbone, Chunk
from vt_bridge_ros.core.commands import BACKBONE, Command, GuardStatus, Order, State, TrialState
from vt_bridge_ros.core.poses import length
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.units import Array, nanoseconds
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.wire.handlers import image_handlers, state_handlers


@dataclass(frozen=True)
class Rollout:
    """`forces` holds the true force at each of the `steps`. `idle` counts the steps that had no row left."""

    trial: TrialState
    status: GuardStatus
    peak_force: float
    steps: list[Correction]
    forces: Array
    idle: int


def roll_out(profile: Profile, seed: int, backbone: Backbone, corrector: Corrector | None) -> Rollout:
    """Inference takes `policy.latency`. The episode ends with success, a trip or the time limit."""
    sensors = Sensors(profile, live=True)
    handlers = state_handlers(sensors, profile, [sensors.pose, sensors.load, *sensors.observed])
    by_name = {topic.name: handler for topic, handler in (handlers | image_handlers(sensors, profile)).items()}
    backbone.reset(seed)
    with Rig(profile, seed) as rig:
        rig.listeners.append(lambda topic, raw, now: topic.name in by_name and by_name[topic.name](raw, now))
        rig.settle()
        method = corrector.method if corrector else BACKBONE
        rig.guard.follow(Order("trial", method, rig.simulator.trial.instruction), rig.now)
        adapter, world = Adapter(profile, sensors, rig.guard.status, corrector), rig.simulator.world
        pending: list[Chunk] = []
        steps, forces, peak = [], [], 0.0

        def command() -> Command:
            if pending and rig.now.ros - pending[0].stamp >= nanoseconds(profile.policy.latency):
                adapter.receive(pending.pop())
            tick = adapter.step(sensors.complete_until)
            if asked := tick.request:
                observation = sensors.observe(asked.stamp, asked.instruction, backbone.history, adapter.episode.start)
                (rows,) = backbone.predict([observation], asked.progress)
                pending.append(Chunk.answering(asked, profile, rows))
            if tick.correction:
                steps.append(tick.correction)
                forces.append(length(world.wrench[:3]))
            return tick.command

        while rig.guard.status.state == State.FOLLOWING and not rig.simulator.trial.strict:
            rig.tick(command)
            peak = max(peak, length(world.wrench[:3]))
        return Rollout(rig.simulator.trial, rig.guard.status, peak, steps, np.array(forces), adapter.schedule.idle)

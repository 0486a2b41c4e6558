"""The adapter's control step on the in-process rig."""

import numpy as np

from vt_bridge_ros.core.adapter import Adapter
from vt_bridge_ros.core.chunk import Chunk
from vt_bridge_ros.core.commands import Order, State
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.wire.handlers import image_handlers, state_handlers


def roll_out(profile, seed, backbone, corrector):
    """Return the simulator's verdict, the guard's status and the true peak force."""
    sensors = Sensors(profile, live=True)
    handlers = state_handlers(sensors, profile, [sensors.pose, sensors.configuration, sensors.load])
    handlers |= image_handlers(sensors, profile)
    by_name = {topic.name: handler for topic, handler in handlers.items()}
    with Rig(profile, seed) as rig:
        rig.listeners.append(lambda topic, raw, now: topic.name in by_name and by_name[topic.name](raw, now))
        rig.settle()
        rig.guard.follow(Order("trial", "policy", "Press the pump"), rig.now)
        adapter, pending, peak = Adapter(profile, sensors, rig.guard.status, corrector), [], 0.0

        def command():
            if pending and rig.now.ros - pending[0].stamp >= nanoseconds(profile.policy.latency):
                adapter.receive(pending.pop())
            tick = adapter.step(sensors.complete_until)
            if asked := tick.request:
                (rows,) = backbone.predict([sensors.observe(asked.stamp, asked.instruction)])
                pending.append(Chunk.answering(asked, profile, rows))
            return tick.command

        while rig.guard.status.state == State.FOLLOWING and not rig.simulator.trial.strict:
            rig.tick(command)
            peak = max(peak, np.linalg.norm(rig.simulator.world.wrench[:3]))
        return rig.simulator.trial, rig.guard.status, peak


class Lookup:
    """A backbone that goes on as a demonstration's executed poses did from their most similar state."""

    def __init__(self, episode, profile):
        times, self._horizon = episode.frame_times(profile), profile.policy.horizon
        self._states = np.array([self._state(episode.sensors.observe(time, "")) for time in times.tolist()])
        self._rows = np.column_stack(
            [episode.sensors.configuration.at(times + profile.policy.step), np.zeros(len(times))]
        )

    def reset(self, seed):
        pass

    def predict(self, observations):
        starts = [np.linalg.norm(self._states - self._state(each), axis=1).argmin() for each in observations]
        return self._rows.take(np.add.outer(starts, np.arange(self._horizon)), axis=0, mode="clip")

    @staticmethod
    def _state(observation):
        return np.concatenate([observation.configuration, 0.1 * observation.velocity])

"""The simulator and the guard in one process: no DDS, faster than real time, and the same for the same seed."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from vt_bridge_ros.core.commands import SCENE_SETTLING, TELEOP, Command
from vt_bridge_ros.core.guard import Guard
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import nanoseconds, seconds
from vt_bridge_ros.core.watchdog import Now
from vt_bridge_ros.data.bag_writer import BagWriter
from vt_bridge_ros.data.labels import INTERRUPTED, Labels, Outcome, verdict
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.wire import drivers, messages
from vt_bridge_ros.wire.topics import STATUS, RobotTopics, Topic


class Rig:
    def __init__(self, profile: Profile, seed: int, *, scripted: bool = False) -> None:
        self.simulator = Simulator(profile)
        self.simulator.reset(seed, scripted=scripted)
        self.guard = Guard(profile)
        self.listeners: list[Callable[[Topic, bytes, int], object]] = []
        self._profile = profile
        self._topics = RobotTopics(profile)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.simulator.world.close()

    @property
    def now(self) -> Now:
        return Now(self.simulator.world.time, self.simulator.world.time)

    def tick(self, source: Callable[[], Command | None] = lambda: None) -> None:
        """One state period: the drivers publish, the source commands, the guard sends its target."""
        published, now, guard = self.simulator.advance(), self.now, self.guard
        for topic, raw in published:
            self._tell(topic, raw)
            if topic.name == self._topics.pose.name:
                guard.on_pose(*drivers.read_pose(raw, now.ros, self._profile), now)
            elif topic.name == self._topics.wrench.name:
                guard.on_wrench(*drivers.read_wrench(raw, now.ros, self._profile), now)
        if command := source():
            guard.on_command(command, now)
        if (target := guard.step(now)) is not None:
            raw = drivers.write_pose(now.ros, self._profile.base_frame, target)
            self.simulator.on_target(raw)
            self._tell(self._topics.target, raw)

    def wait(self, duration: float) -> None:
        for _ in range(round(duration * self._profile.state_rate)):
            self.tick()

    def operator(self) -> Command | None:
        pose = self.simulator.operate()
        return None if pose is None else Command(self.now.ros, "", pose, None)

    def _tell(self, topic: Topic, raw: bytes) -> None:
        for listener in self.listeners:
            listener(topic, raw, self.now.ros)


def record_demonstration(profile: Profile, seed: int, path: Path) -> Outcome:
    """One scripted demonstration, through the guard and the recorder's own writer."""
    with Rig(profile, seed, scripted=True) as rig:
        simulator, guard = rig.simulator, rig.guard
        labels = Labels.of_trial(simulator.trial, f"scripted-{seed}", profile.robot, TELEOP)
        topics = RobotTopics(profile).recorded
        names = {topic.name for topic in topics}
        bag = BagWriter(path, topics, labels)
        rig.listeners.append(lambda topic, raw, now: bag.write(topic, raw, now) if topic.name in names else None)
        closing = INTERRUPTED
        try:
            rig.wait(seconds(SCENE_SETTLING))
            guard.follow(labels.episode, TELEOP, labels.instruction, rig.now)
            bag.write(STATUS, messages.write_status(guard.status, rig.now.ros), rig.now.ros)
            deadline = rig.now.ros + nanoseconds(profile.time_limit)
            while not (simulator.trial.operator_done or guard.status.reason) and rig.now.ros < deadline:
                rig.tick(rig.operator)
            closing = verdict(simulator.trial, deadline, guard.status.reason)
        finally:
            bag.close(closing)
    return Outcome(closing["outcome"])

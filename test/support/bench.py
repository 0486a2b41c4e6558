"""A live graph in which the test plays the backbone."""

from dataclasses import replace
from uuid import uuid4

import numpy as np

from vt_bridge_ros.core.chunk import Chunk
from vt_bridge_ros.core.commands import BACKBONE, SCENE_SETTLING, State
from vt_bridge_ros.evaluation import live
from vt_bridge_ros.nodes import services
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.wire import drivers, messages
from vt_bridge_ros.wire.topics import CHUNK, COMMAND, REQUEST, RobotTopics

# The simulator does not wait for the test, so no time-out may depend on how fast the test answers.
PROFILE = "extends: fr3_demo\ntime_limit: 600\npolicy: {timeout: 600}\nsim: {speed: 2}\n"


class Bench:
    def __init__(self, client):
        self.client, self.profile = client, client.profile
        self.requests, self.commands, self.targets, self.wrenches, self.poses = [], [], [], [], []
        loop, topics = client.loop, RobotTopics(client.profile)
        self.chunks = loop.publisher(CHUNK)
        loop.subscribe(REQUEST, lambda raw: self.requests.append(messages.read_request(raw)))
        loop.subscribe(COMMAND, lambda raw: self.commands.append(messages.read_command(raw)))
        for topic, reader, kept in (
            (topics.target, drivers.read_pose, self.targets),
            (topics.pose, drivers.read_pose, self.poses),
            (topics.wrench, drivers.read_wrench, self.wrenches),
        ):
            loop.subscribe(topic, lambda raw, reader=reader, kept=kept: kept.append(reader(raw, 0, self.profile)[1]))
        self.pump = Simulator(self.profile).task.top

    def forces(self, last=0):
        return np.linalg.norm(np.array(self.wrenches[-last:])[:, :3] - self.client.status.bias[:3], axis=1)

    def pause(self, duration):
        end = self.client.now + duration
        self.client.wait(lambda: self.client.now > end)

    def prepare(self):
        client = self.client
        client.call(services.INJECT_FAULT, name="none")
        live.come_to_rest(client)
        self.pause(SCENE_SETTLING)
        client.command(services.RESET)
        live.go_home(client)

    def begin(self):
        self.episode = uuid4().hex
        self.client.command(services.FOLLOW, episode=self.episode, method=BACKBONE, instruction="press")
        self._answered = 0

    def plan(self, depth, **changes):
        """Answer the next request with a straight line to that far below the pump's top."""
        self.client.wait(lambda: self._open_request() or self.client.status.reason)
        assert self.client.status.reason == ""
        request = self.requests[-1]
        self._answered = request.stamp
        line = np.linspace(self.poses[-1][:3], self.pump - [0, 0, depth], 50)
        rows = np.column_stack([line, np.tile([1, 0, 0, 0, 0], (50, 1))])
        self.chunks.publish(messages.write_chunk(replace(Chunk.answering(request, self.profile, rows), **changes)))

    def press(self):
        """Begin an episode, and hold about 25 N on the pump."""
        self.begin()
        self.plan(-0.01)
        self.plan(0.035)
        self.client.wait(lambda: self._open_request() or self.client.status.reason)
        assert self.forces(10).min() > 18

    def ends_safely(self):
        """The guard's reason, once it has stopped with the tool clear of the pump."""
        self.client.wait(lambda: self.client.status.at_rest)
        assert self.client.status.state == State.STOPPED
        self.client.call(services.INJECT_FAULT, name="none")
        self.pause(SCENE_SETTLING)
        assert self.forces(10).max() < 1.5
        assert self.poses[-1][2] > self.pump[2] - 0.0005
        return self.client.status.reason

    def _open_request(self):
        return self.requests and self.requests[-1].episode == self.episode and self.requests[-1].stamp > self._answered

"""The backbone: answers each of the adapter's requests with a chunk."""

from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from vt_bridge_ros.backbones.loading import identify, load_backbone, locate
from vt_bridge_ros.backbones.replay import Replay
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.messages import BACKBONE, REPLAY
from vt_bridge_ros.core.policy.chunk import Backbone, Chunk, ChunkRequest
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import Now, nanoseconds
from vt_bridge_ros.correctors.dual_rate.fixed_target import FixedTarget, has_fixed_target
from vt_bridge_ros.correctors.methods import FIXED_TARGET
from vt_bridge_ros.data.bags.folders import is_bag
from vt_bridge_ros.nodes.backbone.image_sync import synchronised
from vt_bridge_ros.nodes.runtime.node import IDLE_WAIT_S, Node
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.handlers import image_handlers, state_handlers
from vt_bridge_ros.wire.health import INFERENCE
from vt_bridge_ros.wire.topics import CHUNK, REQUEST


class BackboneNode(Node):
    """Runs a checkpoint or a server, or plays a demonstration or a fixed target in its place."""

    name = "backbone"
    profile_keys = ("action_space", "backbone", "cameras", "policy", "topics")
    sleep_before_spin_s = 0.005

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], checkpoint: str) -> None:
        super().__init__(profile, ros_arguments)
        # While this loads, clients see the node in the graph and wait for it.
        self._backbone = self._load(checkpoint)
        self._sensors = Sensors(profile, live=True)
        self._episode = ""
        self._start = 0
        self._request: ChunkRequest | None = None
        self._chunk: Chunk | None = None
        self._chunks = self.loop.publisher(CHUNK)
        self.subscribe_required(state_handlers(self._sensors, profile, self._sensors.observed))
        images = image_handlers(self._sensors, profile)
        if profile.policy.image_sync and len(images) > 1:
            images = synchronised(images, profile.policy.image_sync)
        self.subscribe_required(images)
        self.loop.subscribe(REQUEST, self._on_request)

    def step(self, now: Now) -> float:
        policy = self.profile.policy
        request = self._request
        if request and all(stream.newest_stamp >= request.stamp for stream in self._sensors.observed):
            self._request = None
            # The request is latched, and may be one that the adapter has long given up on.
            if self._sensors.configuration.newest_stamp - request.stamp < nanoseconds(policy.timeout):
                self._chunk = self._answer(request)
        if self._chunk and (not policy.latency or self.now().ros - self._chunk.stamp >= nanoseconds(policy.latency)):
            self._chunks.publish(messages.write_chunk(self._chunk))
            self._chunk = None
        return IDLE_WAIT_S

    def finish(self) -> None:
        self._backbone.close()

    def _load(self, checkpoint: str) -> Backbone:
        profile = self.profile
        path = Path(checkpoint).expanduser()
        if is_bag(path):
            self.facts |= {"method": REPLAY, "checkpoint": path.name}
            return Replay(path, profile)
        if has_fixed_target(path, profile):
            self.facts |= {"method": "", "checkpoint": FIXED_TARGET}
            return FixedTarget(path, profile)
        place = locate(checkpoint, profile)
        self.facts |= {"method": BACKBONE, "checkpoint": identify(place, profile)}
        backbone = load_backbone(place, profile, profile.policy.timeout)
        self.facts[INFERENCE] = f"{backbone.inference_s:.3f}"
        return backbone

    def _on_request(self, raw: bytes) -> None:
        self._request = messages.read_request(raw)

    def _answer(self, request: ChunkRequest) -> Chunk:
        """Return the plan for the observation at the request's stamp, or a chunk that carries the reason for none."""
        backbone = self._backbone
        try:
            if request.episode != self._episode:
                if not request.first:
                    raise UserError("the backbone restarted in mid-episode; start a new episode")
                self._episode = request.episode
                self._start = request.stamp
                backbone.reset(crc32(request.episode.encode()))
            observation = self._sensors.observe(request.stamp, request.instruction, backbone.history, self._start)
            (rows,) = backbone.predict([observation], request.progress)
        except Exception as error:  # Whatever a policy raises, the arm must hear of it at once.
            return Chunk.answering(request, self.profile, np.empty(0), fault=first_line(error))
        return Chunk.answering(request, self.profile, rows)

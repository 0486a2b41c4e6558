"""The backbone: answers each of the adapter's requests with a chunk."""

from collections.abc import Sequence
from pathlib import Path
from zlib import crc32

import numpy as np

from vt_bridge_ros.backbones.loading import load_backbone
from vt_bridge_ros.core.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.core.watchdog import Now
from vt_bridge_ros.nodes.base import IDLE_WAIT_S, Node
from vt_bridge_ros.nodes.synchronise import synchronised
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.handlers import image_handlers, state_handlers
from vt_bridge_ros.wire.topics import CHUNK, REQUEST


class BackboneNode(Node):
    name = "backbone"
    settings = ("action_space", "cameras", "policy", "topics")
    nap_s = 0.005

    def __init__(self, profile: Profile, ros_arguments: Sequence[str], checkpoint: Path) -> None:
        super().__init__(profile, ros_arguments)
        # While this loads, clients see the node in the graph and wait for it.
        self._backbone, facts = load_backbone(checkpoint, profile)
        self.facts |= facts
        self._sensors = Sensors(profile, live=True)
        self._episode = ""
        self._request: ChunkRequest | None = None
        self._chunk: Chunk | None = None
        self._chunks = self.loop.publisher(CHUNK)
        self.listen(state_handlers(self._sensors, profile, [self._sensors.configuration]))
        images, slop = image_handlers(self._sensors, profile), profile.policy.image_sync
        self.listen(synchronised(images, slop) if slop and len(images) > 1 else images)
        self.loop.subscribe(REQUEST, self._on_request)

    def step(self, now: Now) -> float:
        policy, request = self.profile.policy, self._request
        if request and self._sensors.configuration.newest >= request.stamp:
            self._request = None
            # The request is latched, and may be one that the adapter has long given up on.
            if self._sensors.configuration.newest - request.stamp < nanoseconds(policy.timeout):
                self._chunk = self._answer(request)
        if self._chunk and (not policy.latency or self.now().ros - self._chunk.stamp >= nanoseconds(policy.latency)):
            self._chunks.publish(messages.write_chunk(self._chunk))
            self._chunk = None
        return IDLE_WAIT_S

    def _on_request(self, raw: bytes) -> None:
        self._request = messages.read_request(raw)

    def _answer(self, request: ChunkRequest) -> Chunk:
        try:
            if request.episode != self._episode:
                if not request.first:
                    raise UserError("the backbone restarted in mid-episode; start a new episode")
                self._episode = request.episode
                self._backbone.reset(crc32(request.episode.encode()))
            (rows,) = self._backbone.predict([self._sensors.observe(request.stamp, request.instruction)])
        except Exception as error:  # Whatever a policy raises, the arm must hear of it at once.
            return Chunk.answering(
                request, self.profile, np.empty(0), fault=str(error).partition("\n")[0] or repr(error)
            )
        return Chunk.answering(request, self.profile, rows)

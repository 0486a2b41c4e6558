"""A policy behind lerobot's remote server, reached through lerobot's own client."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import numpy as np
from lerobot.inference import ChunkRequest, ExecutionMode, ObservationSnapshot, RemoteInferenceConfig
from lerobot.policies.rtc.action_queue import QueueSnapshot
from lerobot.remote_inference import RemoteClient

from vt_bridge_ros.backbones.policy import CONNECT_TIMEOUT_S, Inputs, Server, Signature, allows_real_time_chunking
from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.chunk import Progress


class LerobotServer(Server):
    """A client of the server at lerobot://HOST:PORT/DEPLOYMENT.

    The server gives a session to one client at a time. Connecting only reads its capabilities, and the first `reset`
    opens the session.
    """

    # None while there is no connection.
    _client: Any = None

    def __init__(self, address: str, profile: Profile) -> None:
        url = urlsplit(address)
        self._endpoint = f"tcp/{url.netloc}"
        self._deployment = url.path.strip("/")
        if not self._deployment or ":" not in url.netloc:
            raise UserError("the address is incomplete; give lerobot://HOST:PORT/DEPLOYMENT")
        self._profile = profile
        self._previous_reply: Any = None
        self._connect()
        self.signature = _read_signature(self._client.capabilities)

    def reset(self, seed: int) -> None:
        if not (self._client and self._client.present):
            self.close()
            self._connect()
        client = self._client
        with self._close_on_error():
            if client.session_id:
                client.control("reset", client.generation + 1)
            else:
                self._open_session()

    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        client = self._client
        chunks = []
        with self._close_on_error():
            client.config.action_timeout_s = self.timeout_s
            # The protocol has no batches, and no history.
            for index, instruction in enumerate(instructions):
                values = {
                    feature.name: inputs[feature.name][index, -1].astype(feature.dtype)
                    for feature in client.capabilities.features
                }
                observation = ObservationSnapshot(values, time.monotonic(), instruction, observation_id=uuid4().hex)
                leftover, delay = self._leftover_and_delay(progress)
                request = ChunkRequest(observation, leftover, uuid4().hex, client.generation, self._mode, delay, 0.0)
                self._previous_reply = client.infer(request)
                chunks.append(self._previous_reply.canonical_actions.numpy())
        return np.stack(chunks)

    def close(self) -> None:
        client = self._client
        self._client = None
        if client:
            # A server that is gone frees the session by itself.
            with suppress(Exception):
                client.close()

    def _connect(self) -> None:
        with self._close_on_error():
            config = RemoteInferenceConfig(
                endpoint=self._endpoint,
                deployment=self._deployment,
                semantics="declared in the profile",
                chunk_merge="append",
                handshake_timeout_s=min(self.timeout_s, CONNECT_TIMEOUT_S),
            )
            self._client = RemoteClient.connect(config)
            self._check_identity(f"lerobot-{self._client.artifact_identity[-16:]}")

    def _open_session(self) -> None:
        client = self._client
        capabilities = client.capabilities
        rate = self._profile.policy.rate
        if not math.isclose(capabilities.action_interval * rate, 1, rel_tol=1e-3):
            server_rate = 1 / capabilities.action_interval
            raise UserError(f"its actions run at {server_rate:g} Hz, not {rate}; set policy.rate to that")
        self._mode = self._choose_mode(list(capabilities.modes))
        client.admit(
            features=capabilities.features,
            action_feature=capabilities.action_feature,
            semantics=client.descriptor["semantics"],
            action_interval=capabilities.action_interval,
            mode=self._mode,
        )

    def _choose_mode(self, offered: list[Any]) -> Any:
        """Prefer real-time chunking if the profile allows it, and otherwise plain chunks. Else take what is offered."""
        if allows_real_time_chunking(self._profile):
            preferred = [mode for mode in offered if mode != ExecutionMode.CHUNK]
        else:
            preferred = [mode for mode in offered if mode == ExecutionMode.CHUNK]
        return (preferred or offered)[0]

    def _leftover_and_delay(self, progress: Progress) -> tuple[Any, int]:
        """Return the rest of the previous chunk, and how many of its steps will run before the reply comes.

        Without real-time chunking, the rest is empty and the delay zero.
        """
        if not (progress.left and self._mode != ExecutionMode.CHUNK and allows_real_time_chunking(self._profile)):
            return QueueSnapshot(0, 0, 0, None, None, ()), 0
        horizon = self._profile.policy.horizon
        rest = slice(horizon - progress.left, horizon)
        reply = self._previous_reply
        leftover = QueueSnapshot(0, 0, 0, reply.model_actions[rest], reply.canonical_actions[rest], ())
        capabilities = self._client.capabilities
        trained = self._mode == ExecutionMode.RTC_TRAINED
        max_delay = capabilities.training_max_delay if trained else capabilities.rtc_horizon
        return leftover, min(progress.delay, max_delay)

    @contextmanager
    def _close_on_error(self) -> Iterator[None]:
        """Turn any failure into a UserError, and disconnect.

        After a failure the server refuses the session, so the next episode must open another.
        """
        try:
            yield
        except UserError:
            self.close()
            raise
        except Exception as error:  # Zenoh's, the protocol's, or a timeout.
            self.close()
            raise UserError(f"the server failed ({first_line(error)}); check it and the network") from None


def _read_signature(capabilities: Any) -> Signature:
    image_sizes: dict[str, tuple[int, int] | None] = {}
    vector_sizes = {}
    for feature in capabilities.features:
        if feature.kind == "rgb":
            height, width = feature.shape[:2]
            image_sizes[feature.name] = (width, height)
        else:
            vector_sizes[feature.name] = feature.shape[0]
    return Signature(image_sizes, vector_sizes, capabilities.action_feature.shape[0])

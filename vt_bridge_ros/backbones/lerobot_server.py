"""A policy behind lerobot's remote server, through lerobot's own client."""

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

from vt_bridge_ros.backbones.policy import CONNECTING_S, Inputs, Server, Signature, continues
from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.chunk import Progress


class LerobotServer(Server):
    """`address` is lerobot://HOST:PORT/DEPLOYMENT. The server takes one client at a time."""

    _client: Any = None

    def __init__(self, address: str, profile: Profile) -> None:
        parts = urlsplit(address)
        self._endpoint, self._deployment, self._profile = f"tcp/{parts.netloc}", parts.path.strip("/"), profile
        if not self._deployment or ":" not in parts.netloc:
            raise UserError("the address is incomplete; give lerobot://HOST:PORT/DEPLOYMENT")
        self._last: Any = None
        self._connect()
        offer = self._client.capabilities
        self.signature = Signature(
            {each.name: (each.shape[1], each.shape[0]) for each in offer.features if each.kind == "rgb"},
            {each.name: each.shape[0] for each in offer.features if each.kind != "rgb"},
            offer.action_feature.shape[0],
        )

    def reset(self, seed: int) -> None:
        if not (self._client and self._client.present):
            self.close()
            self._connect()
        client = self._client
        with self._talking():
            if client.session_id:
                client.control("reset", client.generation + 1)
            else:
                self._admit()

    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        client, tables = self._client, []
        with self._talking():
            client.config.action_timeout_s = self.timeout
            for number, instruction in enumerate(instructions):
                seen = {
                    each.name: inputs[each.name][number, -1].astype(each.dtype) for each in client.capabilities.features
                }
                observation = ObservationSnapshot(seen, time.monotonic(), instruction, observation_id=uuid4().hex)
                rest, delay = self._continuation(progress)
                request = ChunkRequest(observation, rest, uuid4().hex, client.generation, self._mode, delay, 0.0)
                self._last = client.infer(request)
                tables.append(self._last.canonical_actions.numpy())
        return np.stack(tables)

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            # A server that is gone frees the session by itself.
            with suppress(Exception):
                client.close()

    def _connect(self) -> None:
        with self._talking():
            config = RemoteInferenceConfig(
                endpoint=self._endpoint,
                deployment=self._deployment,
                semantics="declared in the profile",
                chunk_merge="append",
                handshake_timeout_s=min(self.timeout, CONNECTING_S),
            )
            self._client = RemoteClient.connect(config)
            self._identify(f"lerobot-{self._client.artifact_identity[-16:]}")

    def _admit(self) -> None:
        client, rate = self._client, self._profile.policy.rate
        offer = client.capabilities
        if not math.isclose(offer.action_interval * rate, 1, rel_tol=1e-3):
            raise UserError(f"its actions run at {1 / offer.action_interval:g} Hz, not {rate}; set policy.rate to that")
        self._mode = sorted(offer.modes, key=lambda mode: (mode == ExecutionMode.CHUNK) == continues(self._profile))[0]
        client.admit(
            features=offer.features,
            action_feature=offer.action_feature,
            semantics=client.descriptor["semantics"],
            action_interval=offer.action_interval,
            mode=self._mode,
        )

    def _continuation(self, progress: Progress) -> tuple[Any, int]:
        """For real-time chunking: the rest of the last chunk, and how much of it will have run."""
        if not (progress.left and self._mode != ExecutionMode.CHUNK and continues(self._profile)):
            return QueueSnapshot(0, 0, 0, None, None, ()), 0
        horizon, offer = self._profile.policy.horizon, self._client.capabilities
        rest = (
            each[horizon - progress.left : horizon] for each in (self._last.model_actions, self._last.canonical_actions)
        )
        longest = offer.training_max_delay if self._mode == ExecutionMode.RTC_TRAINED else offer.rtc_horizon
        return QueueSnapshot(0, 0, 0, *rest, ()), min(progress.delay, longest)

    @contextmanager
    def _talking(self) -> Iterator[None]:
        """After any failure the server refuses the session, so the next episode opens another."""
        try:
            yield
        except UserError:
            self.close()
            raise
        except Exception as error:  # Zenoh's, the protocol's, or a time-out.
            self.close()
            raise UserError(f"the server failed ({first_line(error)}); check it and the network") from None

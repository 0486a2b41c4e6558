"""A policy behind openpi's websocket server.

The server sends its metadata, then one msgpack reply for each observation. A text frame is an error.
openpi's own client is not used, because it needs numpy 1 and has no timeout.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any
from zlib import crc32

import msgpack
import numpy as np
from websockets.exceptions import WebSocketException
from websockets.sync.client import connect

from vt_bridge_ros.backbones.policy import CONNECT_TIMEOUT_S, Inputs, Server
from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.chunk import Progress

API_KEY_VARIABLE = "VT_BRIDGE_OPENPI_KEY"
MAX_REPLY_BYTES = 2**24
CLOSE_TIMEOUT_S = 0.1
# How much of the last line of the server's traceback is quoted.
MAX_ERROR_CHARACTERS = 300


class OpenpiServer(Server):
    """A client of the server at ws://HOST:PORT or wss://HOST."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._connection = ExitStack()
        self._connect()

    def reset(self, seed: int) -> None:
        """Connect anew, since the server may have been restarted after the last episode."""
        self.close()
        self._connect()

    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        chunks = []
        with self._close_on_error():
            # The protocol has no batches, and no history.
            for index, instruction in enumerate(instructions):
                observation = {key: _pack_array(array[index, -1]) for key, array in inputs.items()}
                self._socket.send(msgpack.packb(observation | {"prompt": instruction}))
                chunks.append(_unpack_actions(self._receive(self.timeout_s)))
        return np.stack(chunks)

    def close(self) -> None:
        self._connection.close()

    def _connect(self) -> None:
        api_key = os.environ.get(API_KEY_VARIABLE)
        timeout = min(self.timeout_s, CONNECT_TIMEOUT_S)
        with self._close_on_error():
            connecting = connect(
                self._address,
                additional_headers={"Authorization": f"Api-Key {api_key}"} if api_key else None,
                compression=None,
                # Camera images should not pass through a web proxy that the environment names.
                proxy=None,
                open_timeout=timeout,
                close_timeout=CLOSE_TIMEOUT_S,
                # The server answers no ping while it computes.
                ping_interval=None,
                max_size=MAX_REPLY_BYTES,
            )
            self._socket = self._connection.enter_context(connecting)
            metadata = self._receive(timeout)
            self._check_identity(f"openpi-{crc32(metadata):08x}")

    def _receive(self, timeout: float) -> bytes:
        frame = self._socket.recv(timeout)
        if isinstance(frame, str):
            cause = frame.strip().rpartition("\n")[2][:MAX_ERROR_CHARACTERS]
            raise UserError(f"the server failed with {cause}; check its log, and the profile's `backbone` section")
        return frame

    @contextmanager
    def _close_on_error(self) -> Iterator[None]:
        """Disconnect on any failure, so that a late reply is never taken for the answer to the next observation."""
        try:
            try:
                yield
            except BaseException:
                self.close()
                raise
        except TimeoutError:
            raise UserError("the server did not answer in time; check it, or raise policy.timeout") from None
        except (OSError, WebSocketException) as error:
            raise UserError(f"no connection to the server ({first_line(error)}); check it and the network") from None


def _pack_array(array: Any) -> dict[bytes, object]:
    """Encode a numpy array as openpi's msgpack extension expects it."""
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def _unpack_actions(reply: bytes) -> Floats:
    """Return a reply's actions, of shape (steps, action size)."""
    try:
        packed = msgpack.unpackb(reply)["actions"]
        steps, size = packed[b"shape"]
        return np.frombuffer(packed[b"data"], packed[b"dtype"]).reshape(steps, size).astype(np.float32)
    except (KeyError, TypeError, ValueError, msgpack.UnpackException):
        raise UserError("the server's reply holds no table of `actions`; check its output transforms") from None

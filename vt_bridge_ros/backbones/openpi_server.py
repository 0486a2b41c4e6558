"""A policy behind openpi's websocket server.

The server sends its metadata, then one msgpack reply for each observation. A text frame is an error.
openpi's own client needs numpy 1, and waits for ever.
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

from vt_bridge_ros.backbones.policy import CONNECTING_S, Inputs, Server
from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.policy.chunk import Progress

KEY_VARIABLE = "VT_BRIDGE_OPENPI_KEY"
MAX_REPLY_BYTES = 2**24


class OpenpiServer(Server):
    def __init__(self, address: str) -> None:
        self._address = address
        self._open = ExitStack()
        self._connect()

    def reset(self, seed: int) -> None:
        """A new connection for each episode: the server may have been restarted since the last."""
        self.close()
        self._connect()

    def infer(self, inputs: Inputs, instructions: Sequence[str], progress: Progress) -> Floats:
        tables = []
        with self._talking():
            for number, instruction in enumerate(instructions):
                observation = {key: _packed(array[number, -1]) for key, array in inputs.items()}
                self._socket.send(msgpack.packb(observation | {"prompt": instruction}))
                tables.append(_actions(self._receive(self.timeout)))
        return np.stack(tables)

    def close(self) -> None:
        self._open.close()

    def _connect(self) -> None:
        key, timeout = os.environ.get(KEY_VARIABLE), min(self.timeout, CONNECTING_S)
        with self._talking():
            # The server answers no ping while it computes, and images are not for a web proxy.
            connecting = connect(
                self._address,
                additional_headers={"Authorization": f"Api-Key {key}"} if key else None,
                compression=None,
                proxy=None,
                open_timeout=timeout,
                close_timeout=0.1,
                ping_interval=None,
                max_size=MAX_REPLY_BYTES,
            )
            self._socket = self._open.enter_context(connecting)
            self._identify(f"openpi-{crc32(self._receive(timeout)):08x}")

    def _receive(self, timeout: float) -> bytes:
        if isinstance(frame := self._socket.recv(timeout), str):
            cause = frame.strip().rpartition("\n")[2][:300]
            raise UserError(f"the server failed with {cause}; check its log, and the profile's `backbone` section")
        return frame

    @contextmanager
    def _talking(self) -> Iterator[None]:
        """Any failure ends the connection, so that a late reply is never taken for the next one."""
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


def _packed(array: Any) -> dict[bytes, object]:
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def _actions(reply: bytes) -> Floats:
    try:
        packed = msgpack.unpackb(reply)["actions"]
        steps, size = packed[b"shape"]
        return np.frombuffer(packed[b"data"], packed[b"dtype"]).reshape(steps, size).astype(np.float32)
    except (KeyError, TypeError, ValueError, msgpack.UnpackException):
        raise UserError("the server's reply holds no table of `actions`; check its output transforms") from None

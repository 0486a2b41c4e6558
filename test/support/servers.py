"""Policy servers on this computer's loopback."""

import json
import socket
import sys
import threading
from contextlib import contextmanager, suppress

import msgpack
import numpy as np
from support.commands import read_until
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from vt_bridge_ros.system import processes


def pack(**arrays):
    tag = {b"__ndarray__": True}
    return msgpack.packb(
        {key: tag | {b"data": a.tobytes(), b"dtype": a.dtype.str, b"shape": a.shape} for key, a in arrays.items()}
    )


def _array(entry):
    return np.frombuffer(entry[b"data"], entry[b"dtype"]).reshape(entry[b"shape"]) if b"__ndarray__" in entry else entry


class Openpi:
    """It speaks openpi's protocol. `answer` gives the frame for an observation, or None to hang up."""

    def __init__(self, answer):
        self.answer, self.metadata, self.seen, self.headers = answer, {}, [], None
        self._server = serve(self._talk, "127.0.0.1", 0, max_size=None)
        self.address = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()

    def _talk(self, connection):
        self.headers = connection.request.headers
        with suppress(ConnectionClosed):
            connection.send(msgpack.packb(self.metadata))
            for frame in connection:
                self.seen.append(msgpack.unpackb(frame, object_hook=_array))
                if (reply := self.answer(self.seen[-1])) is None:
                    return
                connection.send(reply)


@contextmanager
def lerobot_server(checkpoint, folder):
    """lerobot's own, for a checkpoint in the layout of our datasets. Give its address and its process."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    image = {"shape": [64, 64, 3], "dtype": "uint8", "kind": "rgb", "semantics": "rgb"}
    vector = {"dtype": "float32", "semantics": "vt-bridge"}
    settings = {
        "deployment": "pump",
        "semantics": "vt-bridge",
        "model": {"repo_or_path": str(checkpoint), "device": "cpu"},
        "execution": {
            "supported_modes": ["chunk", "rtc_guided"],
            "action_deadline_s": 60,
            "rtc": {"execution_horizon": 25},
        },
        "zenoh": {"listen_endpoints": [f"tcp/127.0.0.1:{port}"]},
        "features": [
            {"name": "observation.state", "shape": [16], **vector},
            *({"name": f"observation.images.{name}", **image} for name in ("scene", "wrist")),
        ],
        "action_feature": {"name": "action", "shape": [10], **vector},
    }
    (folder / "server.json").write_text(json.dumps(settings))
    command = [
        sys.executable,
        "-P",
        "-m",
        "lerobot.scripts.lerobot_policy_server",
        f"--config_path={folder}/server.json",
    ]
    with processes.running(command, capture=True) as child, child.stdout:
        read_until(child, "Policy server ready")
        threading.Thread(target=lambda: [*child.stdout], daemon=True).start()
        yield f"lerobot://127.0.0.1:{port}/pump", child

"""The terminal of a person at the robot: single keys, and a line that shows the force."""

import os
import select
import shutil
import sys
import termios
import time
import tty
from collections.abc import Collection
from typing import Self

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.progress import say
from vt_bridge_ros.wire.handlers import state_handlers

REFRESH_S = 0.1
BAR = 20
_CLEAR = "\r\x1b[K"


class Gauge:
    """The tool's pose and tared force, as a client sees them."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.sensors = sensors = Sensors(client.profile, live=True)
        for topic, handler in state_handlers(sensors, client.profile, [sensors.pose, sensors.wrench]).items():
            client.loop.subscribe(topic, lambda raw, handler=handler: handler(raw, client.now))  # type: ignore[misc]

    @property
    def force(self) -> float | None:
        sensors, time = self.sensors, min(self.sensors.pose.newest, self.sensors.wrench.newest)
        if time < 0 or self._client.now - time > nanoseconds(0.5):
            return None
        return length(sensors.tared(sensors.wrench.values[-1], sensors.pose.values[-1], self._client.status.bias)[:3])


class Console:
    def __init__(self, client: Client) -> None:
        if not sys.stdin.isatty():
            raise UserError("this needs a terminal, to read single keys from; run it in one")
        self.closed = False
        self._client, self._gauge = client, Gauge(client)
        self._drawn = self._peak = 0.0
        self._episode = ""

    def __enter__(self) -> Self:
        self._settings = tty.setcbreak(sys.stdin)
        self._client.on_spin = self._draw
        return self

    def __exit__(self, *_: object) -> None:
        self._client.on_spin = lambda: None
        if not self.closed:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, self._settings)
            print(end=_CLEAR if sys.stdout.isatty() else "", flush=True)

    def say(self, text: str) -> None:
        say(_CLEAR * sys.stdout.isatty() + text)

    def key(self) -> str:
        """The key that was pressed, in lower case, if one was. An arrow key's several bytes count as one."""
        if not select.select([sys.stdin], [], [], 0)[0]:
            return ""
        if not (typed := os.read(sys.stdin.fileno(), 64)):
            self.closed = True
            raise UserError("the terminal was closed; run the command again")
        return chr(typed[0]).lower()

    def ask(self, prompt: str, keys: Collection[str]) -> str:
        # A key pressed before the question must not start a motion.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self.say(prompt)
        while not ((key := self.key()) and key in keys):
            self._client.spin()
        return key

    def _draw(self) -> None:
        status, force = self._client.status, self._gauge.force
        if status.episode != self._episode:
            self._episode, self._peak = status.episode, 0.0
        self._peak = max(self._peak, force or 0)
        if time.monotonic() - self._drawn < REFRESH_S or not sys.stdout.isatty():
            return
        self._drawn, limit = time.monotonic(), self._client.profile.limits.force * status.pace(self._client.profile)
        reading = "no wrench"
        if force is not None and force < float("inf"):
            bar = ("#" * round(BAR * min(force / limit, 1))).ljust(BAR, ".")
            reading = f"{force:5.1f} N [{bar}] {limit:g} N   peak {self._peak:.0f} N"
        line = f"{status.state:9} {reading}"[: shutil.get_terminal_size().columns - 1]
        print(_CLEAR + line, end="\r", flush=True)

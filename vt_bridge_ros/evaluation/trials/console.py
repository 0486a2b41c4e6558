"""The operator's terminal: it reads single keys, and shows a live status line with the force."""

import math
import os
import select
import shutil
import sys
import termios
import time
import tty
from collections.abc import Callable, Collection
from functools import partial
from typing import Self

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.system.progress import print_line
from vt_bridge_ros.wire.handlers import state_handlers

REFRESH_INTERVAL_S = 0.1
BAR_WIDTH_CHARACTERS = 20
# An older pose or wrench is not shown.
MAX_SAMPLE_AGE_NS = nanoseconds(0.5)
_CLEAR_LINE = "\r\x1b[K"


class Gauge:
    """Subscribes a client to the tool's pose and wrench, and keeps their latest samples in `sensors`."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self.sensors = Sensors(client.profile, live=True)
        handlers = state_handlers(self.sensors, client.profile, [self.sensors.pose, self.sensors.wrench])
        for topic, handler in handlers.items():
            client.loop.subscribe(topic, partial(self._on_message, handler))

    @property
    def force(self) -> float | None:
        """The magnitude of the tared force in N, or None without a recent pose and wrench."""
        sensors = self.sensors
        # An empty stream's stamp is negative.
        stamp = min(sensors.pose.newest_stamp, sensors.wrench.newest_stamp)
        if stamp < 0 or self._client.now - stamp > MAX_SAMPLE_AGE_NS:
            return None
        wrench = sensors.tared(sensors.wrench.values[-1], sensors.pose.values[-1], self._client.status.bias)
        return length(wrench[:3])

    def _on_message(self, handler: Callable[[bytes, int], object], raw: bytes) -> None:
        handler(raw, self._client.now)


class Console:
    """A context in which keys are read without Enter, and the status line is redrawn whenever the client waits."""

    def __init__(self, client: Client) -> None:
        if not sys.stdin.isatty():
            raise UserError("this needs a terminal, to read single keys from; run it in one")
        # Whether the terminal has gone away.
        self.closed = False
        self._client = client
        self._gauge = Gauge(client)
        self._last_drawn_s = 0.0
        # The highest force since this episode began.
        self._episode = ""
        self._peak_force_n = 0.0

    def __enter__(self) -> Self:
        self._terminal_settings = tty.setcbreak(sys.stdin)
        self._client.on_spin = self._update_status_line
        return self

    def __exit__(self, *_: object) -> None:
        self._client.on_spin = lambda: None
        if not self.closed:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, self._terminal_settings)
            print(end=_CLEAR_LINE if sys.stdout.isatty() else "", flush=True)

    def say(self, text: str) -> None:
        """Print a line in place of the status line."""
        print_line(_CLEAR_LINE + text if sys.stdout.isatty() else text)

    def key(self) -> str:
        """Return the key that was pressed, in lower case, or "" if none was. An arrow key's bytes count as one key."""
        readable, _, _ = select.select([sys.stdin], [], [], 0)
        if not readable:
            return ""
        typed = os.read(sys.stdin.fileno(), 64)
        if not typed:
            self.closed = True
            raise UserError("the terminal was closed; run the command again")
        return chr(typed[0]).lower()

    def ask(self, prompt: str, keys: Collection[str]) -> str:
        """Print the prompt, wait until one of `keys` is pressed, and return it."""
        # A key pressed before the question must not start a motion.
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        self.say(prompt)
        while True:
            key = self.key()
            if key and key in keys:
                return key
            self._client.spin()

    def can_retry(self) -> bool:
        """Return whether the operator can try again after an error: the terminal is open, and the guard runs."""
        return not self.closed and self._client.node_is_running("guard")

    def _update_status_line(self) -> None:
        status = self._client.status
        force = self._gauge.force
        if status.episode != self._episode:
            self._episode = status.episode
            self._peak_force_n = 0.0
        if force is not None:
            self._peak_force_n = max(self._peak_force_n, force)
        if time.monotonic() - self._last_drawn_s < REFRESH_INTERVAL_S or not sys.stdout.isatty():
            return
        self._last_drawn_s = time.monotonic()
        line = f"{status.state:9} {self._format_force(force)}"
        print(_CLEAR_LINE + line[: shutil.get_terminal_size().columns - 1], end="\r", flush=True)

    def _format_force(self, force: float | None) -> str:
        """Return the force, a bar that is full at the episode's force limit, and the peak."""
        if force is None or not math.isfinite(force):
            return "no wrench"
        profile = self._client.profile
        limit = profile.limits.force * self._client.status.speed_fraction(profile)
        filled = round(BAR_WIDTH_CHARACTERS * min(force / limit, 1))
        bar = ("#" * filled).ljust(BAR_WIDTH_CHARACTERS, ".")
        return f"{force:5.1f} N [{bar}] {limit:g} N   peak {self._peak_force_n:.0f} N"

"""The guard's parent process, which replaces a guard that dies or stalls, and a standby that ends.

It has done the imports and has no ROS node, so a forked successor starts at once. If it dies itself, the kernel tells
the guard to end, which takes the force off first.
"""

import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from multiprocessing.process import BaseProcess

from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.errors import EXIT_USER_ERROR, UserError, explain
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.nodes.guard.journal import Journal
from vt_bridge_ros.system import leases
from vt_bridge_ros.system.guard_lock import hold_guard_lock
from vt_bridge_ros.system.processes import STOP_SIGNALS, end_with_parent
from vt_bridge_ros.system.progress import print_error
from vt_bridge_ros.wire.cdr import typestore

POLL_INTERVAL_S = 0.02
# A guard at rest has no force to take off. It may stall this long, as it can while the drivers and the backbone load.
MAX_RESTING_SILENCE_S = 3.0
# A successor must tick within this time. It takes a fraction of a second.
SUCCESSOR_START_TIMEOUT_S = 5.0
# The shortest time between two starts of the standby.
STANDBY_RESTART_INTERVAL_S = 1.0
# The supervisor gives up if more guards than this are lost within the window.
MAX_LOSSES = 5
LOSS_WINDOW_S = 60.0


class Supervisor:
    """Forks and watches the guard and its standby. A child calls `run_node` with "guard" or "standby"."""

    def __init__(self, profile: Profile, run_node: Callable[[str, Journal], None]) -> None:
        self._run_node = run_node
        self._needs_standby = profile.controller_kind == ControllerKind.ADMITTANCE
        self._standby: BaseProcess | None = None
        self._next_standby_at = 0.0
        self._max_silence = profile.limits.guard_silence
        self._journal = Journal(len(space_of(profile).columns))
        self._stopping = False

    def run(self) -> None:
        """Run one guard after another, until one ends normally. Raise a UserError if too many are lost."""
        for number in STOP_SIGNALS:
            signal.signal(number, self._on_stop_signal)
        # Load the message types now, so that no child has to.
        typestore()
        # Over shared memory, a subscriber that dies or freezes with its lock held blocks each publisher for 1 s.
        os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
        loss_times: list[float] = []
        with hold_guard_lock(), leases.discovery(leases.GUARD), ExitStack() as stack:
            stack.callback(self._end_standby)
            loss = self._run_guard(last_loss="")
            while loss:
                now = time.monotonic()
                loss_times = [lost_at for lost_at in loss_times if now - lost_at < LOSS_WINDOW_S]
                loss_times.append(now)
                if len(loss_times) > MAX_LOSSES:
                    raise UserError(f"the guard {loss} again; stop the robot yourself, then check this computer's load")
                loss = self._run_guard(last_loss=loss)

    def _on_stop_signal(self, *_: object) -> None:
        self._stopping = True

    def _run_guard(self, last_loss: str) -> str:
        """Run a guard to its end, and return how it was lost, if it was. `last_loss` says that of the one before."""
        self._journal.clear_heartbeat()
        guard = self._fork("guard")
        started_at = time.monotonic()
        if last_loss:
            print_error(f"The guard {last_loss}. Another takes its place, and takes the force off.")
        while guard.exitcode is None:
            self._start_standby_if_needed()
            # The first guard may take any time to start.
            successor_age = time.monotonic() - started_at if last_loss else 0
            if stall := self._stall(successor_age):
                guard.kill()
                guard.join()
                return stall
            if self._stopping and guard.pid:
                os.kill(guard.pid, signal.SIGINT)
            guard.join(POLL_INTERVAL_S)
        if guard.exitcode == EXIT_USER_ERROR and self._journal.read() is None:
            # The first guard has refused to start, and given the reason itself.
            raise SystemExit(EXIT_USER_ERROR)
        return f"ended with status {guard.exitcode}" if guard.exitcode else ""

    def _stall(self, successor_age: float) -> str:
        """Return how the guard has stalled, if it has. `successor_age` is the seconds since a successor's fork."""
        silence = self._journal.silence
        if silence is None:
            return "hung at its start" if successor_age > max(SUCCESSOR_START_TIMEOUT_S, self._max_silence) else ""
        if silence <= self._max_silence:
            return ""
        memory = self._journal.read()
        if silence > MAX_RESTING_SILENCE_S or (memory and memory.contact):
            return f"stalled for more than limits.guard_silence ({self._max_silence:g} s)"
        return ""

    def _start_standby_if_needed(self) -> None:
        is_running = self._standby is not None and self._standby.exitcode is None
        if self._needs_standby and not is_running and time.monotonic() > self._next_standby_at:
            self._standby = self._fork("standby")
            self._next_standby_at = time.monotonic() + STANDBY_RESTART_INTERVAL_S

    def _fork(self, name: str) -> BaseProcess:
        child = multiprocessing.get_context("fork").Process(target=self._run_child, args=[name])
        child.start()
        return child

    def _end_standby(self) -> None:
        if self._standby:
            self._standby.terminate()
            self._standby.join(self._max_silence)
            self._standby.kill()

    def _run_child(self, name: str) -> None:
        end_with_parent()
        if name == "standby":
            # It outlasts the guard, so the terminal's Ctrl-C must not reach it.
            os.setsid()
        try:
            self._run_node(name, self._journal)
        except (UserError, OSError) as error:
            print(f"error: {explain(error)}", file=sys.stderr)
            sys.exit(EXIT_USER_ERROR)

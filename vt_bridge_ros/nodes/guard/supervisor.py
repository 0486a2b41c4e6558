"""The guard's parent, which replaces a guard that dies or stalls, and a standby that ends.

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
from vt_bridge_ros.system.guard_lock import guarding
from vt_bridge_ros.system.processes import STOP_SIGNALS, end_with_parent
from vt_bridge_ros.system.progress import complain
from vt_bridge_ros.wire.cdr import typestore

POLL_S = 0.02
# A guard at rest has no force to take off. It may stall this long, as it can while the drivers and the backbone load.
RESTING_SILENCE_S = 3.0
# A successor takes a fraction of a second to its first tick.
SUCCESSOR_START_S = 5.0
STANDBY_RESTART_S = 1.0
# More losses than this within the window are no accident.
MOST_LOSSES = 5
WINDOW_S = 60.0


class Supervisor:
    def __init__(self, profile: Profile, run_node: Callable[[str, Journal], None]) -> None:
        self._run_node = run_node
        self._needs_standby = profile.controller_kind == ControllerKind.ADMITTANCE
        self._standby: BaseProcess | None = None
        self._next_standby = 0.0
        self._silence = profile.limits.guard_silence
        self._journal = Journal(len(space_of(profile).columns))
        self._stopping = False

    def run(self) -> None:
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: setattr(self, "_stopping", True))
        typestore()
        # Over shared memory, a subscriber that dies or freezes with its lock held blocks each publisher for 1 s.
        os.environ.setdefault("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")
        losses: list[float] = []
        with guarding(), leases.discovery(leases.GUARD), ExitStack() as stack:
            stack.callback(self._end_standby)
            loss = ""
            while loss := self._keep_one(loss):
                losses = [*(each for each in losses if time.monotonic() - each < WINDOW_S), time.monotonic()]
                if len(losses) > MOST_LOSSES:
                    raise UserError(f"the guard {loss} again; stop the robot yourself, then check this computer's load")

    def _keep_one(self, last_loss: str) -> str:
        """Run a guard to its end, and say how it was lost, if it was."""
        self._journal.await_guard()
        guard, began = self._fork("guard"), time.monotonic()
        if last_loss:
            complain(f"The guard {last_loss}. Another takes its place, and takes the force off.")
        while guard.exitcode is None:
            self._keep_standby()
            if stall := self._stall(time.monotonic() - began if last_loss else 0):
                guard.kill()
                guard.join()
                return stall
            if self._stopping and guard.pid:
                os.kill(guard.pid, signal.SIGINT)
            guard.join(POLL_S)
        if guard.exitcode == EXIT_USER_ERROR and self._journal.recall() is None:
            # The first guard has refused to start, and given the reason itself.
            raise SystemExit(EXIT_USER_ERROR)
        return f"ended with status {guard.exitcode}" if guard.exitcode else ""

    def _stall(self, successor_age: float) -> str:
        """How the guard has stalled, if it has."""
        if (silence := self._journal.silence) is None:
            return "hung at its start" if successor_age > max(SUCCESSOR_START_S, self._silence) else ""
        if silence <= self._silence:
            return ""
        memory = self._journal.recall()
        if silence > RESTING_SILENCE_S or (memory and memory.contact):
            return f"stalled for more than limits.guard_silence ({self._silence:g} s)"
        return ""

    def _keep_standby(self) -> None:
        runs = self._standby and self._standby.exitcode is None
        if self._needs_standby and not runs and time.monotonic() > self._next_standby:
            self._standby, self._next_standby = self._fork("standby"), time.monotonic() + STANDBY_RESTART_S

    def _fork(self, name: str) -> BaseProcess:
        child = multiprocessing.get_context("fork").Process(target=self._become, args=[name])
        child.start()
        return child

    def _end_standby(self) -> None:
        if self._standby:
            self._standby.terminate()
            self._standby.join(self._silence)
            self._standby.kill()

    def _become(self, name: str) -> None:
        end_with_parent()
        if name == "standby":
            # It outlasts the guard, so the terminal's Ctrl-C must not reach it.
            os.setsid()
        try:
            self._run_node(name, self._journal)
        except (UserError, OSError) as error:
            print(f"error: {explain(error)}", file=sys.stderr)
            sys.exit(EXIT_USER_ERROR)

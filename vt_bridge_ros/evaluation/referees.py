"""Who sets up a trial and judges it: the simulator, or a person at the keyboard."""

import select
import sys
from typing import Protocol

from vt_bridge_ros.core.commands import SCENE_SETTLING, TELEOP, USER_STOP, State, TrialState
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.data.labels import Labels, Outcome, verdict
from vt_bridge_ros.evaluation.live import go_home
from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.client import Client
from vt_bridge_ros.system.progress import say


class Referee(Protocol):
    def set_up(self, method: str, seed: int) -> Labels:
        """Bring arm and scene to the start of a trial."""

    def watch(self) -> None:
        """Return when the trial is over."""

    def judge(self) -> dict[str, str]:
        """The labels that close the bag, once the arm is at rest."""


class SimReferee:
    def __init__(self, client: Client) -> None:
        client.require(["sim"])
        client.wait(lambda: client.trial)
        self._client = client
        self._own_trip = False

    def set_up(self, method: str, seed: int) -> Labels:
        client = self._client
        if self._own_trip:
            client.command(services.RESET)
        go_home(client)
        before = self._trial.start
        client.call(services.RESET_SCENE, seed=seed, scripted=method == TELEOP)
        client.wait(lambda: self._trial.start != before and client.now > self._trial.start + SCENE_SETTLING)
        return Labels.of_trial(self._trial, "", client.profile.robot, method)

    def watch(self) -> None:
        client = self._client

        def finished() -> object:
            return self._trial.operator_done if client.status.method == TELEOP else self._trial.strict

        client.wait(lambda: finished() or client.status.state != State.FOLLOWING or client.now > self._deadline)

    def judge(self) -> dict[str, str]:
        reason = self._client.status.reason
        if reason == USER_STOP:
            raise UserError("the arm was stopped by the user; run `vt-bridge arm reset`, then this command again")
        self._own_trip = bool(reason)
        return verdict(self._trial, self._deadline, reason)

    @property
    def _trial(self) -> TrialState:
        assert self._client.trial
        return self._client.trial

    @property
    def _deadline(self) -> int:
        return self._client.status.start + nanoseconds(self._client.profile.time_limit)


class OperatorReferee:
    """Every motion waits for Enter, and a trip waits for `vt-bridge arm reset`."""

    def __init__(self, client: Client, task: str, instruction: str) -> None:
        if not instruction:
            raise UserError("the backbone needs an instruction; give --instruction")
        self._client = client
        self._labels = Labels(task=task, instruction=instruction)

    def set_up(self, method: str, seed: int) -> Labels:
        self._ask("Clear the way. Enter sends the arm home.")
        while self._client.status.state == State.STOPPED:
            self._ask(
                f"The arm is stopped ({self._client.status.reason}). Run `vt-bridge arm reset`, then press Enter."
            )
        go_home(self._client)
        self._ask(f"Place the object. Enter starts a trial of {method}.")
        return self._labels.model_copy(update={"method": method})

    def watch(self) -> None:
        say("Enter ends the trial.")
        self._client.wait(lambda: self._client.status.state != State.FOLLOWING or _typed() is not None)

    def judge(self) -> dict[str, str]:
        choices = [Outcome.LOOSE, Outcome.FAILED]
        if reason := self._client.status.reason:
            say(f"The guard tripped: {reason}")
        else:
            choices.insert(0, Outcome.STRICT)
        while True:
            answer = self._ask(f"Outcome: {', '.join(choices)}? A first letter is enough.").lower()
            if chosen := [choice for choice in choices if answer and choice.startswith(answer)]:
                return {"outcome": chosen[0].value}

    def _ask(self, prompt: str) -> str:
        # A key pressed before the question must not start a motion.
        while _typed() is not None:
            pass
        say(prompt)
        while (line := _typed()) is None:
            self._client.spin()
        return line


def _typed() -> str | None:
    if not select.select([sys.stdin], [], [], 0)[0]:
        return None
    if not (line := sys.stdin.readline()):
        raise UserError("the input ended; trials that a person judges need a terminal")
    return line.strip()

"""Who sets up a trial and judges it: the simulator, or a person at the keyboard."""

from typing import Protocol

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import SCENE_SETTLING, TELEOP, USER_STOP, State, TrialState
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.data.labels import Labels, Outcome, verdict
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.evaluation.trials.console import Console
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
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
        client.wait(lambda: client.now)
        # A mock's sensor starts with an offset. Its tool is free at home, and after every retreat.
        client.status.require_idle()
        client.command(services.TARE, free=True)

    def set_up(self, method: str, seed: int) -> Labels:
        client = self._client
        if self._own_trip:
            live.reset(client)
        live.go_home(client)
        before = self._trial.start
        client.call(services.RESET_SCENE, seed=seed, script="task" if method == TELEOP else "")
        client.wait(lambda: self._trial.start != before and client.now > self._trial.start + SCENE_SETTLING)
        client.command(services.TARE, free=True)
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
        if reason:
            say(f"The guard tripped: {reason}")
        return verdict(self._trial, self._deadline, reason)

    @property
    def _trial(self) -> TrialState:
        assert self._client.trial
        return self._client.trial

    @property
    def _deadline(self) -> int:
        return self._client.status.start + nanoseconds(self._client.profile.time_limit)


class OperatorReferee:
    """Every motion waits for a key. The referee is not told which method runs."""

    def __init__(self, client: Client, console: Console, task: str, instruction: str) -> None:
        self._client, self._console = client, console
        self._labels = Labels(task=task, instruction=instruction)

    def set_up(self, method: str, seed: int) -> Labels:
        client, console = self._client, self._console
        while True:
            try:
                if client.status.state == State.STOPPED:
                    console.ask(f"The arm is stopped ({client.status.reason}). r resets it.", "r")
                    live.reset(client)
                console.ask("Clear the way. Space sends the arm home.", " ")
                live.go_home(client)
                break
            except UserError as error:
                if console.closed or not client.runs("guard"):
                    raise
                console.say(f"{error}")
        console.ask("Place the object. Space tares, and starts the trial.", " ")
        return self._labels.model_copy(update={"method": method})

    def watch(self) -> None:
        self._console.say("Any key ends the trial.")
        self._client.wait(lambda: self._client.status.state != State.FOLLOWING or self._console.key())

    def judge(self) -> dict[str, str]:
        choices = {"s": Outcome.STRICT, "l": Outcome.LOOSE, "f": Outcome.FAILED, "v": Outcome.VOID}
        if reason := self._client.status.reason:
            self._console.say(f"The guard tripped, which is a failure: {reason}")
            del choices["s"], choices["l"]
        menu = ", ".join(f"{key} {outcome}" for key, outcome in choices.items())
        key = self._console.ask(f"Outcome? {menu}. A void trial is reported, and run again.", choices)
        return {"outcome": choices[key].value}

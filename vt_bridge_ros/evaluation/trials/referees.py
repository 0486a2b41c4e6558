"""Who sets up a trial and judges it: the simulator, or a person at the keyboard."""

from typing import Protocol

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import SCENE_SETTLING_NS, TELEOP, USER_STOP, State, TrialState
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.data.labels import Labels, Outcome, trial_outcome_labels
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.evaluation.trials.console import Console
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.progress import print_line


class Referee(Protocol):
    """Sets up, watches and judges each trial."""

    def set_up(self, method: str, seed: int) -> Labels:
        """Bring arm and scene to the start of a trial, and return the labels that its bag starts with."""

    def watch(self) -> None:
        """Return when the trial is over."""

    def judge(self) -> dict[str, str]:
        """Return the labels that hold the verdict. It is called once the arm is at rest."""


class SimReferee:
    """Runs simulated trials unattended. The simulator places the object, and judges by its true state."""

    def __init__(self, client: Client) -> None:
        client.require(["sim"])
        client.wait(lambda: client.trial)
        self._client = client
        # Only a trip in one of its own trials is reset without the user.
        self._last_trial_tripped = False
        client.wait(lambda: client.now)
        # A mock's sensor starts with an offset. Its tool is free at home, and after every retreat.
        client.status.require_idle()
        client.command(services.TARE, free=True)

    def set_up(self, method: str, seed: int) -> Labels:
        client = self._client
        if self._last_trial_tripped:
            live.reset(client)
        live.go_home(client)
        previous_start = self._trial.start
        client.call(services.RESET_SCENE, seed=seed, script="task" if method == TELEOP else "")
        client.wait(lambda: self._trial.start != previous_start and client.now > self._trial.start + SCENE_SETTLING_NS)
        client.command(services.TARE, free=True)
        return Labels.of_trial(self._trial, "", client.profile.robot, method)

    def watch(self) -> None:
        client = self._client

        def finished() -> object:
            # A demonstration goes on after its success, until the scripted operator has finished.
            return self._trial.operator_done if client.status.method == TELEOP else self._trial.strict

        client.wait(lambda: finished() or client.status.state != State.FOLLOWING or client.now > self._deadline_ns)

    def judge(self) -> dict[str, str]:
        reason = self._client.status.reason
        if reason == USER_STOP:
            raise UserError("the arm was stopped by the user; run `vt-bridge arm reset`, then this command again")
        self._last_trial_tripped = bool(reason)
        if reason:
            print_line(f"The guard tripped: {reason}")
        return trial_outcome_labels(self._trial, self._deadline_ns, reason)

    @property
    def _trial(self) -> TrialState:
        assert self._client.trial
        return self._client.trial

    @property
    def _deadline_ns(self) -> int:
        return self._client.status.start + nanoseconds(self._client.profile.time_limit)


class OperatorReferee:
    """A person places the object and judges, without being told which method runs. Every motion waits for a key."""

    def __init__(self, client: Client, console: Console, task: str, instruction: str) -> None:
        self._client = client
        self._console = console
        self._labels = Labels(task=task, instruction=instruction)

    def set_up(self, method: str, seed: int) -> Labels:
        client = self._client
        console = self._console
        while True:
            try:
                if client.status.state == State.STOPPED:
                    console.ask(f"The arm is stopped ({client.status.reason}). r resets it.", "r")
                    live.reset(client)
                console.ask("Clear the way. Space sends the arm home.", " ")
                live.go_home(client)
                break
            except UserError as error:
                if not console.can_retry():
                    raise
                console.say(str(error))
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

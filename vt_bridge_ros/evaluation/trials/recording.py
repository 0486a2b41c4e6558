"""Recording episode after episode from the keyboard."""

from pathlib import Path

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import State
from vt_bridge_ros.data import labels
from vt_bridge_ros.data.bags import folders
from vt_bridge_ros.data.labels import Labels, Outcome
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.evaluation.trials.console import Console
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.wire.health import FAILURE

OUTCOMES = {"s": Outcome.STRICT, "l": Outcome.LOOSE, "f": Outcome.FAILED}
MENU = "Space: record.  h: home.  t: tare.  r: reset.  q: quit."
BAG_MENU = "s, l, f: strict, loose, failed.  d: discard.  k: keep after all."


class Recording:
    """A bag is saved when its episode ends, so no key and no crash can lose it. Later keys only label or move it."""

    def __init__(self, client: Client, console: Console, folder: Path, template: Labels) -> None:
        self._client, self._console = client, console
        self._folder, self._template = folder, template
        self._bag: Path | None = None

    def run(self) -> None:
        while True:
            last = f"\n{self._bag.name}:  {BAG_MENU}" if self._bag else ""
            key = self._console.ask(MENU + last, " htrq" + ("slfdk" if self._bag else ""))
            if key == "q":
                return
            try:
                self._act(key)
            except UserError as error:
                if self._console.closed or not self._client.runs("guard"):
                    raise
                self._console.say(f"error: {error}")

    def _act(self, key: str) -> None:
        client, say = self._client, self._console.say
        if key == " ":
            self._record()
        elif key == "h":
            say("Going home. Any key stops.")
            live.start_motion(client, services.HOME)
            self._until_key(State.HOMING)
        elif key == "t":
            client.command(services.TARE)
            say("Tared.")
        elif key == "r":
            live.reset(client)
            say("The arm may move again.")
        elif self._bag and key in OUTCOMES:
            labels.mark(self._bag, OUTCOMES[key])
            say(f"Marked {self._bag} as {OUTCOMES[key]}.")
        elif self._bag:
            self._bag = (folders.discard if key == "d" else folders.keep)(self._bag)
            say(f"{'Discarded to' if key == 'd' else 'Kept as'} {self._bag}.")

    def _record(self) -> None:
        live.begin_episode(self._client, folders.next_bag(self._folder), self._template)
        try:
            self._console.say("Recording. Any key stops.")
            self._until_key(State.FOLLOWING)
        except BaseException:
            live.abandon_episode(self._client, lambda bag: None)
            raise
        self._bag = live.close_bag(self._client, {})
        self._console.say(f"Saved {self._bag}.")

    def _until_key(self, state: State) -> None:
        client = self._client
        try:
            client.wait(lambda: client.status.state != state or self._console.key() or self._in_vain(state))
        finally:
            live.come_to_rest(client)
        if client.status.reason:
            self._console.say(f"The guard tripped: {client.status.reason}. r resets it.")

    def _in_vain(self, state: State) -> bool:
        """The recorder has stopped by itself, as on a full disk."""
        return state == State.FOLLOWING and bool(self._client.health["recorder"].facts.get(FAILURE))

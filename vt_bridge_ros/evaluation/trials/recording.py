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

OUTCOME_KEYS = {"s": Outcome.STRICT, "l": Outcome.LOOSE, "f": Outcome.FAILED}
MENU = "Space: record.  h: home.  t: tare.  r: reset.  q: quit."
MENU_KEYS = " htrq"
# For the bag that was recorded last.
BAG_MENU = "s, l, f: strict, loose, failed.  d: discard.  k: keep after all."
BAG_MENU_KEYS = "slfdk"


class Recording:
    """The menu loop of `vt-bridge episode record`.

    A bag is saved when its episode ends, so no key and no crash can lose it. Later keys only label or move it.
    """

    def __init__(self, client: Client, console: Console, folder: Path, template: Labels) -> None:
        self._client = client
        self._console = console
        self._folder = folder
        # The labels that every bag starts with.
        self._template = template
        self._last_bag: Path | None = None

    def run(self) -> None:
        """Act on keys until the operator quits."""
        while True:
            if self._last_bag:
                key = self._console.ask(f"{MENU}\n{self._last_bag.name}:  {BAG_MENU}", MENU_KEYS + BAG_MENU_KEYS)
            else:
                key = self._console.ask(MENU, MENU_KEYS)
            if key == "q":
                return
            try:
                self._handle_key(key)
            except UserError as error:
                if not self._console.can_retry():
                    raise
                self._console.say(f"error: {error}")

    def _handle_key(self, key: str) -> None:
        client = self._client
        say = self._console.say
        if key == " ":
            self._record()
        elif key == "h":
            say("Going home. Any key stops.")
            live.start_motion(client, services.HOME)
            self._move_until_key(State.HOMING)
        elif key == "t":
            client.command(services.TARE)
            say("Tared.")
        elif key == "r":
            live.reset(client)
            say("The arm may move again.")
        elif self._last_bag and key in OUTCOME_KEYS:
            labels.mark(self._last_bag, OUTCOME_KEYS[key])
            say(f"Marked {self._last_bag} as {OUTCOME_KEYS[key]}.")
        elif self._last_bag and key == "d":
            self._last_bag = folders.discard(self._last_bag)
            say(f"Discarded to {self._last_bag}.")
        elif self._last_bag and key == "k":
            self._last_bag = folders.keep(self._last_bag)
            say(f"Kept as {self._last_bag}.")

    def _record(self) -> None:
        live.begin_episode(self._client, folders.next_bag(self._folder), self._template)
        try:
            self._console.say("Recording. Any key stops.")
            self._move_until_key(State.FOLLOWING)
        except BaseException:
            live.abandon_episode(self._client, set_aside=None)
            raise
        self._last_bag = live.close_bag(self._client, {})
        self._console.say(f"Saved {self._last_bag}.")

    def _move_until_key(self, state: State) -> None:
        """Let the motion run until a key is pressed or the guard leaves `state`, then bring the arm to rest."""
        client = self._client
        try:
            client.wait(lambda: client.status.state != state or self._console.key() or self._recorder_failed(state))
        finally:
            live.come_to_rest(client)
        if client.status.reason:
            self._console.say(f"The guard tripped: {client.status.reason}. r resets it.")

    def _recorder_failed(self, state: State) -> bool:
        """Return whether the recorder has stopped by itself during an episode, as it does on a full disk."""
        return state == State.FOLLOWING and bool(self._client.health["recorder"].facts.get(FAILURE))

"""One episode on a live graph: the recorder starts before the arm may move, and stops after it is at rest."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from vt_bridge_ros.core.commands import BACKBONE, TELEOP, State
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.data.bags import discard
from vt_bridge_ros.data.labels import INTERRUPTED, Labels
from vt_bridge_ros.nodes import services
from vt_bridge_ros.nodes.client import Client
from vt_bridge_ros.system.processes import uninterrupted


def require_method(client: Client, method: str) -> None:
    client.require(["guard", "recorder", *([] if method == TELEOP else ["adapter", "backbone"])])
    if method == TELEOP:
        return
    adapter, backbone = client.health["adapter"].facts, client.health["backbone"].facts
    if method not in (methods := adapter["methods"].split()):
        raise UserError(
            f"the adapter has no method {method!r}; choose from {', '.join(methods)}, or give `up` a --corrector"
        )
    if method != BACKBONE and adapter["backbone"] != backbone["checkpoint"]:
        raise UserError("the corrector was trained for another backbone; run `residuals` and `train` on this one")


def begin_episode(client: Client, path: Path, labels: Labels) -> None:
    require_method(client, labels.method)
    client.wait(lambda: client.now)
    client.status.require_idle()
    profile, episode = client.profile, uuid4().hex
    labels = labels.model_copy(update={"episode": episode, "robot": profile.robot, "simulated": bool(profile.sim)})
    client.call(services.START_RECORDING, path=str(path.absolute()), labels=json.dumps(labels.as_strings()))
    try:
        client.command(services.FOLLOW, episode=episode, method=labels.method, instruction=labels.instruction)
    except (UserError, KeyboardInterrupt):
        abandon_episode(client)
        raise


def come_to_rest(client: Client) -> None:
    client.command(services.HOLD)
    client.wait(lambda: client.status.at_rest)


def close_bag(client: Client, labels: Mapping[str, str]) -> Path:
    return Path(client.call(services.STOP_RECORDING, labels=json.dumps({"trip": client.status.reason, **labels})))


def abandon_episode(client: Client) -> None:
    """Stop the arm and set the bag aside, as far as the graph still answers."""
    with uninterrupted():
        with suppress(UserError):
            come_to_rest(client)
        with suppress(UserError, OSError):
            discard(close_bag(client, INTERRUPTED))


def go_home(client: Client) -> None:
    try:
        client.command(services.HOME)
        client.wait(lambda: client.status.at_rest)
    except KeyboardInterrupt:
        with uninterrupted():
            client.call(services.HOLD)
        raise
    if client.status.state == State.STOPPED:
        raise UserError(f"the arm stopped on its way home ({client.status.reason}); run `vt-bridge arm reset`")

"""One episode on a live graph: the recorder starts before the arm may move, and stops after it is at rest."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from vt_bridge_ros.core.config.profile import ControllerKind
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import BACKBONE, REPLAY, TELEOP, FollowRequest, State
from vt_bridge_ros.correctors.methods import suits
from vt_bridge_ros.data.bags.folders import discard
from vt_bridge_ros.data.labels import INTERRUPTED, Labels, describe_loss, read_labels
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.processes import uninterrupted
from vt_bridge_ros.system.progress import say
from vt_bridge_ros.wire.health import FAILURE, GRIP_REQUESTS

RECOVERY_S = 45.0
GRIP_S = 20.0


def methods(client: Client) -> list[str]:
    """The policies that the running graph can execute."""
    client.require(["guard", "adapter", "backbone"])
    return f"{client.health['backbone'].facts['method']} {client.health['adapter'].facts['corrector']}".split()


def require_method(client: Client, method: str) -> None:
    by_leader = method == TELEOP and client.profile.teleop and not (client.trial and client.trial.scripted)
    client.require([*robot_nodes(client), "recorder", *(["teleop"] if by_leader else [])])
    if method == TELEOP:
        return
    if method not in (choices := methods(client)):
        raise UserError(
            f"the graph has no method {method!r}; choose from {', '.join(choices)}, "
            "or start it with another backbone or corrector"
        )
    adapter, backbone = client.health["adapter"].facts, client.health["backbone"].facts
    if method in adapter["corrector"].split() and not suits(adapter["backbone"], backbone["checkpoint"]):
        raise UserError("the corrector was trained for another backbone; run `residuals` and `train` on this one")


def begin_episode(client: Client, path: Path, labels: Labels) -> None:
    require_method(client, labels.method)
    if labels.shadow and labels.method in (TELEOP, REPLAY, BACKBONE):
        raise UserError(f"{labels.method} has no corrections to withhold; give --shadow a corrector's --method")
    client.wait(lambda: client.now)
    client.status.require_idle()
    profile, episode = client.profile, uuid4().hex
    labels = labels.model_copy(update={"episode": episode, "robot": profile.robot, "simulated": bool(profile.sim)})
    client.call(services.START_RECORDING, path=str(path.absolute()), labels=json.dumps(labels.as_strings()))
    try:
        client.command(services.FOLLOW, **{field: getattr(labels, field) for field in FollowRequest._fields})
    except UserError:
        abandon_episode(client)
        raise
    except KeyboardInterrupt:
        # The arm may have begun to move, so the bag stays, marked as interrupted.
        abandon_episode(client, lambda bag: None)
        raise


def come_to_rest(client: Client) -> None:
    client.command(services.HOLD)
    client.wait(lambda: client.status.at_rest)


def close_bag(client: Client, labels: Mapping[str, str]) -> Path:
    bag = Path(client.call(services.STOP_RECORDING, labels=json.dumps({"trip": client.status.reason, **labels})))
    if lost := read_labels(bag).lost:
        say(f"Messages were lost: {describe_loss(lost)}. `vt-bridge inspect {bag}` shows whether that matters.")
    return bag


def abandon_episode(client: Client, set_aside: Callable[[Path], object] = discard) -> None:
    """Stop the arm and set the bag aside, as far as the graph still answers."""
    with uninterrupted():
        with suppress(UserError):
            come_to_rest(client)
        with suppress(UserError, OSError):
            set_aside(close_bag(client, INTERRUPTED))


def reset(client: Client) -> None:
    """Recover the robot if it has stopped itself, let the guard take off what force is left, and allow motion."""
    client.require(robot_nodes(client), healthy=False)
    client.wait(lambda: client.now)
    if client.runs("driver") or (client.status.halted and client.profile.driver):
        client.call(services.RECOVER, timeout=RECOVERY_S)
        client.within(RECOVERY_S, lambda: not client.status.halted)
    if client.runs("driver"):
        client.require(["driver"])
    client.wait(lambda: client.status.state != State.RELEASING)
    # The robot's streams come back one by one.
    with suppress(UserError):
        return client.command(services.RESET)
    client.require(["guard"])
    client.wait(lambda: client.status.state != State.RELEASING)
    return client.command(services.RESET)


def grip(client: Client, width: float) -> None:
    """With a real driver, wait for the gripper's result."""
    if "driver" not in robot_nodes(client) or client.profile.gripper.kind == "other":
        client.command(services.GRIP, width=width)
        return
    client.require(["driver"])
    before = client.health["driver"].facts[GRIP_REQUESTS]
    client.command(services.GRIP, width=width)
    if not client.within(GRIP_S, lambda: client.health["driver"].facts.get(GRIP_REQUESTS, before) != before):
        raise UserError("the driver node has not answered; check its log")
    if failure := client.health["driver"].facts[FAILURE]:
        raise UserError(failure)


def start_motion(client: Client, service: services.Service) -> None:
    client.require(robot_nodes(client))
    client.command(service)


def go_home(client: Client) -> None:
    try:
        start_motion(client, services.HOME)
        client.wait(lambda: client.status.at_rest)
    except KeyboardInterrupt:
        with uninterrupted():
            client.call(services.HOLD)
        raise
    if client.status.state == State.STOPPED:
        raise UserError(f"the arm stopped on its way home ({client.status.reason}); run `vt-bridge arm reset`")


def robot_nodes(client: Client) -> list[str]:
    profile = client.profile
    needed = {
        "driver": profile.driver and not profile.mocked,
        "guard": True,
        "standby": profile.controller_kind == ControllerKind.ADMITTANCE,
    }
    return [name for name, wanted in needed.items() if wanted]

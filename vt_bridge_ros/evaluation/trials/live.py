"""Operating a live graph through a `Client`: starting and ending episodes, homing, gripping and resetting.

In an episode the recorder starts before the arm may move, and stops after the arm is at rest.
"""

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
from vt_bridge_ros.data.labels import INTERRUPTED_LABELS, Labels, describe_loss, read_labels
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.processes import uninterrupted
from vt_bridge_ros.system.progress import print_line
from vt_bridge_ros.wire.health import FAILURE, GRIP_REQUESTS

# How long a robot may take to recover from its own stop.
RECOVERY_TIMEOUT_S = 45.0
GRIP_TIMEOUT_S = 20.0


def available_methods(client: Client) -> list[str]:
    """Return the methods that the running backbone and adapter offer."""
    client.require(["guard", "adapter", "backbone"])
    backbone_methods = client.health["backbone"].facts["method"].split()
    corrector_methods = client.health["adapter"].facts["corrector"].split()
    return backbone_methods + corrector_methods


def require_method(client: Client, method: str) -> None:
    """Raise a UserError unless the graph can run and record an episode with this method."""
    nodes = [*robot_nodes(client), "recorder"]
    scripted = client.trial and client.trial.scripted
    if method == TELEOP and client.profile.teleop and not scripted:
        nodes.append("teleop")
    client.require(nodes)
    if method == TELEOP:
        return
    choices = available_methods(client)
    if method not in choices:
        raise UserError(
            f"the graph has no method {method!r}; choose from {', '.join(choices)}, "
            "or start it with another backbone or corrector"
        )
    adapter = client.health["adapter"].facts
    backbone = client.health["backbone"].facts
    if method in adapter["corrector"].split() and not suits(adapter["backbone"], backbone["checkpoint"]):
        raise UserError("the corrector was trained for another backbone; run `residuals` and `train` on this one")


def begin_episode(client: Client, path: Path, labels: Labels) -> None:
    """Start recording into `path`, then have the guard follow `labels.method`. The arm may move from then on."""
    require_method(client, labels.method)
    if labels.shadow and labels.method in (TELEOP, REPLAY, BACKBONE):
        raise UserError(f"{labels.method} has no corrections to withhold; give --shadow a corrector's --method")
    client.wait(lambda: client.now)
    client.status.require_idle()
    profile = client.profile
    labels = labels.model_copy(update={"episode": uuid4().hex, "robot": profile.robot, "simulated": bool(profile.sim)})
    client.call(services.START_RECORDING, path=str(path.absolute()), labels=json.dumps(labels.as_strings()))
    try:
        client.command(services.FOLLOW, **{field: getattr(labels, field) for field in FollowRequest._fields})
    except UserError:
        abandon_episode(client)
        raise
    except KeyboardInterrupt:
        # The arm may have begun to move, so the bag stays, marked as interrupted.
        abandon_episode(client, set_aside=None)
        raise


def come_to_rest(client: Client) -> None:
    """End the current motion, and wait until the guard has taken the force off."""
    client.command(services.HOLD)
    client.wait(lambda: client.status.at_rest)


def close_bag(client: Client, labels: Mapping[str, str]) -> Path:
    """Stop the recording, add these labels and the reason of any trip to its bag, and return the bag."""
    final_labels = {"trip": client.status.reason, **labels}
    bag = Path(client.call(services.STOP_RECORDING, labels=json.dumps(final_labels)))
    if lost := read_labels(bag).lost:
        print_line(f"Messages were lost: {describe_loss(lost)}. `vt-bridge inspect {bag}` shows whether that matters.")
    return bag


def abandon_episode(client: Client, set_aside: Callable[[Path], object] | None = discard) -> None:
    """Stop the arm and close the bag as interrupted, as far as the graph still answers.

    `set_aside` then gets the bag, to move it. With None, the bag stays where it is.
    """
    with uninterrupted():
        with suppress(UserError):
            come_to_rest(client)
        with suppress(UserError, OSError):
            bag = close_bag(client, INTERRUPTED_LABELS)
            if set_aside:
                set_aside(bag)


def reset(client: Client) -> None:
    """Recover the robot if it has stopped itself, let the guard take off what force is left, and allow motion."""
    client.require(robot_nodes(client), healthy=False)
    client.wait(lambda: client.now)
    if client.node_is_running("driver") or (client.status.halted and client.profile.driver):
        client.call(services.RECOVER, timeout=RECOVERY_TIMEOUT_S)
        client.wait_until(RECOVERY_TIMEOUT_S, lambda: not client.status.halted)
    if client.node_is_running("driver"):
        client.require(["driver"])
    client.wait(lambda: client.status.state != State.RELEASING)
    # The robot's streams come back one by one, so the first attempt may be too early.
    with suppress(UserError):
        client.command(services.RESET)
        return
    client.require(["guard"])
    client.wait(lambda: client.status.state != State.RELEASING)
    client.command(services.RESET)


def grip(client: Client, width: float) -> None:
    """Command the gripper to a width in m. With a real driver, wait for the result, and raise if it failed."""
    if "driver" not in robot_nodes(client) or client.profile.gripper.kind == "other":
        client.command(services.GRIP, width=width)
        return
    client.require(["driver"])
    # The driver node counts the requests that it has finished.
    count_before = client.health["driver"].facts[GRIP_REQUESTS]
    client.command(services.GRIP, width=width)

    def finished() -> bool:
        return client.health["driver"].facts.get(GRIP_REQUESTS, count_before) != count_before

    if not client.wait_until(GRIP_TIMEOUT_S, finished):
        raise UserError("the driver node has not answered; check its log")
    if failure := client.health["driver"].facts[FAILURE]:
        raise UserError(failure)


def start_motion(client: Client, service: services.Service) -> None:
    """Call a service of the guard that moves the arm, once all the nodes that a motion needs are healthy."""
    client.require(robot_nodes(client))
    client.command(service)


def go_home(client: Client) -> None:
    """Move the arm home, and wait until it is there. Ctrl-C ends the motion."""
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
    """Return the names of the nodes that must run before this profile's arm may move."""
    profile = client.profile
    nodes = []
    if profile.driver and not profile.mocked:
        nodes.append("driver")
    nodes.append("guard")
    if profile.controller_kind == ControllerKind.ADMITTANCE:
        nodes.append("standby")
    return nodes

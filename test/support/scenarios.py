"""What must hold of a running mock robot, whether `up` or `ros2 launch` started it."""

import json
import os
from contextlib import contextmanager

import psutil
from support.commands import alive, read_until, run, started, succeed

from vt_bridge_ros.core.guard import GUARD_LOST
from vt_bridge_ros.core.messages import REPLAY, FollowRequest, State
from vt_bridge_ros.data.labels import read_labels
from vt_bridge_ros.evaluation.trials import live
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.sim.cell import PRESS_SCRIPT
from vt_bridge_ros.sim.rig import record_demonstration
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.topics import TRUTH


@contextmanager
def up(*options, environment=None):
    """The process and its nodes. The test's own commands go to this simulation, whatever others run."""
    with started("up", *options, environment=environment) as child:
        os.environ[DOMAIN_VARIABLE] = read_until(child, "Ready").partition("domain ")[2].partition(",")[0]
        yield child, {process.cmdline()[5]: process for process in psutil.Process(child.pid).children()}


def pressing_bag(name, folder):
    record_demonstration(load_profile(name), 0, folder / "press", PRESS_SCRIPT)
    return folder / "press"


def pass_the_doctor(name):
    succeed("arm", "tare", "--free", "--profile", name)
    result = run("doctor", "--profile", name)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "the wrench has the right sign and axes" in result.stdout


def replay_until_pressed(client, bag):
    """Return the simulator's truths, which go on coming."""
    truths = []
    client.loop.subscribe(TRUTH, lambda raw: truths.append(messages.read_truth(raw)))
    live.require_method(client, REPLAY)
    client.command(services.TARE, free=True)
    client.call(services.START_RECORDING, path=str(bag), labels=json.dumps({"method": REPLAY}))
    client.command(services.FOLLOW, **FollowRequest(bag.name, REPLAY)._asdict())
    assert client.wait_until(60, lambda: (truths and truths[-1].force > 35) or client.status.reason), truths[-1]
    assert client.status.reason == ""
    return truths


def survive_a_killed_guard(client, folder):
    truths = replay_until_pressed(client, folder / "killed")
    psutil.Process(int(client.health["guard"].facts["pid"])).kill()
    assert client.wait_until(
        120, lambda: client.status.reason and client.status.state == State.STOPPED and truths[-1].force < 1
    )
    assert client.status.reason == GUARD_LOST
    live.close_bag(client, {})
    live.reset(client)
    live.go_home(client)


def end_unloaded(client, folder, interrupt):
    """`interrupt` is the user's Ctrl-C."""
    truths = replay_until_pressed(client, folder / "interrupted")
    client.require(["sim"])
    last = [psutil.Process(int(client.health[node].facts["pid"])) for node in ("sim", "recorder")]
    interrupt()
    assert client.wait_until(60, lambda: not alive(last))
    assert truths[-1].force < 1
    assert read_labels(folder / "interrupted").outcome == "interrupted"

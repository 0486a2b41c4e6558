"""One node of a simulation without its isolation, or its user. Only for network namespaces that lead nowhere."""

import json
import sys
from importlib import import_module

import psutil

from vt_bridge_ros.core.messages import REPLAY, State
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.guard.supervisor import Supervisor
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.topics import TRUTH


def use(profile):
    with Client(profile.model_copy(update={"sim": None})) as client:
        forces = [0.0]
        client.loop.subscribe(TRUTH, lambda raw: forces.append(messages.read_truth(raw).force))
        client.require(["sim", "guard", "adapter", "backbone"])
        guard = psutil.Process(int(client.health["guard"].facts["pid"]))
        assert not [each.path for each in guard.memory_maps() if each.path.startswith("/dev/shm/fastrtps")]
        # The backbone looks at images that are a little older than its request.
        heard = len(forces)
        client.wait(lambda: len(forces) > heard + 200)
        client.command(services.FOLLOW, episode="remote", method=REPLAY)
        client.wait(lambda: forces[-1] > 35 or client.status.reason)
        print("pressing", flush=True)
        client.wait(lambda: client.status.state == State.STOPPED)
        print(json.dumps([client.status.reason, max(forces), forces[-1]]), flush=True)


def run(role, *extra):
    getattr(import_module(f"vt_bridge_ros.nodes.{role}"), f"{role.capitalize()}Node")(profile, [], *extra).run()


if __name__ == "__main__":
    role, profile = sys.argv[1], load_profile(sys.argv[2])
    if role == "user":
        use(profile)
    elif role == "guard":
        Supervisor(profile, run).run()
    else:
        run(role, *([sys.argv[3]] if role == "backbone" else []))

"""A second computer, as a network namespace."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import isolated

# Print the nodes in sight, two seconds after the unprotected one appears. The others wait to be seen.
NODE = """
import sys, time
from vt_bridge_ros.nodes.loop import Loop
node, deadline = Loop(sys.argv[1]).node, time.monotonic() + 90
print("started", flush=True)
while time.monotonic() < deadline and not (sys.argv[1] == "robot" and "unprotected" in node.get_node_names()):
    time.sleep(0.1)
time.sleep(2)
print(*sorted(node.get_node_names()))
"""


@pytest.fixture
def computers():
    lab, robot = (f"vt-bridge-{os.getpid()}-{name}" for name in ("lab", "robot"))

    def ip(command):
        subprocess.run(["ip", *command.split()], check=True, timeout=30)

    with ExitStack() as stack:
        for name in (lab, robot):
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("network namespaces need iproute2 and root")
            stack.callback(ip, f"netns delete {name}")
        ip(f"link add wire netns {lab} type veth peer name wire netns {robot}")
        for number, name in enumerate((lab, robot), 1):
            for command in (f"address add 192.0.2.{number}/24 dev wire", "link set lo up", "link set wire up"):
                ip(f"-n {name} {command}")
        yield lab, robot


def test_a_robot_on_the_same_domain_that_names_us_as_its_peer_sees_no_simulation(computers):
    (lab, robot), protected = computers, isolated(os.environ, 220)
    plain = {name: value for name, value in protected.items() if name != "FASTRTPS_DEFAULT_PROFILES_FILE"}
    nodes = [(lab, "simulation", protected), (lab, "unprotected", plain)]
    with ExitStack() as stack:
        for computer, name, environment in [*nodes, (robot, "robot", plain | {"ROS_STATIC_PEERS": "192.0.2.1"})]:
            command = ["ip", "netns", "exec", computer, sys.executable, "-P", "-c", NODE, name]
            child = stack.enter_context(processes.running(command, environment, capture=True))
            assert stack.enter_context(child.stdout).readline() == "started\n"
        assert child.stdout.readline().split() == ["robot", "unprotected"]

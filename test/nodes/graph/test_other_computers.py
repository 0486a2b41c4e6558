"""The graph on two computers, each of which is a network namespace."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from support.commands import read_until
from support.scenarios import pressing_bag

from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import isolated

# The node named "robot" prints the nodes that it sees, two seconds after "unprotected" appears. The others only wait.
NODE = """
import sys, time
from vt_bridge_ros.nodes.runtime.loop import Loop
node, deadline = Loop(sys.argv[1]).node, time.monotonic() + 90
print("started", flush=True)
while time.monotonic() < deadline and not (sys.argv[1] == "robot" and "unprotected" in node.get_node_names()):
    time.sleep(0.1)
time.sleep(2)
print(*sorted(node.get_node_names()))
"""


def python_on(computer, *arguments):
    """Return the command that runs Python in a network namespace."""
    return ["ip", "netns", "exec", computer, sys.executable, "-P", *arguments]


@pytest.fixture
def computers():
    """Yield the names of two network namespaces that are joined by one link, `wire`, and lead nowhere else."""
    lab, robot = (f"vt-bridge-{os.getpid()}-{name}" for name in ("lab", "robot"))

    def ip(command):
        return subprocess.run(["ip", *command.split()], check=True, timeout=30, stdout=subprocess.PIPE).stdout

    with ExitStack() as stack:
        for name in (lab, robot):
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], capture_output=True).returncode:
                pytest.skip("network namespaces need iproute2 and root")
            stack.callback(ip, f"netns delete {name}")
        ip(f"link add wire netns {lab} type veth peer name wire netns {robot}")
        for number, name in enumerate((lab, robot), 1):
            for command in (f"address add 192.0.2.{number}/24 dev wire", "link set lo up", "link set wire up"):
                ip(f"-n {name} {command}")
        # The kernel takes up to a second to call a link running, and Fast DDS looks for such links only once.
        while not all(b"state UP" in ip(f"-n {name} link show wire") for name in (lab, robot)):
            time.sleep(0.05)
        yield lab, robot


def test_a_robot_on_the_same_domain_that_names_us_as_its_peer_sees_no_simulation(computers):
    lab, robot = computers
    protected = isolated(os.environ, 220)
    plain = {name: value for name, value in protected.items() if name != "FASTRTPS_DEFAULT_PROFILES_FILE"}
    nodes = [
        (lab, "simulation", protected),
        (lab, "unprotected", plain),
        (robot, "robot", plain | {"ROS_STATIC_PEERS": "192.0.2.1"}),
    ]
    with ExitStack() as stack:
        for computer, name, environment in nodes:
            command = python_on(computer, "-c", NODE, name)
            child = stack.enter_context(processes.running(command, environment, capture=True))
            assert stack.enter_context(child.stdout).readline() == "started\n"
        assert child.stdout.readline().split() == ["robot", "unprotected"]


@pytest.mark.slow
def test_a_backbone_on_another_computer_drives_the_arm_and_a_cut_link_stops_it(computers, tmp_path):
    gpu, robot = computers
    path = tmp_path / "profile.yaml"
    path.write_text("extends: fr3_demo\ntime_limit: 600\nsim: {patience: 3}\n")
    bag = pressing_bag(str(path), tmp_path)
    # As two real computers: discovery on the subnet, which here is one wire between the two namespaces.
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("FASTRTPS", "VT_BRIDGE"))}
    environment |= {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET", "PYTHONPATH": os.pathsep.join(sys.path)}
    computer_of_role = {"sim": robot, "guard": robot, "adapter": robot, "backbone": gpu, "user": robot}
    with ExitStack() as stack:
        for role, computer in computer_of_role.items():
            command = python_on(computer, "-m", "support.two_computers", role, path, bag)
            child = stack.enter_context(processes.running(command, environment, capture=role == "user"))
        read_until(child, "pressing")
        subprocess.run(["ip", "-n", gpu, "link", "set", "wire", "down"], check=True, timeout=30)
        reason, peak_force_n, last_force_n = json.loads(read_until(child, "["))
        child.stdout.close()
    assert "no chunk for 2.0 s" in reason
    assert 35 < peak_force_n < 50
    assert last_force_n < 1

"""sim.launch.py, wherever ROS 2's launch packages are installed."""

import os
import re
import sys

import psutil
import pytest
from support.commands import alive, read_until, succeed

from vt_bridge_ros.system import processes
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE

pytest.importorskip("ros2launch", reason="ros2 launch is not on PyPI; it comes with a ROS 2 installation")

ROS2 = [sys.executable, "-P", "-c", "import sys, ros2cli.cli; sys.exit(ros2cli.cli.main())"]


def test_ros2_launch_runs_a_trial_and_ends_cleanly(demo, tmp_path):
    checkpoints = [f"{name}:={demo[0] / name}" for name in ("backbone", "corrector")]
    command = [*ROS2, "launch", "--noninteractive", "vt_bridge", "sim.launch.py", "profile:=fr3_demo", *checkpoints]
    with processes.running(command, os.environ | {"PYTHONUNBUFFERED": "1"}, capture=True) as launch, launch.stdout:
        domain = re.search(r"domain (\d+)", read_until(launch, "DDS domain"))[1]
        assert domain != os.environ["ROS_DOMAIN_ID"]
        options = ("--profile", "fr3_demo", "--method", "vt-bridge", "--trials", 1, "--out", tmp_path)
        succeed("evaluate", *options, env=os.environ | {DOMAIN_VARIABLE: domain})
        nodes = psutil.Process(launch.pid).children()
        processes.stop(launch)
        output = launch.stdout.read()
    assert (len(nodes), alive(nodes), output.count("process has finished cleanly")) == (5, [], 5)
    assert (tmp_path / "vt-bridge_0000" / "metadata.yaml").exists()

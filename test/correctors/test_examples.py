"""The examples of correctors and of the Python API, copied as a user would."""

import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import here
from support.lookup import Lookup

import vt_bridge_ros
from vt_bridge_ros import load_corrector, roll_out

ROOT = Path(__file__).parents[2]


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(ROOT / "examples", tmp_path / "my examples")


def python(folder, *arguments):
    return subprocess.check_output([sys.executable, *map(str, arguments)], cwd=folder, text=True, timeout=300)


@pytest.mark.parametrize("name", ["admittance_corrector.py", "trained_corrector.py"])
def test_each_template_presses_the_pump(name, examples, folder, demonstrations, episodes, profile):
    here("train", folder, "--method", examples / name, "--out", examples / "checkpoint")
    corrector = load_corrector(examples / "checkpoint", profile)
    rollout = roll_out(profile, demonstrations[8].seed, Lookup(episodes[8], profile), corrector)
    assert (rollout.strict, rollout.trip) == (True, "")


def test_a_loop_of_ones_own_reaches_the_wanted_force_without_ros_or_a_simulator(examples):
    with (examples / "own_loop.py").open("a") as file:
        file.write("print(*{'rclpy', 'mujoco', 'torch'} & set(sys.modules))\n")
    assert python(examples, "own_loop.py", "admittance_corrector.py").strip() == "The tool presses with 48.0 N."


def test_the_comparison_runs_a_stored_backbone_and_reads_its_bag(examples, monkeypatch, capsys):
    backbone = ROOT / "test" / "released" / "files" / "backbone"
    monkeypatch.setattr(sys, "argv", ["", str(backbone), str(examples / "admittance_corrector.py"), "1"])
    runpy.run_path(str(examples / "compare_in_simulation.py"))
    output = capsys.readouterr().out
    assert re.fullmatch(r"the backbone alone: 0 of 1 .*\nadmittance: . of 1 .*\nThe recorded episode has .*\n", output)


def test_each_public_name_exists_and_has_a_place_on_the_reference_page():
    page = (ROOT / "docs" / "api.md").read_text()
    for name in vt_bridge_ros.__all__:
        assert getattr(vt_bridge_ros, name).__doc__, name
        assert f"`{name}" in page, name

"""The doctor's judgement of the drivers' versions and of the computer."""

import pytest

from vt_bridge_ros.checks.doctor.computer import CpuLoad, CpuLoadMeter, check_load, check_receive_buffer
from vt_bridge_ros.checks.doctor.drivers import check_version, parameter_mismatch
from vt_bridge_ros.checks.doctor.findings import Level
from vt_bridge_ros.system.versions import installed_version


@pytest.mark.parametrize(
    ("version", "level"),
    [("3.2.9", Level.FAIL), ("3.3.0", Level.OK), ("3.10.0", Level.OK), ("4.0.0", Level.WARN), ("", Level.WARN)],
)
def test_a_drivers_version_is_compared_by_number(version, level):
    assert check_version("franka_hardware", version).level == level


def test_the_version_is_that_of_the_workspace_which_was_sourced_last(tmp_path, monkeypatch):
    for prefix, version in (("overlay", "3.4.0"), ("underlay", "2.0.0")):
        folder = tmp_path / prefix / "share" / "franka_hardware"
        folder.mkdir(parents=True)
        (folder / "package.xml").write_text(f"<package><version> {version} </version></package>")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/overlay:{tmp_path}/underlay")
    assert installed_version("franka_hardware") == "3.4.0"
    assert installed_version("other") == ""


def test_a_controller_with_other_gains_is_named():
    assert parameter_mismatch({"task.k": 900.0}, {"task.k": 900.1}) == ""
    assert "filter.q = 0.5, not 0.0" in parameter_mismatch({"filter.q": 0.0}, {"filter.q": 0.5})


@pytest.mark.parametrize(
    ("load", "rate_hz", "level", "words"),
    [
        (CpuLoad(2, 1.0, 0), 500, Level.OK, "1.4 of its 2 cores"),
        (CpuLoad(2, 1.3, 0), 1000, Level.WARN, "lower state_rate"),
        (CpuLoad(4, 1.3, 0), 1000, Level.OK, "of its 4 cores"),
        (CpuLoad(8, 0.5, 0.05), 500, Level.WARN, "pauses this virtual machine"),
    ],
)
def test_a_computer_that_is_too_small_is_named_before_an_episode(load, rate_hz, level, words):
    finding = check_load(load, rate_hz)
    assert finding.level == level
    assert words in finding.text


def test_the_load_lies_within_the_cores():
    load = CpuLoadMeter().read()
    assert 0 <= load.busy_cores <= load.cores


def test_linuxs_default_receive_buffer_gets_its_remedy():
    assert "sysctl -w net.core.rmem_max=8388608" in check_receive_buffer(212992).text
    assert check_receive_buffer(2**23).level == Level.OK

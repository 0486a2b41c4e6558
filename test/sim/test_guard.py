"""The guard's control step against the physics. Forces here are the true ones, not the sensor's."""

import numpy as np
import pytest
from support.profiles import changed

from vt_bridge_ros.core.commands import TELEOP, Command, State
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.sim.rig import Rig


@pytest.fixture
def rig(profile):
    with Rig(changed(profile, sim={"image_rate": 0.001}, time_limit=6), seed=3) as rig:
        rig.wait(0.3)
        yield rig


def force(rig):
    return np.linalg.norm(rig.simulator.world.wrench[:3])


def drive(rig, depth, until, episode="trial", gripper=0.0):
    """Command a point that far below the pump's top, or above it."""
    pose = np.array([*rig.simulator.task.top - [0, 0, depth], 1, 0, 0, 0])
    peak = 0
    for _ in range(2000):
        if until():
            return peak
        wanted = pose.copy()
        wanted[2] = max(pose[2], rig.simulator.world.pose[2] - 0.1)
        rig.tick(lambda wanted=wanted: Command(rig.now.ros, episode, wanted, gripper))
        peak = max(peak, force(rig))
    raise AssertionError(rig.guard.status)


def press(rig, newtons):
    rig.guard.follow("trial", "policy", "", rig.now)
    drive(rig, -0.02, lambda: rig.now.ros > rig.guard.status.start + 1.5e9)
    return drive(rig, 0.15, lambda: force(rig) > newtons or rig.guard.status.reason)


def test_nothing_is_sent_before_the_user_starts(rig):
    rig.tick(lambda: Command(rig.now.ros, "", rig.simulator.world.pose + 0.01, 0.08))
    assert (rig.guard.step(rig.now), rig.guard.gripper) == (None, None)


def test_an_over_force_is_taken_off_and_stays_stopped_until_reset(rig):
    peak = max(press(rig, 100), drive(rig, 0.15, lambda: rig.guard.status.at_rest))
    assert 60 < peak < 70
    assert "above limits.force" in rig.guard.status.reason
    assert force(rig) < 1
    with pytest.raises(UserError, match="arm reset"):
        rig.guard.follow("next", "policy", "", rig.now)
    rig.guard.reset(rig.now)
    resting = rig.simulator.world.pose
    rig.wait(0.5)
    assert rig.guard.status.state == State.IDLE
    assert rig.simulator.world.pose == pytest.approx(resting, abs=1e-3)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("wrench_silent", "wrench.*silent"),
        ("wrench_nan", "NaN"),
        ("wrench_zero", "zero"),
        ("pose_silent", "pose.*silent"),
    ],
)
def test_a_sensor_fault_under_load_ends_unloaded(rig, fault, message):
    press(rig, 30)
    rig.simulator.drivers.inject(fault)
    began = rig.now.ros
    assert drive(rig, 0.15, lambda: force(rig) < 1) < 42
    assert rig.now.ros - began < 0.7e9
    rig.wait(1)
    assert rig.guard.status.state == State.STOPPED
    with pytest.raises(UserError, match=message):
        rig.guard.reset(rig.now)


def test_a_source_that_falls_silent_trips_and_the_gripper_stays(rig):
    press(rig, 30)
    rig.wait(1.5)
    assert "adapter's command has been silent" in rig.guard.status.reason
    assert force(rig) < 1
    assert rig.guard.gripper == 0.0


@pytest.mark.parametrize(
    ("offset", "gripper", "message"), [(np.nan, 0, "NaN"), (0.3, 0, "from the tool"), (0, np.inf, "gripper")]
)
def test_a_senseless_command_trips_and_moves_nothing(rig, offset, gripper, message):
    before = rig.simulator.world.pose
    rig.guard.follow("trial", TELEOP, "", rig.now)
    rig.tick(lambda: Command(rig.now.ros, "", before + np.array([offset, 0, 0, 0, 0, 0, 0]), gripper))
    rig.wait(0.6)
    assert message in rig.guard.status.reason
    assert rig.simulator.world.pose == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("episode", ["", "another"])
def test_only_the_episodes_own_source_is_obeyed(rig, episode):
    before = rig.simulator.world.pose
    rig.guard.follow("trial", "policy", "", rig.now)
    drive(rig, 0, lambda: rig.guard.status.reason, episode)
    assert "sent no command" in rig.guard.status.reason
    assert rig.simulator.world.pose == pytest.approx(before, abs=1e-4)


def test_the_guard_itself_ends_a_policy_at_the_time_limit(rig):
    press(rig, 20)
    drive(rig, 0.03, lambda: rig.guard.status.at_rest)
    assert (rig.guard.status.state, rig.guard.status.reason) == (State.IDLE, "")
    assert 6e9 < rig.now.ros - rig.guard.status.start < 7e9
    assert force(rig) < 1


def test_no_motion_starts_with_a_load_on_the_tool(rig):
    world, top = rig.simulator.world, rig.simulator.task.top
    for height in np.linspace(0.27, top[2] - 0.02, 500):
        world.controller.target = np.array([*top[:2], height, 1, 0, 0, 0])
        rig.tick()
    rig.wait(1)
    with pytest.raises(UserError, match="N at rest"):
        rig.guard.follow("trial", "policy", "", rig.now)


def test_home_rises_before_it_moves_across(rig, profile):
    press(rig, 20)
    rig.guard.hold()
    rig.wait(1.2)
    rig.guard.home(rig.now)
    path = []
    while not rig.guard.status.at_rest:
        rig.tick()
        path.append(rig.simulator.world.pose[:3])
    path = np.array(path)
    assert np.ptp(path[path[:, 2] < 0.24, :2], axis=0).max() < 0.005
    assert path[-1] == pytest.approx(profile.home.position, abs=0.003)

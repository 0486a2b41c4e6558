"""What the guard refuses before and during a motion, and what it must let pass."""

import numpy as np
import pytest
from support.driving import SEED, for_seconds, peak, run, settled
from support.profiles import changed, lab_profile

from vt_bridge_ros.checks.drill.sweep import SCENES, profile_with_task, undisturbed_episode
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.system import sign_check
from vt_bridge_ros.system.profiles import load_profile, with_simulation


def test_an_admittance_arm_with_an_unchecked_sign_does_not_move(ur_profile):
    with settled(changed(ur_profile, wrench={"sign": "by_robot"}, sim={"image_rate": 0.001})) as rig:
        for start in (rig.guard.home, rig.guard.guide, lambda now: rig.guard.follow(FollowRequest("e", TELEOP), now)):
            with pytest.raises(UserError, match=r"sign is unchecked.*vt-bridge doctor"):
                start(rig.now)


def test_the_doctors_push_holds_for_those_settings_of_that_robot_only(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    robot = load_profile(lab_profile(tmp_path, "ur5e"))
    sign_check.record(changed(robot, sim={"drivers": "real"}), passed=True)
    assert not sign_check.is_checked(robot)
    sign_check.record(robot, passed=True)
    assert sign_check.is_checked(changed(robot, time_limit=5))
    assert not sign_check.is_checked(changed(robot, wrench={"sign": "by_robot"}))
    sign_check.record(robot, passed=False)
    assert not sign_check.is_checked(robot)


@pytest.mark.parametrize("rate", [125, 50])
def test_a_slow_sensor_behind_a_fast_broadcaster_is_no_fault(ur_profile, rate):
    *_, (rig, _) = undisturbed_episode(with_simulation(ur_profile, task="switch", wrench_rate=rate), SEED)
    assert rig.guard.status.reason == ""
    assert rig.simulator.trial.operator_done


def test_a_cartesian_target_stops_short_of_a_straight_elbow(ur_profile):
    profile = changed(profile_with_task(ur_profile, SCENES["edge_of_reach"]), sim={"image_rate": 0.001})
    with Rig(profile, SEED) as rig:
        rig.begin(FollowRequest("far", TELEOP))
        world = rig.simulator.world
        corner = np.array([0.7, 0.25, 0.6, 1, 0, 0, 0])
        elbow_angles = []
        joint_speeds = []

        def command_the_corner():
            elbow_angles.append(world.angles[2])
            joint_speeds.append(np.abs(world.speeds).max())
            return Command(rig.now.ros, "", corner, None)

        run(rig, for_seconds(rig, 4), command_the_corner)
        assert rig.guard.status.reason == ""
        assert 0.2 < min(elbow_angles) < 0.5
        assert max(joint_speeds) < profile.limits.joint_speed


@pytest.mark.parametrize("robot", ["profile", "joint_profile"])
def test_a_turning_tool_stops_short_of_a_joints_limit(robot, request):
    *_, (rig, _) = undisturbed_episode(profile_with_task(request.getfixturevalue(robot), SCENES["joint_limit"]), SEED)
    world = rig.simulator.world
    assert 0.02 < (world.ranges[:, 1] - world.angles).min() < 0.2


def test_a_reduced_episode_also_rises_at_half_speed(profile):
    with settled(changed(profile, sim={"image_rate": 0.001})) as rig:
        rig.guard.follow(FollowRequest("slow", TELEOP, reduced=True), rig.now)
        above = rig.simulator.world.pose + 0.14 * np.eye(7)[2]
        assert peak(run(rig, for_seconds(rig, 1), lambda: Command(rig.now.ros, "", above, None)), "speed") < 0.15


def test_one_bad_sample_trips_although_a_good_one_follows_before_the_next_tick(profile):
    with settled(changed(profile, sim={"image_rate": 0.001})) as rig:
        rig.guard.follow(FollowRequest("e", TELEOP), rig.now)
        reading = rig.guard.inputs.sensors.wrench.last
        rig.guard.on_wrench(rig.now.ros + 1, reading + 70 * np.eye(6)[2], rig.now)
        rig.guard.on_wrench(rig.now.ros + 2, reading, rig.now)
        assert "is above limits.force" in rig.guard.status.reason


def test_a_tool_that_is_pushed_out_of_the_workspace_trips(profile):
    with settled(changed(profile, limits={"workspace_max": (0.7, 0.25, 0.28)}, sim={"image_rate": 0.001})) as rig:
        rig.guard.follow(FollowRequest("e", TELEOP), rig.now)
        above = np.append(rig.simulator.world.pose[:2], [0.28, 1, 0, 0, 0])

        def source():
            return Command(rig.now.ros, "", above, None)

        run(rig, for_seconds(rig, 0.8), source)
        rig.simulator.world.push([0, 0, 25])
        run(rig, lambda: rig.guard.status.reason, source, longest=1)
        assert "outside the workspace" in rig.guard.status.reason


def test_a_blocked_way_home_trips(profile):
    with settled(changed(profile, sim={"image_rate": 0.001})) as rig:
        rig.guard.home(rig.now)
        rig.simulator.world.push([18, 0, 0])
        run(rig, lambda: rig.guard.status.reason, longest=2)
        assert "the way home is blocked" in rig.guard.status.reason

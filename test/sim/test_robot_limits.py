"""What the mocks share with the real robots: their own stop, a link that breaks, and a sensor that errs."""

import numpy as np
import pytest
from support.driving import for_seconds, force, peak, press, run, settled
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.guard.inputs import Inputs
from vt_bridge_ros.core.units import Now


def test_a_robot_stops_itself_at_its_own_threshold(each_robot):
    with settled(each_robot) as rig:
        robot = rig.simulator.robot
        world = rig.simulator.world
        world.push([0, 0, 0.7 * each_robot.limits.stop_force()])
        rig.wait(0.05)
        assert not robot.stopped
        world.push([0, 0, 1.2 * each_robot.limits.stop_force()])
        rig.wait(0.3)
        assert robot.stopped
        assert rig.guard.status.halted


def test_a_lost_link_trips_the_guard_and_no_reset_mends_it(each_robot):
    with settled(each_robot) as rig:
        press(rig, 15)
        rig.simulator.robot.inject("link_lost")
        run(rig, for_seconds(rig, 0.15), rig.operator)
        assert "link" in rig.guard.status.reason
        with pytest.raises(UserError, match="start the launch file again"):
            rig.simulator.robot.recover()


def test_a_recovery_in_contact_does_not_press_again(each_robot):
    with settled(each_robot) as rig:
        press(rig)
        rig.simulator.robot.inject("robot_stop")
        run(rig, for_seconds(rig, 0.8), rig.operator)
        assert force(rig) > 30
        rig.simulator.robot.recover()
        truths = run(rig, for_seconds(rig, 2))
        forces = np.array([truth.force for truth in truths])
        assert (forces - np.minimum.accumulate(forces)).max() < 6
        assert peak(truths, "speed") < 0.25


def test_a_urs_sensor_reads_no_more_than_its_range(ur_profile):
    with settled(changed(ur_profile, sim={"image_rate": 0.001})) as rig:
        rig.simulator.world.push([0, 0, 75])
        rig.wait(0.2)
        assert 44 < np.linalg.norm(rig.guard.inputs.wrench(rig.guard.status.bias)[:3]) < 56


def test_a_robot_that_was_never_heard_is_not_taken_for_one_that_stopped(profile):
    problem = Inputs(profile).problem(Now(10**9, 10**9))
    assert "nothing has come from the robot" in problem
    assert "reflex" not in problem

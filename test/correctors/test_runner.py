"""A corrector in a user's own loop. The arm here is wherever its last target was."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.profiles import changed

from vt_bridge_ros import Corrector, Runner, UserError
from vt_bridge_ros.core.robot.spaces import space_of

PERIOD_S = 0.004
NO_WRENCH = np.zeros(6)


class Listening(Corrector):
    def refine(self, sample):
        self.load = sample.load


def run(runner, profile, duration, load=lambda time: NO_WRENCH, plan=None, start=0.0):
    """Return the targets. Without a `plan`, a function of the configuration, each chunk stands still."""
    place, targets = space_of(profile).inverse_kinematics(profile.home.pose), []
    for time in np.arange(0, duration, PERIOD_S):
        targets.append(runner.step(start + time, place, load(time)))
        place = targets[-1].configuration
        if runner.needs_chunk:
            runner.add_chunk(plan(place) if plan else np.tile(place, (50, 1)))
    return targets


@pytest.mark.parametrize(
    ("wrench", "reported"),
    [
        ({"axes": "tool", "sign": "by_robot"}, [-1, 2, 10, 0, 0, 0]),
        ({"axes": "tool", "sign": "on_robot"}, [1, -2, -10, 0, 0, 0]),
        ({"axes": "base", "sign": "on_robot"}, [1, 2, 10, 0, 0, 0]),
    ],
)
def test_the_corrector_feels_the_same_tared_force_however_the_robot_reports_it(profile, wrench, reported):
    profile = changed(profile, wrench=wrench)
    corrector, bias = Listening(profile), np.array([3, -2, 1, 0.1, 0, 0])
    run(Runner(profile, corrector), profile, 0.6, lambda time: bias + np.multiply(reported, time > 0.4), start=-7)
    assert_allclose(corrector.load, [1, 2, 10, 0, 0, 0], atol=1e-9)


def test_in_joint_space_it_feels_tared_torques_and_knows_their_force(joint_profile):
    corrector, space = Listening(joint_profile), space_of(joint_profile)
    per_newton = space.jacobian(space.inverse_kinematics(joint_profile.home.pose))[2]
    run(Runner(joint_profile, corrector), joint_profile, 0.6, lambda time: 0.1 - 10 * per_newton * (time > 0.4))
    assert_allclose(corrector.load, 10 * per_newton, atol=1e-6)
    with pytest.raises(UserError, match=r"force of 100 N is above limits\.force"):
        run(Runner(joint_profile, None), joint_profile, 0.6, lambda time: -100 * per_newton * (time > 0.4))


def test_chunks_that_disagree_are_joined_without_a_jump_and_the_gripper_waits_for_the_plan(profile):
    shifts = iter([0, 0.01, -0.01, -0.01, -0.01])

    def plan(pose):
        rows = np.tile([*pose, 0.03], (50, 1))
        rows[:, 0] += 0.0002 * np.arange(1, 51)
        rows[:, 1] = next(shifts)
        return rows

    targets = run(Runner(profile, None), profile, 4.6, plan=plan)
    positions = np.array([target.configuration[:3] for target in targets])
    assert (np.ptp(positions[:50], axis=0).max(), np.ptp(positions[:, 1])) == (0, pytest.approx(0.02, abs=0.002))
    assert np.linalg.norm(np.diff(positions, axis=0), axis=1).max() / PERIOD_S < 0.02
    assert list(dict.fromkeys(target.gripper for target in targets)) == [None, 0.03]


def test_a_sudden_offset_is_held_to_the_speed_limit(profile):
    class Sudden(Corrector):
        def refine(self, sample):
            return [0.03, 0, 0, 0, 0, 0]

    targets = run(Runner(profile, Sudden(profile)), profile, 1)
    xs = [target.configuration[0] for target in targets]
    assert (np.ptp(xs), np.diff(xs).max() / PERIOD_S) == pytest.approx((0.03, profile.limits.speed))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"load": lambda time: np.eye(6)[2] * 20}, "reads 20.0 N at rest"),
        ({"load": lambda time: np.eye(6)[2] * 90 * (time > 0.4)}, "above limits.force"),
        ({"load": lambda time: np.full(6, np.nan if time > 0.4 else 0)}, "6 finite numbers"),
        ({"load": lambda time: np.zeros(3)}, "6 finite numbers"),
        ({"plan": lambda pose: np.tile(pose + np.eye(7)[0], (50, 1))}, "from the tool"),
        ({"plan": lambda pose: np.full((50, 7), np.nan)}, "NaN"),
    ],
)
def test_a_fault_ends_the_episode_until_a_reset(profile, arguments, message):
    runner = Runner(profile, None)
    with pytest.raises(UserError, match=message):
        run(runner, profile, 1, **arguments)
    with pytest.raises(UserError, match="call `reset`"):
        runner.step(2, profile.home.pose, NO_WRENCH)
    runner.reset()
    assert_allclose(run(runner, profile, 0.5)[-1].configuration, profile.home.pose)


@pytest.mark.parametrize("period", [0.1, 4e6])
def test_a_loop_may_pause_but_not_be_always_slow_or_count_in_nanoseconds(profile, period):
    runner = Runner(profile, None)
    for time in np.cumsum([PERIOD_S, PERIOD_S, 0.03] * 20):
        runner.step(time, profile.home.pose, NO_WRENCH)
    with pytest.raises(UserError, match="50 Hz or more, with the time in seconds"):
        [runner.step(time + tick * period, profile.home.pose, NO_WRENCH) for tick in range(11)]


def test_wrong_calls_say_what_to_do(profile):
    runner = Runner(profile, None)
    with pytest.raises(UserError, match="only while `needs_chunk`"):
        runner.add_chunk(np.tile(profile.home.pose, (50, 1)))
    with pytest.raises(UserError, match=r"shape \(10, 7\); give policy.horizon \(50\) rows"):
        run(runner, profile, 1, plan=lambda pose: np.tile(pose, (10, 1)))
    with pytest.raises(UserError, match="does not go back"):
        runner.step(0.1, profile.home.pose, NO_WRENCH)
    with pytest.raises(UserError, match="is no corrector"):
        Runner(profile, Listening)
    with pytest.raises(UserError, match=r"missing\.py not found"):
        Runner(profile, "missing.py")
    with pytest.raises(UserError, match="x y z qx qy qz qw"):
        Runner(profile, None).step(0, profile.home.position, NO_WRENCH)

import numpy as np

from vt_bridge_ros.core.robot.gripper import Goal, Goals


def sent(widths, measured):
    goals = Goals()
    found = []
    for width in widths:
        goals.want(width)
        found += filter(None, [goals.next(measured)])
        goals.finish()
    return found


def test_a_noisy_stream_of_widths_is_one_goal():
    widths = np.random.default_rng(0).uniform(0.077, 0.08, 1000)
    assert sent(widths, measured=0.0) == [Goal(widths[0], False)]


def test_closing_on_an_object_is_one_grasp():
    assert sent([0.002, 0.0, 0.006], measured=0.03) == [Goal(0.0, True)]


def test_asking_for_the_present_width_does_not_loosen_a_grasp():
    assert sent([0.031], measured=0.03) == []


def test_only_the_newest_width_waits_for_a_busy_gripper():
    goals = Goals()
    for width in (0.02, 0.04, 0.06):
        goals.want(width)
    assert [goals.next(0.0), goals.next(0.06)] == [Goal(0.06, False), None]

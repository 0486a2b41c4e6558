"""Which of the commanded widths become gripper goals."""

import numpy as np

from vt_bridge_ros.core.robot.gripper import Goal, GoalFilter


def sent_goals(widths, measured):
    """Return the goals for a gripper that finishes each one at once, and whose measured width does not change."""
    goals = GoalFilter()
    sent = []
    for width in widths:
        goals.command_width(width)
        if goal := goals.next_goal(measured):
            sent.append(goal)
        goals.finish()
    return sent


def test_a_noisy_stream_of_widths_is_one_goal():
    widths = np.random.default_rng(0).uniform(0.077, 0.08, 1000)
    assert sent_goals(widths, measured=0.0) == [Goal(widths[0], grasp=False)]


def test_closing_on_an_object_is_one_grasp():
    assert sent_goals([0.002, 0.0, 0.006], measured=0.03) == [Goal(0.0, grasp=True)]


def test_asking_for_the_present_width_does_not_loosen_a_grasp():
    assert sent_goals([0.031], measured=0.03) == []


def test_only_the_newest_width_waits_for_a_busy_gripper():
    goals = GoalFilter()
    for width in (0.02, 0.04, 0.06):
        goals.command_width(width)
    assert goals.next_goal(0.0) == Goal(0.06, grasp=False)
    assert goals.next_goal(0.06) is None

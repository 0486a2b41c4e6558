"""The doctor's judgement of the push test, of clocks, and of the force limits."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.profiles import changed

from vt_bridge_ros.checks.doctor.graph import check_forces
from vt_bridge_ros.checks.doctor.push import diagnose
from vt_bridge_ros.checks.doctor.streams import StreamRecord, clock_problem
from vt_bridge_ros.wire.topics import RobotTopics

TOOL = Rotation.from_euler("xz", [180, 90], degrees=True)
# Up, away from the base, and to the left.
PUSHED = np.eye(3)[[2, 0, 1]]
POSE = np.append([0.5, 0, 0.3], TOOL.as_quat())


@pytest.mark.parametrize(
    ("axes", "measured", "remedy"),
    [
        ("tool", Rotation.from_euler("x", 25, degrees=True).apply(PUSHED), ""),
        ("tool", -PUSHED, "set wrench.sign to on_robot"),
        ("tool", TOOL.apply(PUSHED), "set wrench.axes to base"),
        ("tool", -TOOL.apply(PUSHED), "set wrench.axes to base and set wrench.sign to on_robot"),
        ("base", TOOL.inv().apply(PUSHED), "set wrench.axes to tool"),
        (
            "tool",
            Rotation.from_euler("z", 90, degrees=True).apply(PUSHED),
            "push again with care, then check the robot's TCP setting",
        ),
    ],
)
def test_three_pushes_tell_a_wrong_sign_from_wrong_axes(profile, axes, measured, remedy):
    problem = diagnose(PUSHED, measured, POSE, changed(profile, wrench={"axes": axes}))
    assert problem.partition("; ")[2] == remedy


@pytest.mark.parametrize(
    ("stream", "age_s", "problem"),
    [
        ("wrench", 0.002, ""),
        ("wrench", -0.2, "its stamps are +0.200 s off"),
        ("image", 0.04, ""),
        ("image", 0.09, "images arrive 0.090 s after their stamps"),
        ("image", 3.0, "its stamps are -3.000 s off"),
    ],
)
def test_a_clock_offset_shows_through_the_doctors_own_delays(profile, stream, age_s, problem):
    topics = RobotTopics(profile)
    delays_s = np.append(np.zeros(20), np.linspace(0, 0.3, 80))
    topic = topics.wrench if stream == "wrench" else topics.cameras["wrist"]
    record = StreamRecord(ages_ns=list(1e9 * (age_s + delays_s)))
    assert clock_problem(topic, record, profile).partition(";")[0] == problem


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({}, "ok    limits       demonstrations peak at 50 N"),
        ({"limits": {"force": 48, "lead_force": 52}}, "above limits.force (48 N)"),
        ({"controller": {"stiffness": 400}}, "times controller.error_clip (40 N)"),
        ({"limits": {"lead_force": 85}}, "reaches limits.robot_stop_force"),
    ],
)
def test_the_order_of_the_force_limits(profile, change, words):
    assert words in str(next(check_forces(changed(profile, **change), 50.0)))

"""A guard's successor, whose targets the controller ignores at first, and whose inputs come late or drop out."""

import numpy as np
import pytest
from support.driving import for_seconds, force, peak, press, run, settled
from support.profiles import changed

from vt_bridge_ros.core.guard import GUARD_LOST
from vt_bridge_ros.core.guard.stopping import FORCE_MAY_REMAIN
from vt_bridge_ros.core.messages import State
from vt_bridge_ros.nodes.guard.journal import Journal

# Simulated seconds for which CRISP still counts the lost guard's publisher.
LEASE_S = 1.5


@pytest.fixture
def rig(each_robot):
    with settled(each_robot) as rig:
        yield rig


def replace_guard(rig):
    """Start a successor from the journal, while the controller still counts the lost guard's publisher."""
    journal = Journal(len(rig.guard.space.columns))
    journal.write(rig.guard.memory)
    rig.start_guard(journal.read())
    rig.simulator.robot.target_publisher_count = 2


def outage(rig, fault="none", start=0.0, end=np.inf):
    """Replace the guard and run until the arm rests. `fault` lasts from `start` to `end` seconds after the loss."""
    robot = rig.simulator.robot
    lost_at = rig.now.steady
    replace_guard(rig)

    def inject_faults():
        elapsed = (rig.now.steady - lost_at) / 1e9
        robot.inject(fault if start <= elapsed < end else "none")
        robot.target_publisher_count = 2 if elapsed < LEASE_S else 1

    inject_faults()
    truths = run(rig, for_seconds(rig, LEASE_S), inject_faults)
    return truths + run(rig, lambda: rig.guard.status.at_rest and not rig.guard.is_active, inject_faults)


def assert_released(rig, truths):
    assert rig.guard.status.state == State.STOPPED
    assert rig.guard.status.reason in (GUARD_LOST, f"{GUARD_LOST}. {FORCE_MAY_REMAIN}")
    assert force(rig) < 3
    assert peak(truths, "speed") < 0.25
    assert peak(truths) < 50


@pytest.mark.parametrize(
    ("fault", "start", "end"),
    [
        ("none", 0, 0),
        ("wrench_silent", 0, 0.8),
        ("wrench_silent", 0, np.inf),
        ("wrench_silent", 0.3, 0.5),
        ("wrench_zero", 0.3, np.inf),
        ("pose_silent", 0.3, np.inf),
    ],
)
def test_the_force_comes_off_without_a_jump(rig, fault, start, end):
    press(rig)
    assert_released(rig, outage(rig, fault, start, end))


@pytest.mark.parametrize("afterwards", ["none", "wrench_silent"])
@pytest.mark.parametrize("silence", [(0.3, 0.5), (1.0, 1.8)], ids=["within the lease", "past its end"])
def test_a_successor_that_receives_nothing_for_a_while_causes_no_jump(rig, monkeypatch, silence, afterwards):
    press(rig)
    advance = rig.simulator.advance
    lost_at = rig.now.steady

    def advance_with_a_gap():
        published = advance()
        return [] if silence[0] < (rig.now.steady - lost_at) / 1e9 < silence[1] else published

    monkeypatch.setattr(rig.simulator, "advance", advance_with_a_gap)
    assert_released(rig, outage(rig, afterwards, silence[0]))


@pytest.mark.parametrize("newtons", [1, 10])
def test_a_light_press_is_not_left_on(rig, newtons):
    press(rig, newtons)
    assert_released(rig, outage(rig))


def test_a_load_that_drops_by_itself_is_not_taken_for_the_controllers_response(rig):
    press(rig)
    robot = rig.simulator.robot
    replace_guard(rig)
    truths = run(rig, for_seconds(rig, 0.3))
    bias = robot.bias
    robot.bias = bias + 8 * np.eye(6)[2]
    truths += run(rig, for_seconds(rig, 0.05))
    robot.bias = bias - 8 * np.eye(6)[2]
    truths += run(rig, for_seconds(rig, 0.05))
    robot.bias = bias
    truths += run(rig, for_seconds(rig, LEASE_S))
    robot.target_publisher_count = 1
    assert_released(rig, truths + run(rig, lambda: rig.guard.status.at_rest))


@pytest.mark.parametrize("stiffness", [400, 2500])
def test_soft_and_stiff_controllers_are_released_alike(profile, stiffness):
    changes = {"controller": {"stiffness": stiffness, "error_clip": 0.2}, "sim": {"image_rate": 0.001}}
    with settled(changed(profile, **changes)) as rig:
        press(rig, 25)
        assert_released(rig, outage(rig))


def test_a_successor_that_is_lost_in_turn_hands_on_the_last_target(rig):
    press(rig)
    rig.simulator.robot.inject("wrench_silent")
    replace_guard(rig)
    rig.wait(0.05)
    assert_released(rig, outage(rig, "wrench_silent"))


def test_an_arm_that_was_jogged_away_is_not_pulled_to_the_lost_guards_target(rig):
    press(rig)
    robot = rig.simulator.robot
    world = rig.simulator.world
    replace_guard(rig)
    robot.inject("robot_stop")
    joint_move = np.linalg.pinv(world.jacobian) @ [0, 0, 0.04, 0, 0, 0]
    for _ in range(50):
        robot.servo.reference += joint_move / 50
        rig.wait(0.01)
    rig.wait(0.3)
    height = world.tip[2]
    robot.target_publisher_count = 1
    robot.inject("wrench_zero")
    robot.recover()
    assert min(truth.position[2] for truth in run(rig, for_seconds(rig, 2))) > height - 0.01

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support.profiles import changed

from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.messages import GuardStatus, State
from vt_bridge_ros.core.policy.adapter import Adapter
from vt_bridge_ros.core.policy.chunk import Chunk, ChunkRequest
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import SECOND

START = 5 * SECOND
COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw", "gripper")


class Sideways(Corrector):
    method, window_length = "sideways", 4

    def __init__(self, offset=0.002):
        self.plans, self.indices, self.offset = 0, [], offset

    def begin_chunk(self, plan):
        self.plans += 1

    def correct(self, window, index):
        self.indices.append(index)
        return np.array([0, self.offset, 0, 0, 0, 0])


def begin(profile, corrector=None, **modes):
    """On the paper's schedule. test_schedule.py has the other, and the seams."""
    profile = changed(profile, policy={"schedule": "interleaved", "blend": 0})
    sensors = Sensors(profile, live=True)
    sensors.pose.append(1, profile.home.pose)
    sensors.wrench.append(1, np.ones(6))
    adapter = Adapter(profile, sensors, GuardStatus(State.FOLLOWING, episode="now", start=START, **modes), corrector)
    return adapter, adapter.step(START).request


def descent(profile, request):
    rows = np.tile([*profile.home.pose, 0.03], (50, 1))
    rows[:, 2] -= 0.001 * np.arange(1, 51)
    return Chunk.answering(request, profile, rows)


def test_row_k_plus_its_residual_is_reached_after_k_plus_one_steps(profile):
    corrector, step = Sideways(), profile.policy.step
    adapter, request = begin(profile, corrector)
    adapter.receive(descent(profile, request))
    offsets = [adapter.step(START + step + n * step // 2).command.target[:3] - profile.home.position for n in range(7)]
    assert_allclose(np.array(offsets)[:, 2], -0.0005 * np.arange(7), atol=1e-9)
    assert_allclose(np.array(offsets)[:, 1], [0, 0.001] + [0.002] * 5, atol=1e-9)


@pytest.mark.parametrize(("value", "shadow", "moved"), [(0.003, False, 0.003), (0.003, True, 0), (np.nan, False, 0)])
def test_a_fast_correction_applies_at_once_unless_it_is_withheld_or_not_finite(profile, value, shadow, moved):
    class Fast(Corrector):
        def refine(self, sample):
            samples.append(sample)
            return np.array([value, 0, 0, 0, 0, 0])

    samples, step = [], profile.policy.step
    adapter, request = begin(profile, Fast(profile), shadow=shadow)
    adapter.receive(descent(profile, request))
    command = [adapter.step(START + step + delay) for delay in (0, 2_000_000)][-1].command
    assert command.target[0] - profile.home.position[0] == pytest.approx(moved)
    assert ("not finite" in command.fault) == np.isnan(value)
    assert_allclose(samples[-1].load, [1, -1, -1, 1, -1, -1])


def test_the_chunk_is_encoded_once_and_its_last_row_is_corrected_while_the_next_is_awaited(profile):
    corrector, step = Sideways(), profile.policy.step
    adapter, request = begin(profile, corrector)
    adapter.receive(descent(profile, request))
    ticks = [adapter.step(START + n * step) for n in range(1, 56)]
    assert corrector.plans == 1
    assert corrector.indices == [*range(50)] + [49] * 5
    assert [tick.request.stamp for tick in ticks if tick.request] == [START + 51 * step]
    assert ticks[-1].command.gripper == 0.03


def test_a_step_that_begins_between_two_samples_leaves_the_motion_even(profile):
    adapter, request = begin(profile)
    adapter.receive(descent(profile, request))
    heights = [adapter.step(START + tick * 4_000_000).command.target[2] for tick in range(300)]
    assert_allclose(np.diff(heights)[10:], -0.001 * 30 * 0.004, rtol=1e-6)


def test_a_stall_skips_no_rows(profile):
    corrector = Sideways()
    adapter, request = begin(profile, corrector)
    adapter.receive(descent(profile, request))
    for steps in (1, 2, 20):
        adapter.step(START + steps * profile.policy.step)
    assert corrector.indices == [0, 1, 2]


@pytest.mark.parametrize("request_", [ChunkRequest(START, "earlier", ""), ChunkRequest(START - 1, "now", "")])
def test_a_foreign_or_old_chunk_is_never_executed(profile, request_):
    adapter, _ = begin(profile)
    adapter.receive(descent(profile, request_))
    for n in range(1, 30):
        assert_allclose(adapter.step(START + n * profile.policy.step).command.target, profile.home.pose)
    assert "no chunk for 2.0 s" in adapter.step(START + 3 * SECOND).command.fault


def test_columns_are_taken_by_name(profile):
    chunk = descent(profile, ChunkRequest(0, "", ""))
    backward = replace(chunk, names=COLUMNS[::-1], values=chunk.values.reshape(50, 8)[:, ::-1].ravel())
    assert_allclose(backward.rows(profile), chunk.rows(profile))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"values": np.full(400, np.nan)}, "NaN"),
        ({"values": np.zeros(400)}, "unit length"),
        ({"values": np.zeros(399)}, "length is 399"),
        ({"values": np.zeros(0)}, "length is 0"),
        ({"frame": "camera"}, "frame is 'camera'"),
        ({"step": 0.1}, "step is 0.1"),
        ({"step": float("nan")}, "step is nan"),
        ({"names": COLUMNS[:7]}, "columns"),
        ({"action_space": "joint"}, "action space"),
        ({"fault": "out of memory"}, "the backbone failed: out of memory"),
    ],
)
def test_a_bad_chunk_is_a_fault_and_moves_nothing(profile, change, message):
    adapter, request = begin(profile)
    adapter.receive(replace(descent(profile, request), **change))
    command = adapter.step(START + SECOND).command
    assert message in command.fault
    assert_allclose(command.target, profile.home.pose)


def test_a_correction_of_nan_is_a_fault(profile):
    adapter, request = begin(profile, Sideways(np.nan))
    adapter.receive(descent(profile, request))
    command = [adapter.step(START + SECOND + tick) for tick in range(2)][-1].command
    assert "not finite" in command.fault
    assert_allclose(command.target, profile.home.pose)


def test_a_late_answer_from_the_last_episode_is_dropped_but_a_rivals_chunk_is_a_fault(profile):
    adapter, request = begin(profile)
    adapter.receive(descent(profile, request))
    adapter.receive(descent(profile, ChunkRequest(START - 1, "earlier", "")))
    assert adapter.step(START + profile.policy.step).command.fault == ""
    adapter.receive(descent(profile, ChunkRequest(START + 1, "another", "")))
    assert "another episode" in adapter.step(START + 2 * profile.policy.step).command.fault


def test_in_shadow_a_correction_is_recorded_and_not_applied(profile):
    adapter, request = begin(profile, Sideways(), shadow=True)
    adapter.receive(descent(profile, request))
    ticks = [adapter.step(START + n * profile.policy.step) for n in range(1, 9)]
    assert {tick.correction.predicted[1] for tick in ticks} == {0.002}
    assert {tick.command.target[1] for tick in ticks} == {0}


def test_a_reduced_episode_plays_the_same_rows_at_half_speed(profile):
    adapter, request = begin(profile, reduced=True)
    adapter.receive(descent(profile, request))
    heights = [adapter.step(START + n * profile.policy.step).command.target[2] for n in range(2, 12)]
    assert_allclose(np.diff(heights), -0.0005, atol=1e-9)


def test_orientations_either_side_of_half_a_turn_are_joined_the_short_way(profile):
    adapter, request = begin(profile)
    rows = np.tile([*profile.home.pose, 0.0], (50, 1))
    rows[:, 3:7] = rotations.from_vector(np.outer(3.13 * (-1.0) ** np.arange(50), [1, 0, 0]))
    adapter.receive(Chunk.answering(request, profile, rows))
    targets = np.array([adapter.step(START + n * profile.policy.step // 4).command.target for n in range(40)])
    assert np.degrees(np.abs(poses.difference(targets, profile.home.pose)).max()) == pytest.approx(0.66, abs=0.01)

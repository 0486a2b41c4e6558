"""The asynchronous schedule and the blending of chunks, step by step, with an arm that is wherever its target was."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support.profiles import changed

from vt_bridge_ros.checks.doctor.graph import check_inference
from vt_bridge_ros.core.messages import GuardStatus, State
from vt_bridge_ros.core.policy.adapter import Adapter
from vt_bridge_ros.core.policy.chunk import Chunk
from vt_bridge_ros.core.policy.corrector import Corrector
from vt_bridge_ros.core.robot.sensors import Sensors
from vt_bridge_ros.core.units import SECOND

START = 5 * SECOND


class Run:
    """An adapter's episode of `steps` policy steps, with a backbone that only moves the tool up and down.

    `plan(request)` gives a chunk's heights above home, in m. `delays` has the number of steps that each answer takes,
    and its last entry holds for all further ones.
    """

    def __init__(self, profile, plan, delays, steps, corrector=None):
        sensors = Sensors(profile, live=True)
        sensors.pose.append(1, profile.home.pose)
        sensors.wrench.append(1, np.ones(6))
        adapter = Adapter(profile, sensors, GuardStatus(State.FOLLOWING, episode="now", start=START), corrector)
        self.requests = []
        self.drops = []
        self.corrections = []
        heights = []
        answer_step = None
        for step in range(steps):
            now = START + step * profile.policy.step
            tick = adapter.step(now)
            sensors.pose.append(now, tick.command.target)
            heights.append(tick.command.target[2] - profile.home.position[2])
            if tick.correction:
                self.corrections.append(tick.correction)
            if tick.request:
                answer_step = step + delays[min(len(self.requests), len(delays) - 1)]
                self.requests.append(tick.request)
            if step == answer_step:
                rows = np.tile([*profile.home.pose, 0.0], (profile.policy.horizon, 1))
                rows[:, 2] += plan(self.requests[-1])
                if drop_reason := adapter.receive(Chunk.answering(self.requests[-1], profile, rows)):
                    self.drops.append(drop_reason)
        self.heights = np.array(heights)
        self.idle = adapter.schedule.idle_steps
        self.fault = tick.command.fault


def ramp(horizon):
    """Return a plan that rises by 1 mm in each step of the episode."""
    return lambda request: 0.001 * (request.progress.done + np.arange(1, horizon + 1))


# Inference times in steps, for chunks of 50: anything within a third of a chunk, or steadily just under half.
ERRATIC = st.lists(st.integers(0, 16), min_size=1, max_size=6)
STEADY = st.lists(st.integers(20, 24), min_size=1, max_size=6)


@given(ERRATIC | STEADY)
def test_inference_within_a_third_of_a_chunk_or_steadily_within_half_leaves_no_step_idle(profile, delays):
    run = Run(profile, ramp(50), delays, 160)
    assert (run.idle, run.drops, run.fault) == (0, [], "")
    assert_allclose(np.diff(run.heights)[delays[0] + 2 :], 0.001, atol=1e-9)


def test_a_faster_computer_changes_nothing(profile):
    quick, slow = (Run(profile, ramp(50), [5, delay], 120).corrections for delay in (0, 6))
    # Each chunk runs until ten rows are left. The later ones skip the seven rows that ran since their observation.
    expected = [*range(40), *[*range(7, 40)] * 3][:114]
    assert [correction.index for correction in quick] == expected
    assert [correction.index for correction in slow] == expected


def test_slower_inference_pauses_and_still_skips_no_row(profile):
    run = Run(profile, ramp(50), [40], 200)
    assert run.idle > 30
    assert np.diff(run.heights).max() < 0.001 + 1e-9


def test_a_slow_first_chunk_starts_from_the_held_pose_and_does_not_bias_later_timing(profile):
    run = Run(changed(profile, policy={"horizon": 30}), ramp(30), [21, 9], 100)
    assert run.corrections[0].index == 0
    assert np.diff(run.heights).max() < 0.001 + 1e-9
    assert [request.progress.delay for request in run.requests[:4]] == [0, 15, 9, 9]
    assert run.idle == 0


def test_three_rows_left_and_a_blend_of_ten_keep_a_constant_target_constant(profile):
    run = Run(changed(profile, policy={"horizon": 6, "blend": 10}), lambda _: 0, [2], 40)
    assert {request.progress.left for request in run.requests[1:]} == {3}
    assert_allclose(run.heights, 0, atol=1e-12)


def test_a_chunk_that_comes_after_its_own_end_is_dropped_with_the_reason(profile):
    short = changed(profile, policy={"horizon": 16})
    once = Run(short, ramp(16), [1, 24, 1], 70)
    assert once.drops == ["a chunk came 0.80 s after its observation, and spans only 0.53 s"]
    assert once.requests[1].stamp not in {correction.chunk for correction in once.corrections}
    assert_allclose(np.diff(once.heights)[19:37], 0, atol=1e-3 / 9)
    assert once.fault == ""
    assert once.heights[-1] > 0.04
    always = Run(short, ramp(16), [24], 90)
    assert not always.heights.any()
    assert "spans only 0.53 s; use a faster computer, or set policy.schedule to interleaved" in always.fault
    assert Run(changed(short, policy={"schedule": "interleaved"}), ramp(16), [24], 90).heights[-1] > 0.02


@given(st.lists(st.floats(-0.02, 0.02), min_size=8, max_size=8), st.sampled_from(["asynchronous", "interleaved"]))
def test_chunks_that_disagree_are_joined_in_steps_no_longer_than_their_own(profile, offsets, schedule):
    misses = iter(offsets)
    profile = changed(profile, policy={"schedule": schedule})
    run = Run(profile, lambda request: ramp(50)(request) + next(misses), [5], 140)
    assert run.fault == ""
    assert len(run.requests) >= 3
    assert np.abs(np.diff(run.heights)).max() < 0.001 + 1e-9


def test_a_correction_fades_from_one_chunks_to_the_next(profile):
    class PerChunk(Corrector):
        depth = 0.0

        def begin_chunk(self, plan):
            self.depth = 0.004 - self.depth

        def correct(self, window, index):
            return np.array([0, 0, -self.depth, 0, 0, 0])

    run = Run(profile, lambda _: 0, [5], 70, PerChunk(profile))
    applied = np.array([correction.residual[2] for correction in run.corrections])
    predicted = np.array([correction.predicted[2] for correction in run.corrections])
    assert np.abs(np.diff(predicted)).max() == pytest.approx(0.004)
    assert np.abs(np.diff(applied)).max() == pytest.approx(0.0004)
    assert applied[[30, 55]] == pytest.approx([-0.004, 0])


def test_blending_does_not_hide_a_jump_between_chunks(profile):
    run = Run(profile, lambda request: 0.0 if request.first else 0.3, [5], 60)
    assert "0.30 m" in run.fault
    assert not run.heights.any()


@pytest.mark.parametrize(
    ("inference_s", "words"), [(0.5, "0.50 s"), (1.0, "will pause"), (1.8, "interleaved"), (3, "timeout")]
)
def test_the_doctor_judges_the_inference_time(profile, inference_s, words):
    assert words in str(check_inference(profile, inference_s))

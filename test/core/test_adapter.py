from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from vt_bridge_ros.core.adapter import Adapter
from vt_bridge_ros.core.chunk import COLUMNS, Chunk, ChunkRequest
from vt_bridge_ros.core.commands import GuardStatus, State
from vt_bridge_ros.core.sensors import Sensors
from vt_bridge_ros.core.units import SECOND

START = 5 * SECOND


class Sideways:
    method, window_length, window_step = "sideways", 4, SECOND // 30

    def __init__(self, offset=0.002):
        self.plans, self.indices, self.offset = 0, [], offset

    def begin_chunk(self, plan):
        self.plans += 1

    def correct(self, window, index):
        self.indices.append(index)
        return np.array([0, self.offset, 0, 0, 0, 0])


def begin(profile, corrector=None):
    sensors = Sensors(profile, live=True)
    sensors.pose.append(1, profile.home.pose)
    sensors.wrench.append(1, np.ones(6))
    adapter = Adapter(profile, sensors, GuardStatus(State.FOLLOWING, episode="now", start=START), corrector)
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


def test_the_chunk_is_encoded_once_and_its_last_row_is_corrected_while_the_next_is_awaited(profile):
    corrector, step = Sideways(), profile.policy.step
    adapter, request = begin(profile, corrector)
    adapter.receive(descent(profile, request))
    ticks = [adapter.step(START + n * step) for n in range(1, 56)]
    assert corrector.plans == 1
    assert corrector.indices == [*range(50)] + [49] * 5
    assert [tick.request.stamp for tick in ticks if tick.request] == [START + 51 * step]
    assert ticks[-1].command.gripper == 0.03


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
    command = adapter.step(START + SECOND).command
    assert "not finite" in command.fault
    assert_allclose(command.target, profile.home.pose)

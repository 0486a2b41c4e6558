"""Properties of the repair of stamps, of finding gaps, and of counting dropped messages."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core.robot import stamps

MS = 10**6
EPOCH = 1_700_000_000 * 10**9
times = st.lists(st.integers(0, 2**61) | st.integers(0, 50), max_size=40).map(lambda values: np.array(values, np.int64))


@given(times, st.randoms())
def test_any_stamps_come_out_rising_and_each_dropped_one_is_counted(given_stamps, random):
    received = np.array([random.randrange(10**9) for _ in given_stamps], np.int64)
    result = stamps.repair(given_stamps, received)
    by_arrival = result.zero > len(received) / 2
    assert (np.diff(result.stamps) > 0).all()
    assert np.array_equal(result.stamps, (received if by_arrival else given_stamps)[result.rows])
    dropped = result.outliers + result.backward + result.repeated
    if not by_arrival:
        dropped += result.zero
    assert len(result.rows) + dropped == len(received)


@given(
    st.sets(st.integers(0, 19), max_size=5), st.integers(0, 9), st.integers(0, 2**32), st.integers(-(10**12), 10**12)
)
def test_single_wrong_stamps_cost_only_themselves_in_any_order_of_writing(tens, unit, seed, offset):
    rng = np.random.default_rng(seed)
    # The wrong stamps are at least ten messages apart.
    wrong = [10 * ten + unit for ten in tens]
    received = EPOCH + MS * np.arange(200)
    true = received + offset - rng.integers(0, MS // 2, 200)
    corrupted = true.copy()
    corrupted[wrong] = rng.choice([0, 1, 2 * EPOCH], len(wrong))
    order = np.argsort(np.arange(200) + rng.integers(0, 20, 200))
    result = stamps.repair(corrupted[order], received[order])
    assert np.array_equal(result.stamps, np.delete(true, wrong))
    assert result.rewound_ns == 0


@given(st.integers(1, 40), st.integers(1, 150), st.integers(1, 120))
def test_a_silence_is_a_gap_once_it_is_long_for_its_stream(period, first, count):
    whole = period * MS * np.arange(400)
    result = stamps.gaps(np.delete(whole, slice(first, first + count)), 0, int(whole[-1]))
    is_gap = (count + 1) * period > max(100, 3.5 * period)
    assert result.tolist() == ([[whole[first - 1], whole[first + count]]] if is_gap else [])


starts_and_lengths = st.lists(st.tuples(st.integers(0, 50), st.integers(1, 20)), max_size=6)
# Rows of beginning and end.
time_spans = starts_and_lengths.map(lambda pairs: np.array(pairs, np.int64).reshape(-1, 2).cumsum(1))


@given(time_spans, time_spans)
def test_crossing_is_overlapping(spans, intervals):
    expected = [any(start < latest and earliest < end for start, end in spans) for earliest, latest in intervals]
    assert stamps.overlaps_any(spans, *intervals.T).tolist() == expected

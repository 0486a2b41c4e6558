"""Properties of alignment, and of counting losses."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core.robot import stamps
from vt_bridge_ros.nodes.runtime.dropped_messages import DropCounter

MS, EPOCH = 10**6, 1_700_000_000 * 10**9
times = st.lists(st.integers(0, 2**61) | st.integers(0, 50), max_size=40).map(lambda each: np.array(each, np.int64))


@given(times, st.randoms())
def test_any_stamps_come_out_rising_and_each_dropped_one_is_counted(given_stamps, random):
    received = np.array([random.randrange(10**9) for _ in given_stamps], np.int64)
    found = stamps.repair(given_stamps, received)
    by_arrival = found.zero > len(received) / 2
    assert (np.diff(found.stamps) > 0).all()
    assert np.array_equal(found.stamps, (received if by_arrival else given_stamps)[found.rows])
    assert len(found.rows) + found.zero * (not by_arrival) + found.wild + found.backward + found.repeated == len(
        received
    )


@given(
    st.sets(st.integers(0, 19), max_size=5), st.integers(0, 9), st.integers(0, 2**32), st.integers(-(10**12), 10**12)
)
def test_single_wrong_stamps_cost_only_themselves_in_any_order_of_writing(tens, unit, seed, offset):
    rng, wrong = np.random.default_rng(seed), [10 * each + unit for each in tens]
    received = EPOCH + MS * np.arange(200)
    true = received + offset - rng.integers(0, MS // 2, 200)
    spoilt = true.copy()
    spoilt[wrong] = rng.choice([0, 1, 2 * EPOCH], len(wrong))
    order = np.argsort(np.arange(200) + rng.integers(0, 20, 200))
    found = stamps.repair(spoilt[order], received[order])
    assert np.array_equal(found.stamps, np.delete(true, wrong))
    assert found.rewound == 0


@given(st.integers(1, 40), st.integers(1, 150), st.integers(1, 120))
def test_a_silence_is_a_gap_once_it_is_long_for_its_stream(period, first, count):
    whole = period * MS * np.arange(400)
    found = stamps.gaps(np.delete(whole, slice(first, first + count)), 0, int(whole[-1]))
    long = (count + 1) * period > max(100, 3.5 * period)
    assert found.tolist() == [[whole[first - 1], whole[first + count]]] * long


@given(*[st.lists(st.tuples(st.integers(0, 50), st.integers(1, 20)), max_size=6)] * 2)
def test_crossing_is_overlapping(spans, intervals):
    spans, intervals = (np.array(each, np.int64).reshape(-1, 2).cumsum(1) for each in (spans, intervals))
    expected = [any(start < latest and earliest < end for start, end in spans) for earliest, latest in intervals]
    assert stamps.crosses(spans, *intervals.T).tolist() == expected


@given(st.sets(st.integers(1, 200), min_size=1))
def test_one_publishers_loss_is_counted_exactly(numbers):
    sequences = DropCounter()
    assert sum(map(sequences.missed_before, sorted(numbers))) == max(numbers) - min(numbers) + 1 - len(numbers)


@given(st.lists(st.integers(0, 2), max_size=200), st.lists(st.integers(1, 30), min_size=3, max_size=3))
def test_publishers_that_share_a_topic_lose_nothing_by_that(turns, firsts):
    sequences, numbers = DropCounter(), sorted(firsts, reverse=True)
    assert not any(map(sequences.missed_before, numbers))
    for turn in turns:
        numbers[turn] += 1
        assert sequences.missed_before(numbers[turn]) == 0

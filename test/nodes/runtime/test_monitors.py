"""What a node says of the messages that it missed, and of its real rate."""

from hypothesis import given
from hypothesis import strategies as st

from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.nodes.runtime.dropped_messages import DropCounter
from vt_bridge_ros.nodes.runtime.rate_monitor import RateMonitor


@given(st.sets(st.integers(1, 200), min_size=1))
def test_the_dropped_messages_of_one_publisher_are_counted_exactly(numbers):
    counter = DropCounter()
    assert sum(map(counter.missed_before, sorted(numbers))) == max(numbers) - min(numbers) + 1 - len(numbers)


@given(st.lists(st.integers(0, 2), max_size=200), st.lists(st.integers(1, 30), min_size=3, max_size=3))
def test_publishers_that_take_turns_on_a_topic_do_not_count_as_drops(publishers, firsts):
    counter = DropCounter()
    numbers = sorted(firsts, reverse=True)
    assert not any(map(counter.missed_before, numbers))
    for publisher in publishers:
        numbers[publisher] += 1
        assert counter.missed_before(numbers[publisher]) == 0


def test_the_rate_monitor_shows_the_real_rate_and_the_worst_gap():
    monitor, millisecond = RateMonitor(1000), SECOND // 1000
    assert [monitor.tick(ms * millisecond) for ms in (*range(1, 701), 700, 1001)] == [True] * 700 + [False, True]
    assert monitor.summary() == {"rate_hz": "700", "worst_gap_ms": "301.0", "overruns": "1"}

"""Counting the messages that were published but never arrived, from the gaps in DDS's sequence numbers."""

MAX_PUBLISHERS = 16


class DropCounter:
    """Counts the dropped messages of one topic.

    Each publisher numbers its own messages, but rclpy does not say which publisher sent a message. So a number is
    assumed to continue the sequence whose last number is the nearest below it. That is exact for one publisher. For
    several that lose nothing, it counts no loss once a message has arrived from each.
    """

    def __init__(self) -> None:
        # The last number of each sequence, with the most recently continued one at the end.
        self._last_numbers: list[int] = []

    def missed_before(self, number: int) -> int:
        """Record the sequence number of a message, and return how many messages were dropped just before it."""
        previous = max((last for last in self._last_numbers if last < number), default=None)
        missed = 0
        if previous is not None:
            self._last_numbers.remove(previous)
            missed = number - previous - 1
        self._last_numbers.append(number)
        del self._last_numbers[:-MAX_PUBLISHERS]
        return missed

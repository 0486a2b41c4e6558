"""Messages that were published and never arrived, by the gaps in DDS's sequence numbers."""

MOST_PUBLISHERS = 16


class DropCounter:
    """rclpy does not say whose number it is. So a number is taken to go on from the nearest one below it.

    That is exact for one publisher, and never counts a loss for several that lose nothing, once each has been heard.
    """

    def __init__(self) -> None:
        self._last: list[int] = []

    def missed_before(self, number: int) -> int:
        before = max((each for each in self._last if each < number), default=None)
        if before is not None:
            self._last.remove(before)
        self._last.append(number)
        del self._last[:-MOST_PUBLISHERS]
        return 0 if before is None else number - before - 1

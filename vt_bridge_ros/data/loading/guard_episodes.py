"""The episodes that the guard's status messages show in a bag."""

from dataclasses import dataclass

from vt_bridge_ros.core.messages import GuardStatus, State
from vt_bridge_ros.data.loading.capture import Capture, EventTrack
from vt_bridge_ros.wire import messages, samples
from vt_bridge_ros.wire.topics import STATUS


@dataclass
class GuardEpisode:
    """What the guard reported of one episode. Times are stamps in nanoseconds."""

    first_status: GuardStatus
    last_stamp: int
    # When the guard stopped following, if the bag shows that.
    end: int | None = None
    # Why it stopped, if it tripped.
    trip: str = ""
    first_rest: int | None = None

    @property
    def rest_time(self) -> int:
        """When the arm was first reported at rest or, if it never was, the stamp of the last status."""
        return self.last_stamp if self.first_rest is None else self.first_rest


def guard_episodes(capture: Capture) -> dict[str, GuardEpisode]:
    """Return the episodes that the guard followed, by name. A bag without the guard's status has none."""
    track = capture.tracks.get(STATUS.name)
    if not isinstance(track, EventTrack):
        return {}
    episodes: dict[str, GuardEpisode] = {}
    for raw in track.messages:
        status = messages.read_status(raw)
        if status.state != State.FOLLOWING and status.episode not in episodes:
            continue
        stamp = samples.read_stamp(raw)
        episode = episodes.setdefault(status.episode, GuardEpisode(status, stamp))
        episode.last_stamp = stamp
        if status.state != State.FOLLOWING and episode.end is None:
            episode.end = stamp
            episode.trip = status.reason
        if status.at_rest and episode.first_rest is None:
            episode.first_rest = stamp
    return episodes

"""A backbone that needs no training, and the settings to replay it with."""

import numpy as np

from vt_bridge_ros.data.provenance import ResidualRecord


class Lookup:
    """It goes on as a demonstration's executed poses did from their most similar state."""

    history, stochastic = 0, False

    def __init__(self, episode, profile):
        times, self._horizon = episode.frame_times(profile), profile.policy.horizon
        self._states = np.array([self._state(episode.sensors.observe(time, "")) for time in times.tolist()])
        self._rows = np.column_stack(
            [episode.sensors.configuration.at(times + profile.policy.step), np.zeros(len(times))]
        )

    def reset(self, seed):
        pass

    def close(self):
        pass

    def predict(self, observations, progress=None):
        starts = [np.linalg.norm(self._states - self._state(each), axis=1).argmin() for each in observations]
        return self._rows.take(np.add.outer(starts, np.arange(self._horizon)), axis=0, mode="clip")

    @staticmethod
    def _state(observation):
        return np.concatenate([observation.configuration, 0.1 * observation.velocity])


class OwnLookup(Lookup):
    """For `build`, which resets the backbone once for each episode, in order."""

    def __init__(self, episodes, profile):
        self._episodes, self._profile = iter(episodes), profile

    def reset(self, seed):
        super().__init__(next(self._episodes), self._profile)


def record_for(profile, **changes):
    return ResidualRecord.of(profile, **{"backbone": "lookup", **changes})

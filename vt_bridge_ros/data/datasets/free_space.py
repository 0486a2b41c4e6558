"""How well a backbone predicts demonstrations out of contact. A wrong mapping shows here, before any training."""

import numpy as np

from vt_bridge_ros.core.config.profile import CARTESIAN, ActionSpace
from vt_bridge_ros.core.robot.spaces import GEOMETRIES
from vt_bridge_ros.data.datasets.residuals import ReplayedEpisode

# No backbone that has learned the task is this far off in orientation.
LARGE_ROTATION_ERROR_RAD = 0.3
# Nor is its error in position over this fraction of the error of standing still.
LARGE_ERROR_FRACTION = 0.7


class FreeSpaceError:
    """Accumulates a backbone's root mean square error over the steps of each chunk that come before any contact.

    This is a measurement, and no exception. `str` gives it beside the error of a plan that stands still.
    """

    def __init__(self, space: ActionSpace, contact_force: float) -> None:
        self._space = space
        self._contact_force = contact_force
        self._steps = 0
        # Sums of squares. In joint space, the joint angles count as the position, and there is no rotation.
        self._position_error = 0.0
        self._rotation_error = 0.0
        self._standstill_error = 0.0

    def add(self, episode: ReplayedEpisode) -> None:
        difference = GEOMETRIES[self._space].difference
        position_columns = 3 if self._space == CARTESIAN else episode.executed.shape[1]
        for start, chunk in zip(episode.starts, episode.chunks, strict=True):
            free = episode.force[start : start + len(chunk)] <= self._contact_force
            steps_before_contact = int(np.logical_and.accumulate(free).sum())
            executed = episode.executed[start : start + steps_before_contact]
            error = difference(executed, chunk[:steps_before_contact].astype(float))
            motion = difference(executed, episode.executed[max(start - 1, 0)])
            self._position_error += np.square(error[:, :position_columns]).sum()
            self._rotation_error += np.square(error[:, position_columns:]).sum()
            self._standstill_error += np.square(motion[:, :position_columns]).sum()
            self._steps += steps_before_contact

    def __str__(self) -> str:
        if not self._steps:
            return "unknown, since the tool is never out of contact; check wrench.contact_force."
        position = np.sqrt(self._position_error / self._steps)
        rotation = np.sqrt(self._rotation_error / self._steps)
        standstill = np.sqrt(self._standstill_error / self._steps)
        if self._space == CARTESIAN:
            text = f"{1000 * position:.1f} mm and {np.degrees(rotation):.1f}°, against {1000 * standstill:.1f} mm"
        else:
            text = f"{1000 * position:.1f} mrad, against {1000 * standstill:.1f} mrad"
        text += " for standing still."
        if position > LARGE_ERROR_FRACTION * standstill or rotation > LARGE_ROTATION_ERROR_RAD:
            remedy = "check the profile's `backbone` section and policy.rate, or train the backbone longer"
            text += f" That is large: {remedy}."
        return text

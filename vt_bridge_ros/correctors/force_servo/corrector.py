"""`force-servo`: a model says what force the plan calls for, and a loop at the sensor's rate holds it."""

from collections.abc import Mapping

import numpy as np

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.correctors import force_band
from vt_bridge_ros.correctors.checkpoint import CorrectorRecord
from vt_bridge_ros.correctors.force_loop import ForceLoop, Tuning
from vt_bridge_ros.correctors.mlp import Mlp

# The force settles to the middle of its band this long before the tool slides.
FORESIGHT_S = 0.4


class ForceServo(Corrector):
    def __init__(self, record: CorrectorRecord, weights: Mapping[str, Floats]) -> None:
        self.method, self._scales, self._mlp = record.method, record.normalisation, Mlp(weights)
        data, point, scatter = record.data, weights["contact_point"].astype(float), weights["contact_scatter"].item()
        self._rate = data.setting.rate
        self._tuning = Tuning(data.setting.stiffness[0], data.contact_force, record.demonstrated_peak_n, point, scatter)

    def begin_episode(self) -> None:
        self._loop = ForceLoop(self._tuning)

    def begin_chunk(self, plan: Array) -> None:
        self._outputs = self._mlp(force_band.features(self._scales, plan))
        ahead = plan.take(np.arange(len(plan)) + round(FORESIGHT_S * self._rate), axis=0, mode="clip")
        self._velocities = (ahead - plan)[:, :3] / FORESIGHT_S

    def correct(self, window: Array, index: int) -> Array:
        self._band = force_band.band(self._outputs[index], self._velocities[index])
        return np.zeros(6)

    def refine(self, touch: SensorSample) -> Array:
        return np.array([*self._loop.step(touch, self._band), 0.0, 0.0, 0.0])

"""The corrector that joins `force-servo`'s two halves."""

import numpy as np

from vt_bridge_ros.core.arrays import Offset, Pose, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.correctors.checkpoint import Checkpoint
from vt_bridge_ros.correctors.force_servo.band import features, read_band
from vt_bridge_ros.correctors.force_servo.loop import ForceLoop, Plant
from vt_bridge_ros.correctors.force_servo.settings import ForceServoSettings
from vt_bridge_ros.correctors.methods import register
from vt_bridge_ros.correctors.mlp.network import Mlp
from vt_bridge_ros.correctors.trainable import TrainableCorrector, TrainingJob, TrainingResult


@register
class ForceServo(TrainableCorrector):
    """The network reads each chunk once, each step picks its row's band, and the loop runs at each sensor sample."""

    method = "force-servo"
    settings: ForceServoSettings = ForceServoSettings()
    training_steps = 4000
    error_unit = "N"

    def __init__(self, profile: Profile, checkpoint: Checkpoint) -> None:
        super().__init__(profile, checkpoint)
        self._mlp = Mlp(self.weights)
        self._plant = Plant(
            stiffness_n_m=profile.controller.stiffness,
            contact_force_n=self.record.data.contact_force,
            peak_force_n=self.record.demonstrated_peak_n,
            contact_point=self.weights["contact_point"].astype(float),
            contact_scatter_m=self.weights["contact_scatter"].item(),
        )

    @classmethod
    def train(cls, job: TrainingJob[ForceServoSettings]) -> TrainingResult:
        from vt_bridge_ros.correctors.force_servo.training import train

        return train(job)

    def begin_episode(self) -> None:
        self._loop = ForceLoop(self.settings, self._plant)

    def begin_chunk(self, plan: Pose) -> None:
        self._outputs = self._mlp(features(self.record.normalisation, plan))
        foresight_s = self.settings.foresight_s
        later = plan.take(np.arange(len(plan)) + round(foresight_s * self.profile.policy.rate), axis=0, mode="clip")
        self._velocities = (later - plan)[:, :3] / foresight_s

    def correct(self, window: Wrench, index: int) -> Offset:
        self._band = read_band(self._outputs[index], self._velocities[index], self.settings.sliding_speed_m_s)
        return np.zeros(6)

    def refine(self, sample: SensorSample) -> list[float]:
        return [*self._loop.step(sample, self._band), 0.0, 0.0, 0.0]

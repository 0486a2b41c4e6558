"""The dual-rate controller, in three presets and around a fixed target."""

import numpy as np
from pydantic import Field

from vt_bridge_ros.core.arrays import Array, Offset, Pose, Wrench
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.policy.corrector import SensorSample, Settings
from vt_bridge_ros.correctors.checkpoint import Checkpoint
from vt_bridge_ros.correctors.methods import register
from vt_bridge_ros.correctors.mlp.network import Mlp
from vt_bridge_ros.correctors.trainable import TrainableCorrector, TrainingJob, TrainingResult

# The method's source clips only the translation. Rotations are clipped to this much for each metre of that.
CLIP_RAD_PER_M = 10


class DualRateSettings(Settings):
    alpha: float = Field(0.3, gt=0, le=1, description="The fraction of the network's output that is applied")
    clip_m: float = Field(0.005, gt=0, description="The longest offset")
    min_force_ratio: float = Field(1.0, ge=0, description="It corrects above this times the contact force")
    max_force_ratio: float = Field(1.25, gt=0, description="And below this times the demonstrations' peak force")


def features(wrench: Wrench, planned: Pose, measured: Pose) -> Array:
    """Return the network's 12 inputs: the wrench, and the offset from the measured to the planned pose."""
    return np.concatenate([wrench, poses.difference(planned, measured)], axis=-1)


@register
class DualRate(TrainableCorrector):
    """At each sensor sample in contact: offset = clip(alpha * MLP(wrench, planned - measured))."""

    method = "dual-rate"
    settings: DualRateSettings = DualRateSettings()

    def __init__(self, profile: Profile, checkpoint: Checkpoint) -> None:
        super().__init__(profile, checkpoint)
        self._mlp = Mlp(self.weights)
        self._min_force_n = self.settings.min_force_ratio * self.record.data.contact_force
        self._max_force_n = self.settings.max_force_ratio * self.record.demonstrated_peak_n

    @classmethod
    def train(cls, job: TrainingJob[DualRateSettings]) -> TrainingResult:
        from vt_bridge_ros.correctors.dual_rate.training import train_on_backbone

        return train_on_backbone(job)

    def refine(self, sample: SensorSample) -> Offset | None:
        if not self._min_force_n < poses.length(sample.load[:3]) < self._max_force_n:
            return None
        offset = self.settings.alpha * self._mlp(features(sample.load, sample.planned, sample.measured))
        translation = poses.clip_norm(offset[:3], self.settings.clip_m)
        rotation = poses.clip_norm(offset[3:], CLIP_RAD_PER_M * self.settings.clip_m)
        return np.concatenate([translation, rotation])


@register
class DualRateAggressive(DualRate):
    method = "dual-rate-aggressive"
    settings = DualRateSettings(alpha=0.6, clip_m=0.01, min_force_ratio=0.5)
    benchmarked_by_default = False


@register
class DualRateConservative(DualRate):
    method = "dual-rate-conservative"
    settings = DualRateSettings(alpha=0.15, clip_m=0.002, max_force_ratio=0.75)
    benchmarked_by_default = False


@register
class CorrectorOnly(DualRate):
    """The same controller with no camera. Its checkpoint holds a plan, which `FixedTarget` plays in each episode."""

    method = "corrector-only"
    has_fixed_target = True

    @classmethod
    def train(cls, job: TrainingJob[DualRateSettings]) -> TrainingResult:
        from vt_bridge_ros.correctors.dual_rate.training import train_on_fixed_target

        return train_on_fixed_target(job)

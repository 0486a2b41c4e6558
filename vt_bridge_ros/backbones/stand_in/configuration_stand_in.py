"""The stand-in's sizes and training settings."""

from dataclasses import dataclass, field

from lerobot.configs import NormalizationMode, PreTrainedConfig
from lerobot.optim import AdamWConfig, CosineDecayWithWarmupSchedulerConfig

# lerobot shrinks both lengths to fit the run.
WARMUP_STEPS = 3_000
DECAY_STEPS = 100_000


@PreTrainedConfig.register_subclass("stand_in")
@dataclass
class StandInConfig(PreTrainedConfig):  # type: ignore[misc]
    """The fields are the keys of a checkpoint's config.json."""

    chunk_size: int = 50
    n_action_steps: int = 50
    # The channels of the first convolution.
    channels: int = 8
    # The keypoints in each image.
    keypoints: int = 8
    # The width of the MLP's two hidden layers.
    hidden: int = 256
    # The chunk is interpolated between this many predicted actions.
    knots: int = 13
    learning_rate: float = 8e-3
    # Strong, because the model soon overfits 50 object placements. It cuts the misses on new ones by a third.
    weight_decay: float = 0.5
    # The policy predicts motion relative to its state, so it needs both in their own units.
    normalization_mapping: dict[str, NormalizationMode] = field(
        default_factory=lambda: dict.fromkeys(("VISUAL", "STATE", "ACTION"), NormalizationMode.IDENTITY)
    )

    def validate_features(self) -> None:
        if not (self.image_features and self.robot_state_feature and self.action_feature):
            raise ValueError("stand_in needs images, observation.state and action; make them with `vt-bridge dataset`")

    def get_optimizer_preset(self) -> AdamWConfig:
        return AdamWConfig(lr=self.learning_rate, betas=(0.9, 0.98), weight_decay=self.weight_decay)

    def get_scheduler_preset(self) -> CosineDecayWithWarmupSchedulerConfig:
        final_rate = self.learning_rate / 100
        return CosineDecayWithWarmupSchedulerConfig(WARMUP_STEPS, DECAY_STEPS, self.learning_rate, final_rate)

    @property
    def observation_delta_indices(self) -> None:
        return None

    @property
    def action_delta_indices(self) -> list[int]:
        return list(range(self.chunk_size))

    @property
    def reward_delta_indices(self) -> None:
        return None

from dataclasses import dataclass, field

from lerobot.configs import NormalizationMode, PreTrainedConfig
from lerobot.optim import AdamWConfig, CosineDecayWithWarmupSchedulerConfig


@PreTrainedConfig.register_subclass("stand_in")
@dataclass
class StandInConfig(PreTrainedConfig):  # type: ignore[misc]
    chunk_size: int = 50
    n_action_steps: int = 50
    channels: int = 8
    keypoints: int = 8
    hidden: int = 256
    # The chunk is interpolated between this many predicted actions.
    knots: int = 13
    learning_rate: float = 8e-3
    # Strong, because 50 placements are soon learned by heart. It cuts the misses on new ones by a third.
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
        # lerobot shrinks both lengths to fit the run.
        return CosineDecayWithWarmupSchedulerConfig(3_000, 100_000, self.learning_rate, self.learning_rate / 100)

    @property
    def observation_delta_indices(self) -> None:
        return None

    @property
    def action_delta_indices(self) -> list[int]:
        return list(range(self.chunk_size))

    @property
    def reward_delta_indices(self) -> None:
        return None

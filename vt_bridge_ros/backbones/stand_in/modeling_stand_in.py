from collections import deque
from typing import Any

import torch
from lerobot.policies import PreTrainedPolicy
from torch import Tensor, nn
from torch.nn import functional

from vt_bridge_ros.backbones.stand_in.configuration_stand_in import StandInConfig
from vt_bridge_ros.core.policy.features import ACTION, STATE

# A typical motion within a chunk, in metres or radians.
MOTION = 0.03
# Scaling by the spread of a value that never changes would turn its noise into a feature.
LEAST_SPREAD = 0.02


class Keypoints(nn.Module):
    """Spatial softmax: where in the image each of a few learned features is."""

    def __init__(self, channels: int, count: int) -> None:
        super().__init__()
        self.maps = nn.Sequential(
            nn.Conv2d(3, channels, 4, stride=2, padding=1),
            nn.BatchNorm2d(channels),
            nn.ReLU(),
            nn.Conv2d(channels, count, 3, padding=1),
            nn.BatchNorm2d(count),
        )

    def forward(self, image: Tensor) -> Tensor:
        maps = self.maps(image - image.mean(1, keepdim=True) * 0.8)
        weights = maps.flatten(2).softmax(-1).view(maps.shape)
        rows, columns = (torch.linspace(-1, 1, size, device=maps.device) for size in maps.shape[2:])
        return torch.cat([weights.sum(2) @ columns, weights.sum(3) @ rows], dim=1)


class StandInPolicy(PreTrainedPolicy):  # type: ignore[misc]
    config_class = StandInConfig
    name = "stand_in"

    def __init__(self, config: StandInConfig, dataset_stats: Any = None, **_: Any) -> None:
        super().__init__(config)
        config.validate_features()
        states, self.actions = config.robot_state_feature.shape[0], config.action_feature.shape[0]
        points = 2 * config.keypoints * len(config.image_features)
        self.cameras = nn.ModuleList(Keypoints(config.channels, config.keypoints) for _ in config.image_features)
        self.spread_points = nn.BatchNorm1d(points, affine=False)
        self.head = nn.Sequential(
            nn.Linear(points + states, config.hidden),
            nn.SiLU(),
            nn.Linear(config.hidden, config.hidden),
            nn.SiLU(),
            nn.Linear(config.hidden, self.actions * config.knots),
        )
        stats = dataset_stats[STATE] if dataset_stats else {"mean": torch.zeros(states), "std": torch.ones(states)}
        self.register_buffer("state_mean", torch.as_tensor(stats["mean"]).float())
        self.register_buffer("state_spread", torch.as_tensor(stats["std"]).float().clamp(min=LEAST_SPREAD))
        self.reset()

    def reset(self) -> None:
        self._action_queue: deque[Tensor] = deque()

    def get_optim_params(self) -> Any:
        return self.parameters()

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, None]:
        real = ~batch[f"{ACTION}_is_pad"]
        errors = functional.smooth_l1_loss(self._plan(batch), batch[ACTION], reduction="none", beta=0.001)
        return errors[real].sum(-1).mean() / MOTION, None

    @torch.no_grad()
    def predict_action_chunk(self, batch: dict[str, Tensor], **_: Any) -> Tensor:
        self.eval()
        return self._plan(batch)

    def select_action(self, batch: dict[str, Tensor], **_: Any) -> Tensor:
        if not self._action_queue:
            self._action_queue.extend(self.predict_action_chunk(batch)[:, : self.config.n_action_steps].unbind(1))
        return self._action_queue.popleft()

    def _plan(self, batch: dict[str, Tensor]) -> Tensor:
        state = batch[STATE]
        seen = [camera(batch[key]) for camera, key in zip(self.cameras, self.config.image_features, strict=True)]
        # An epoch can end in a batch of one, which has no spread of its own.
        self.spread_points.train(self.training and len(state) > 1)
        inputs = torch.cat([self.spread_points(torch.cat(seen, 1)), (state - self.state_mean) / self.state_spread], 1)
        knots = self.head(inputs).view(len(state), self.actions, -1)
        motion: Tensor = functional.interpolate(knots, self.config.chunk_size, mode="linear", align_corners=True)
        return state[:, None, : self.actions] + MOTION * motion.transpose(1, 2)

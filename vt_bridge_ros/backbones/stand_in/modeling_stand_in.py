"""The stand-in's network. The names of its modules and buffers are the keys of the weights in checkpoints."""

from collections import deque
from typing import Any

import torch
from lerobot.policies import PreTrainedPolicy
from torch import Tensor, nn
from torch.nn import functional

from vt_bridge_ros.backbones.stand_in.configuration_stand_in import StandInConfig
from vt_bridge_ros.core.policy.features import ACTION, STATE

# A typical motion within a chunk, in metres or radians. It scales the network's output and the loss.
MOTION_SCALE = 0.03
# Dividing by the standard deviation of a value that never changes would turn its noise into a feature.
MIN_STATE_STD = 0.02
# The fraction of each pixel's grey level that is subtracted, so that colour counts for more than brightness.
GREY_FRACTION = 0.8
# The loss is quadratic in errors below this, in metres or radians, and linear above.
SMOOTH_L1_THRESHOLD = 0.001


class Keypoints(nn.Module):
    """A spatial softmax, which finds where in the image each of `count` learned features is."""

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
        """Map images (batch, 3, height, width) to (batch, 2 * count): all x, then all y, each from -1 to 1."""
        maps = self.maps(image - image.mean(1, keepdim=True) * GREY_FRACTION)
        weights = maps.flatten(2).softmax(-1).view(maps.shape)
        rows, columns = (torch.linspace(-1, 1, size, device=maps.device) for size in maps.shape[2:])
        return torch.cat([weights.sum(2) @ columns, weights.sum(3) @ rows], dim=1)


class StandInPolicy(PreTrainedPolicy):  # type: ignore[misc]
    """An MLP from each camera's keypoints and the state to a chunk of actions.

    It predicts offsets from the state at a few knots, and interpolates between them. So the state must begin with the
    same quantities as the action.
    """

    config_class = StandInConfig
    name = "stand_in"

    def __init__(self, config: StandInConfig, dataset_stats: Any = None, **_: Any) -> None:
        super().__init__(config)
        config.validate_features()
        state_size = config.robot_state_feature.shape[0]
        self.action_size = config.action_feature.shape[0]
        keypoints_size = 2 * config.keypoints * len(config.image_features)
        self.cameras = nn.ModuleList(Keypoints(config.channels, config.keypoints) for _ in config.image_features)
        # Standardises the keypoints.
        self.spread_points = nn.BatchNorm1d(keypoints_size, affine=False)
        self.head = nn.Sequential(
            nn.Linear(keypoints_size + state_size, config.hidden),
            nn.SiLU(),
            nn.Linear(config.hidden, config.hidden),
            nn.SiLU(),
            nn.Linear(config.hidden, self.action_size * config.knots),
        )
        if dataset_stats:
            stats = dataset_stats[STATE]
        else:
            # Placeholders, which a checkpoint's weights replace.
            stats = {"mean": torch.zeros(state_size), "std": torch.ones(state_size)}
        self.register_buffer("state_mean", torch.as_tensor(stats["mean"]).float())
        self.register_buffer("state_spread", torch.as_tensor(stats["std"]).float().clamp(min=MIN_STATE_STD))
        self.reset()

    def reset(self) -> None:
        self._action_queue: deque[Tensor] = deque()

    def get_optim_params(self) -> Any:
        return self.parameters()

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, None]:
        """Return the training loss, over the actions that are not padding past the end of their episode."""
        valid = ~batch[f"{ACTION}_is_pad"]
        errors = functional.smooth_l1_loss(self._plan(batch), batch[ACTION], reduction="none", beta=SMOOTH_L1_THRESHOLD)
        return errors[valid].sum(-1).mean() / MOTION_SCALE, None

    @torch.no_grad()
    def predict_action_chunk(self, batch: dict[str, Tensor], **_: Any) -> Tensor:
        self.eval()
        return self._plan(batch)

    def select_action(self, batch: dict[str, Tensor], **_: Any) -> Tensor:
        if not self._action_queue:
            self._action_queue.extend(self.predict_action_chunk(batch)[:, : self.config.n_action_steps].unbind(1))
        return self._action_queue.popleft()

    def _plan(self, batch: dict[str, Tensor]) -> Tensor:
        """Return actions of shape (batch, chunk_size, action size)."""
        state = batch[STATE]
        keypoints = [camera(batch[key]) for camera, key in zip(self.cameras, self.config.image_features, strict=True)]
        # An epoch can end in a batch of one, which has no variance to normalise by.
        self.spread_points.train(self.training and len(state) > 1)
        standard_keypoints = self.spread_points(torch.cat(keypoints, 1))
        standard_state = (state - self.state_mean) / self.state_spread
        inputs = torch.cat([standard_keypoints, standard_state], 1)
        knots = self.head(inputs).view(len(state), self.action_size, -1)
        motion: Tensor = functional.interpolate(knots, self.config.chunk_size, mode="linear", align_corners=True)
        return state[:, None, : self.action_size] + MOTION_SCALE * motion.transpose(1, 2)

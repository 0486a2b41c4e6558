"""The paper's residual adapter: two transformer encoders side by side, and an MLP on both (equations 3 and 4)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vt_bridge_ros.correctors.checkpoint import Architecture


class Layer(nn.Module):
    """A pre-norm transformer layer that can skip the outputs which nobody reads."""

    def __init__(self, sizes: Architecture, *, last_only: bool) -> None:
        super().__init__()
        self.heads = sizes.heads
        self.kept = slice(-1, None) if last_only else slice(None)
        self.attention_norm, self.feed_norm = nn.LayerNorm(sizes.width), nn.LayerNorm(sizes.width)
        self.query, self.key, self.value, self.out = (nn.Linear(sizes.width, sizes.width) for _ in range(4))
        self.expand = nn.Linear(sizes.width, sizes.feed_forward)
        self.contract = nn.Linear(sizes.feed_forward, sizes.width)

    def forward(self, x: Tensor) -> Tensor:
        context = self.attention_norm(x)
        projected = (self.query(context[:, self.kept]), self.key(context), self.value(context))
        queries, keys, values = (each.unflatten(-1, (self.heads, -1)).transpose(1, 2) for each in projected)
        mixed = functional.scaled_dot_product_attention(queries, keys, values).transpose(1, 2).flatten(2)
        x = x[:, self.kept] + self.out(mixed)
        output: Tensor = x + self.contract(self.expand(self.feed_norm(x)).relu())
        return output


class Encoder(nn.Module):
    """Rows of numbers to one feature, read at the last row."""

    def __init__(self, sizes: Architecture, length: int, freedom: int) -> None:
        super().__init__()
        self.embed = nn.Linear(freedom, sizes.width)
        self.positions = nn.Parameter(_waves(length, sizes.width))
        self.layers = nn.Sequential(*(Layer(sizes, last_only=i == sizes.layers - 1) for i in range(sizes.layers)))

    def forward(self, rows: Tensor) -> Tensor:
        features: Tensor = self.layers(self.embed(rows) + self.positions)
        return features[:, 0]


class ResidualAdapter(nn.Module):
    def __init__(self, sizes: Architecture, horizon: int, freedom: int = 6) -> None:
        super().__init__()
        self.action_encoder = Encoder(sizes, horizon, freedom)
        self.force_encoder = Encoder(sizes, sizes.window, freedom)
        # The paper's head is not told which step of the chunk it corrects.
        self.steps = nn.Parameter(_waves(horizon, sizes.width)) if sizes.step_index else None
        first, second = sizes.head
        self.head = nn.Sequential(
            nn.Linear(2 * sizes.width, first),
            nn.ReLU(),
            nn.Linear(first, second),
            nn.ReLU(),
            nn.Linear(second, freedom),
        )

    def forward(self, intent: Tensor, window: Tensor, index: Tensor) -> Tensor:
        """The normalised residual. `intent` comes from `action_encoder`, once for each chunk."""
        if self.steps is not None:
            intent = intent + self.steps[index]
        residual: Tensor = self.head(torch.cat([intent, self.force_encoder(window)], dim=1))
        return residual


def _waves(length: int, width: int) -> Tensor:
    """Sinusoids, so that neighbouring positions start out alike."""
    angles = torch.arange(length)[:, None] * torch.logspace(0, -2, width // 2)
    return 0.5 * torch.cat([angles.sin(), angles.cos()], dim=1)

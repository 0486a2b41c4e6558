"""The paper's residual adapter: two transformer encoders side by side, and an MLP on both (equations 3 and 4)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from vt_bridge_ros.correctors.checkpoint import Architecture


class Layer(nn.Module):
    """A pre-norm transformer layer that computes only its `kept` last rows, since nobody reads the others."""

    def __init__(self, sizes: Architecture, kept: slice) -> None:
        super().__init__()
        self.heads, self.kept = sizes.heads, kept
        self.attention_norm, self.feed_norm = nn.LayerNorm(sizes.width), nn.LayerNorm(sizes.width)
        self.query, self.key, self.value, self.out = (nn.Linear(sizes.width, sizes.width) for _ in range(4))
        self.expand = nn.Linear(sizes.width, sizes.feed_forward)
        self.contract = nn.Linear(sizes.feed_forward, sizes.width)

    def forward(self, x: Tensor) -> Tensor:
        context = self.attention_norm(x)
        projected = (self.query(context[:, self.kept]), self.key(context), self.value(context))
        queries, keys, values = (each.unflatten(-1, (self.heads, -1)).transpose(1, 2) for each in projected)
        mixed = functional.scaled_dot_product_attention(queries, keys, values, self.preference(x.shape[1]))
        x = x[:, self.kept] + self.out(mixed.transpose(1, 2).flatten(2))
        output: Tensor = x + self.contract(self.expand(self.feed_norm(x)).relu())
        return output

    def preference(self, length: int) -> Tensor | None:
        """What is added to the attention's scores."""
        return None


class CausalLayer(Layer):
    """A row attends to the `span` rows up to itself, by their distance. So it needs no position, and never changes."""

    def __init__(self, sizes: Architecture) -> None:
        super().__init__(sizes, slice(sizes.span - 1, None))
        # The heads start out with memories from one row to all.
        self.distances = nn.Parameter(-torch.logspace(0, -2, sizes.heads)[:, None] * torch.arange(sizes.span))

    def preference(self, length: int) -> Tensor:
        rows, span = torch.arange(length, device=self.distances.device), self.distances.shape[1]
        distance = rows[self.kept, None] - rows
        found = self.distances.index_select(1, distance.clamp(0, span - 1).ravel()).view(-1, *distance.shape)
        return found.masked_fill((distance < 0) | (distance >= span), -torch.inf)


class Encoder(nn.Module):
    """Rows of numbers to one feature, read at the last row."""

    def __init__(self, sizes: Architecture, length: int, dof: int) -> None:
        super().__init__()
        self.embed = nn.Linear(dof, sizes.width)
        self.positions = nn.Parameter(_waves(length, sizes.width))
        self.layers = nn.Sequential(*(Layer(sizes, slice(-(i == sizes.layers - 1), None)) for i in range(sizes.layers)))

    def forward(self, rows: Tensor) -> Tensor:
        features: Tensor = self.layers(self.embed(rows) + self.positions)
        return features


class CausalEncoder(nn.Module):
    """A feature for each row that ends a whole window."""

    def __init__(self, sizes: Architecture, dof: int) -> None:
        super().__init__()
        self.unseen = sizes.window - 1 - sizes.layers * (sizes.span - 1)
        self.embed = nn.Linear(dof, sizes.width)
        self.layers = nn.Sequential(*(CausalLayer(sizes) for _ in range(sizes.layers)))

    def forward(self, rows: Tensor) -> Tensor:
        features: Tensor = self.layers(self.embed(rows[:, self.unseen :]))
        return features


class ResidualAdapter(nn.Module):
    def __init__(self, sizes: Architecture, horizon: int, dof: int = 6) -> None:
        super().__init__()
        self.action_encoder = Encoder(sizes, horizon, dof)
        self.force_encoder = CausalEncoder(sizes, dof) if sizes.causal else Encoder(sizes, sizes.window, dof)
        # The paper's head is not told which step of the chunk it corrects.
        self.steps = nn.Parameter(_waves(horizon, sizes.width)) if sizes.step_index else None
        first, second = sizes.head
        self.head = nn.Sequential(
            nn.Linear(2 * sizes.width, first),
            nn.ReLU(),
            nn.Linear(first, second),
            nn.ReLU(),
            nn.Linear(second, dof),
        )

    def forward(self, intent: Tensor, loads: Tensor, indices: Tensor) -> Tensor:
        """The normalised residual at each of a chunk's `indices`. `intent` comes from `action_encoder`.

        `loads` has a window for the first index, and if the force encoder is causal, one more row for each other.
        """
        feel = self.force_encoder(loads)
        intent = intent.expand_as(feel) if self.steps is None else intent + self.steps[indices]
        residual: Tensor = self.head(torch.cat([intent, feel], dim=-1))
        return residual

    @torch.no_grad()
    def round_matrices(self) -> None:
        """To bfloat16, in which the streaming kernel holds them. That moves a residual by a few thousandths."""
        for part in (*self.force_encoder.modules(), *self.head):
            if isinstance(part, nn.Linear):
                part.weight.copy_(part.weight.bfloat16())


def _waves(length: int, width: int) -> Tensor:
    """Sinusoids, so that neighbouring positions start out alike."""
    angles = torch.arange(length)[:, None] * torch.logspace(0, -2, width // 2)
    return 0.5 * torch.cat([angles.sin(), angles.cos()], dim=1)

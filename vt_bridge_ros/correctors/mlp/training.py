"""Fitting a multilayer perceptron. It takes seconds, so an interrupted run simply starts again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.correctors.curves import Curves
from vt_bridge_ros.correctors.mlp.network import Mlp
from vt_bridge_ros.correctors.trainable import TrainingResult
from vt_bridge_ros.system.progress import progress

BATCH_SIZE = 256
# Held-out examples for the validation curve.
CURVE_EXAMPLES = 4096


class Examples(NamedTuple):
    """Inputs, and what the network should answer, with one example in each row."""

    inputs: Array
    targets: Array

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(np.concatenate([part.inputs for part in parts]), np.concatenate([part.targets for part in parts]))


@dataclass(frozen=True)
class MlpDesign:
    """A network's sizes and how it learns. Inputs and outputs are divided by their scales while it does."""

    hidden: Sequence[int]
    input_scale: Array
    output_scale: Array
    loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.mse_loss
    learning_rate: float = 1e-3
    # The standard deviation of the noise that is added to the scaled inputs.
    input_noise: float = 0.0


def fit(
    design: MlpDesign, training: Examples, validation: Examples, steps: int, seed: int, curves: Curves
) -> dict[str, Floats]:
    """Train with Adam on a cosine schedule, and return the weights for `Mlp`."""
    torch.manual_seed(seed)
    widths = [len(design.input_scale), *design.hidden, len(design.output_scale)]
    layers = [nn.Linear(before, after) for before, after in pairwise(widths)]
    model = nn.Sequential(layers[0])
    for layer in layers[1:]:
        model.append(nn.ReLU()).append(layer)
    inputs, targets = _scaled(training, design)
    held_out_inputs, held_out_targets = _scaled(validation, design)
    curve_rows = torch.randperm(len(held_out_inputs))[:CURVE_EXAMPLES]

    optimiser = torch.optim.Adam(model.parameters(), design.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in progress(range(1, steps + 1), "train"):
        rows = torch.randint(len(inputs), (BATCH_SIZE,))
        noise = design.input_noise * torch.randn(BATCH_SIZE, inputs.shape[1])
        loss = design.loss(model(inputs[rows] + noise), targets[rows])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        if curves.is_due(step, steps):
            validation_loss = design.loss(model(held_out_inputs[curve_rows]), held_out_targets[curve_rows])
            curves.add(step, loss.item(), validation_loss.item())

    with torch.no_grad():
        layers[0].weight /= torch.tensor(design.input_scale)
        layers[-1].weight *= torch.tensor(design.output_scale[:, None])
        layers[-1].bias.mul_(torch.tensor(design.output_scale))
    return {name: value.numpy() for name, value in nn.ModuleList(layers).state_dict().items()}


def with_position_errors(weights: dict[str, Floats], validation: Examples) -> TrainingResult:
    """Return the weights with their errors in m, for a network whose outputs are one or more Cartesian offsets."""
    error = position_error(Mlp(weights)(validation.inputs) - validation.targets)
    return TrainingResult(weights, error, position_error(validation.targets))


def position_error(offsets: Array) -> float:
    """Return the root mean square of the translations in rows of one or more Cartesian offsets."""
    return root_mean_square(offsets.reshape(-1, 6)[:, :3])


def root_mean_square(rows: Array) -> float:
    """Return the root mean square of the rows' lengths."""
    return float(np.sqrt(np.square(rows).sum(-1).mean()))


def _scaled(examples: Examples, design: MlpDesign) -> tuple[Tensor, Tensor]:
    inputs = torch.tensor(examples.inputs / design.input_scale).float()
    targets = torch.tensor(examples.targets / design.output_scale).float()
    return inputs, targets

"""Fitting the small networks that correctors/mlp.py runs. It takes seconds, so it is not resumed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vt_bridge_ros.core.arrays import Array, Floats
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.training import curves

BATCH, VALIDATION_BATCH = 256, 4096


class Pairs(NamedTuple):
    inputs: Array
    targets: Array


@dataclass(frozen=True)
class Design:
    """Inputs and outputs are divided by their scales. `noise` is added to the scaled inputs."""

    hidden: Sequence[int]
    input_scale: Array
    output_scale: Array
    loss: Callable[[Tensor, Tensor], Tensor] = nn.functional.mse_loss
    learning_rate: float = 1e-3
    noise: float = 0.0


def fit(
    design: Design, training: Pairs, validation: Pairs, steps: int, seed: int, log: curves.Curves
) -> dict[str, Floats]:
    """Adam on a cosine schedule."""
    torch.manual_seed(seed)
    layers = [
        nn.Linear(*sizes) for sizes in pairwise([len(design.input_scale), *design.hidden, len(design.output_scale)])
    ]
    model = nn.Sequential(*(each for layer in layers for each in (nn.ReLU(), layer)))[1:]
    (inputs, targets), (unseen, expected) = (
        (
            torch.tensor(pairs.inputs / design.input_scale).float(),
            torch.tensor(pairs.targets / design.output_scale).float(),
        )
        for pairs in (training, validation)
    )
    shown = torch.randperm(len(unseen))[:VALIDATION_BATCH]
    optimiser = torch.optim.Adam(model.parameters(), design.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in progress(range(1, steps + 1), "train"):
        chosen = torch.randint(len(inputs), (BATCH,))
        loss = design.loss(model(inputs[chosen] + design.noise * torch.randn(BATCH, inputs.shape[1])), targets[chosen])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        schedule.step()
        if step % curves.PERIOD == 0 or step == steps:
            log.add(step, loss.item(), design.loss(model(unseen[shown]), expected[shown]).item())

    with torch.no_grad():
        layers[0].weight /= torch.tensor(design.input_scale)
        layers[-1].weight *= torch.tensor(design.output_scale[:, None])
        layers[-1].bias.mul_(torch.tensor(design.output_scale))
    return {f"{n}.{key}": value.numpy() for n, layer in enumerate(layers) for key, value in layer.state_dict().items()}


def root_mean_square(rows: Array) -> float:
    return float(np.sqrt(np.square(rows).sum(-1).mean()))

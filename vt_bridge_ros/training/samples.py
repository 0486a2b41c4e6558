"""Batches for the residual adapter: a few chunks, and several steps of each, so that a chunk is encoded once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.correctors.checkpoint import Normalisation, Six
from vt_bridge_ros.data.residuals import ResidualEpisode


class Batch(NamedTuple):
    plans: Tensor  # chunks x horizon x 6
    owners: Tensor  # for each sample, its chunk
    indices: Tensor  # its step in that chunk
    windows: Tensor  # its force window
    residuals: Tensor  # and its target


def normalisation(episodes: Sequence[ResidualEpisode]) -> Normalisation:
    plans = np.concatenate([episode.chunks[:, 0] for episode in episodes])
    origin = poses.displace(plans[0], poses.difference(plans, plans[0]).mean(0))
    residuals = np.concatenate([each.residuals(i) for each in episodes for i in range(len(each.starts))])
    return Normalisation(
        origin=tuple(origin.tolist()),
        offset_scale=_scale(poses.difference(plans, origin), 0.01, 0.1),
        wrench_scale=_scale(np.concatenate([episode.wrench for episode in episodes]), 2.0, 1.0),
        residual_scale=_scale(residuals, 0.002, 0.05),
    )


def _scale(rows: Array, least_linear: float, least_angular: float) -> Six:
    """One scale for three axes, with a floor: an axis that holds only noise must not look like signal."""
    size = np.sqrt(np.square(rows).reshape(-1, 2, 3).sum(-1).mean(0))
    linear, angular = np.maximum(size, [least_linear, least_angular]).tolist()
    return linear, linear, linear, angular, angular, angular


class Samples:
    def __init__(self, episodes: Sequence[ResidualEpisode], scales: Normalisation, window: int) -> None:
        self._episodes = episodes
        self._scales = scales
        self._window = window
        # As in the live adapter, a window is zero before the episode's start.
        self._wrenches = [np.pad(scales.wrench(episode.wrench), ((window - 1, 0), (0, 0))) for episode in episodes]
        self._chunks = [(e, c) for e, episode in enumerate(episodes) for c in range(len(episode.starts))]

    def draw(self, rng: np.random.Generator, chunks: int, steps: int, device: torch.device) -> Batch:
        plans, indices, windows, targets = [], [], [], []
        for choice in rng.integers(len(self._chunks), size=chunks):
            number, chunk = self._chunks[choice]
            episode = self._episodes[number]
            residuals = episode.residuals(chunk) / self._scales.residual_scale
            # Evenly spread steps, since neighbours teach nearly the same thing.
            chosen = ((np.arange(steps) + rng.random()) * len(residuals) / steps).astype(int)
            frames = episode.starts[chunk] + chosen
            plans.append(self._scales.plan(episode.chunks[chunk]))
            indices.append(chosen)
            windows.append(self._wrenches[number][frames[:, None] + np.arange(self._window)])
            targets.append(residuals[chosen].astype(np.float32))
        owners = np.arange(chunks).repeat(steps)
        arrays = (np.stack(plans), owners, *map(np.concatenate, (indices, windows, targets)))
        return Batch(*(torch.from_numpy(array).to(device) for array in arrays))

"""Batches for the residual adapter: a few chunks, and several steps of each, so that a chunk is encoded once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vt_bridge_ros.core.profile import CARTESIAN, JOINT, ActionSpace
from vt_bridge_ros.core.spaces import GEOMETRIES
from vt_bridge_ros.core.units import Array
from vt_bridge_ros.correctors.checkpoint import Normalisation
from vt_bridge_ros.data.residuals import ResidualEpisode


class Batch(NamedTuple):
    plans: Tensor  # chunks x horizon x freedom
    owners: Tensor  # for each sample, its chunk
    indices: Tensor  # its step in that chunk
    windows: Tensor  # its force window
    residuals: Tensor  # and its target


# Floors of the scales of plan, load and residual: an axis that holds only noise must not look like signal.
FLOORS = {CARTESIAN: ((0.01, 0.1), (2.0, 1.0), (0.002, 0.05)), JOINT: ((0.02,), (1.0,), (0.004,))}


def normalisation(episodes: Sequence[ResidualEpisode], space: ActionSpace) -> Normalisation:
    difference, displace = GEOMETRIES[space]
    plans = np.concatenate([episode.chunks[:, 0] for episode in episodes])
    origin = displace(plans[0], difference(plans, plans[0]).mean(0))
    loads = np.concatenate([episode.load for episode in episodes])
    residuals = np.concatenate([each.residuals(i, space) for each in episodes for i in range(len(each.starts))])
    offset, load, residual = map(scale, (difference(plans, origin), loads, residuals), FLOORS[space])
    return Normalisation(
        action_space=space, origin=tuple(origin.tolist()), offset_scale=offset, load_scale=load, residual_scale=residual
    )


def scale(rows: Array, floors: Sequence[float]) -> tuple[float, ...]:
    """One scale for all the columns that share a unit."""
    groups = np.square(rows).reshape(len(rows), len(floors), -1)
    return tuple(np.maximum(np.sqrt(groups.sum(-1).mean(0)), floors).repeat(groups.shape[-1]).tolist())


class Samples:
    def __init__(self, episodes: Sequence[ResidualEpisode], scales: Normalisation, window: int) -> None:
        self._episodes = episodes
        self._scales = scales
        self._window = window
        # As in the live adapter, a window is zero before the episode's start.
        self._loads = [np.pad(scales.load(episode.load), ((window - 1, 0), (0, 0))) for episode in episodes]
        self._chunks = [(e, c) for e, episode in enumerate(episodes) for c in range(len(episode.starts))]

    def draw(self, rng: np.random.Generator, chunks: int, steps: int, device: torch.device) -> Batch:
        plans, indices, windows, targets = [], [], [], []
        for choice in rng.integers(len(self._chunks), size=chunks):
            number, chunk = self._chunks[choice]
            episode = self._episodes[number]
            residuals = episode.residuals(chunk, self._scales.action_space) / self._scales.residual_scale
            # Evenly spread steps, since neighbours teach nearly the same thing.
            chosen = ((np.arange(steps) + rng.random()) * len(residuals) / steps).astype(int)
            frames = episode.starts[chunk] + chosen
            plans.append(self._scales.plan(episode.chunks[chunk]))
            indices.append(chosen)
            windows.append(self._loads[number][frames[:, None] + np.arange(self._window)])
            targets.append(residuals[chosen].astype(np.float32))
        owners = np.arange(chunks).repeat(steps)
        arrays = (np.stack(plans), owners, *map(np.concatenate, (indices, windows, targets)))
        return Batch(*(torch.from_numpy(array).to(device) for array in arrays))

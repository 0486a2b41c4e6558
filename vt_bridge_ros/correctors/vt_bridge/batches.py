"""Batches for the residual adapter: a few chunks, and several steps of each, so that a chunk is encoded once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.config.profile import CARTESIAN, JOINT, ActionSpace
from vt_bridge_ros.core.robot.spaces import GEOMETRIES
from vt_bridge_ros.correctors.checkpoint import Normalisation
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode


class Batch(NamedTuple):
    plans: Tensor  # chunks x horizon x dof
    owners: Tensor  # for each run of steps, its chunk
    indices: Tensor  # runs x steps, in that chunk
    loads: Tensor  # the first step's window, and a row for each further step
    residuals: Tensor  # runs x steps x dof

    def with_noisy_loads(self, rng: np.random.Generator, share: float) -> "Batch":
        """The noise is in proportion, so it has no unit and no force stays none."""
        noise = torch.from_numpy(rng.standard_normal(self.loads.shape, dtype=np.float32)).to(self.loads.device)
        return self._replace(loads=self.loads * (1 + share * noise))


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

    def draw(self, rng: np.random.Generator, chunks: int, runs: int, steps: int, device: torch.device) -> Batch:
        """So many runs of successive steps from each chunk. Past an episode's end, its last frame repeats."""
        plans, indices, loads, targets = [], [], [], []
        for choice in rng.integers(len(self._chunks), size=chunks):
            number, chunk = self._chunks[choice]
            episode = self._episodes[number]
            residuals = episode.residuals(chunk, self._scales.action_space) / self._scales.residual_scale
            # Evenly spread, since neighbours teach nearly the same thing.
            firsts = ((np.arange(runs) + rng.random()) * max(len(residuals) - steps + 1, 1) / runs).astype(int)[:, None]
            rows = episode.starts[chunk] + firsts + np.arange(self._window + steps - 1)
            plans.append(self._scales.plan(episode.chunks[chunk]))
            indices.append(firsts + np.arange(steps))
            loads.append(self._loads[number].take(rows, axis=0, mode="clip"))
            targets.append(residuals.take(indices[-1], axis=0, mode="clip").astype(np.float32))
        owners = np.arange(chunks).repeat(runs)
        arrays = (np.stack(plans), owners, *map(np.concatenate, (indices, loads, targets)))
        return Batch(*(torch.from_numpy(array).to(device) for array in arrays))

"""Training batches for the residual adapter. A batch has several steps of each chunk, which is then encoded once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode


class Batch(NamedTuple):
    """Normalised. A run is a number of successive steps in one chunk."""

    # (chunks, horizon, dof)
    plans: Tensor
    # (runs,): the row of `plans` that each run belongs to.
    chunk_of_run: Tensor
    # (runs, steps): each step's row in its chunk.
    indices: Tensor
    # (runs, window + steps - 1, dof): the first step's window, and one more load for each further step.
    loads: Tensor
    # (runs, steps, dof): what the network should answer.
    residuals: Tensor

    def with_noisy_loads(self, rng: np.random.Generator, relative_std: float) -> "Batch":
        """Return a copy with noise in proportion to each load, so that a load of zero stays zero."""
        noise = torch.from_numpy(rng.standard_normal(self.loads.shape, dtype=np.float32)).to(self.loads.device)
        return self._replace(loads=self.loads * (1 + relative_std * noise))


class BatchSampler:
    """Draws batches with `runs` runs from each chunk, each `steps` steps long."""

    def __init__(
        self, episodes: Sequence[ResidualEpisode], scales: Normalisation, window: int, runs: int, steps: int
    ) -> None:
        self._episodes = episodes
        self._scales = scales
        self._window = window
        self._runs = runs
        self._steps = steps
        # As in the live adapter, a window is zero before the episode's start.
        self._loads = [np.pad(scales.load(episode.load), ((window - 1, 0), (0, 0))) for episode in episodes]
        self._chunks = [
            (number, chunk) for number, episode in enumerate(episodes) for chunk in range(len(episode.starts))
        ]

    def draw(self, rng: np.random.Generator, chunks: int, device: str = "cpu") -> Batch:
        """Return a batch of so many random chunks. Past an episode's end, its last frame repeats."""
        runs, steps = self._runs, self._steps
        plans, indices, loads, targets = [], [], [], []
        for choice in rng.integers(len(self._chunks), size=chunks):
            number, chunk = self._chunks[choice]
            episode = self._episodes[number]
            residuals = episode.residuals(chunk, self._scales.action_space) / self._scales.residual_scale
            # The runs start evenly spaced, since neighbouring steps teach nearly the same thing.
            possible_starts = max(len(residuals) - steps + 1, 1)
            starts = ((np.arange(runs) + rng.random()) * possible_starts / runs).astype(int)[:, None]
            frames = episode.starts[chunk] + starts + np.arange(self._window + steps - 1)
            plans.append(self._scales.plan(episode.chunks[chunk]))
            indices.append(starts + np.arange(steps))
            loads.append(self._loads[number].take(frames, axis=0, mode="clip"))
            targets.append(residuals.take(indices[-1], axis=0, mode="clip").astype(np.float32))
        arrays = (np.stack(plans), np.arange(chunks).repeat(runs), *map(np.concatenate, (indices, loads, targets)))
        return Batch(*(torch.from_numpy(array).to(device) for array in arrays))

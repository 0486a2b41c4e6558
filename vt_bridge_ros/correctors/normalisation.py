"""The scales that bring a network's inputs and outputs to a size of about one."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict

from vt_bridge_ros.core.arrays import Array, Configuration, Floats, Load
from vt_bridge_ros.core.config.profile import CARTESIAN, JOINT, ActionSpace
from vt_bridge_ros.core.robot.spaces import GEOMETRIES
from vt_bridge_ros.data.datasets.residuals import ResidualEpisode


class MinimumScales(NamedTuple):
    """One value for each unit: m and rad, or N and Nm; in joint space rad, or Nm."""

    plan: tuple[float, ...]
    load: tuple[float, ...]
    residual: tuple[float, ...]


# Without these, an axis that holds only noise would be scaled up until it looked like signal.
MINIMUM_SCALES = {
    CARTESIAN: MinimumScales(plan=(0.01, 0.1), load=(2.0, 1.0), residual=(0.002, 0.05)),
    JOINT: MinimumScales(plan=(0.02,), load=(1.0,), residual=(0.004,)),
}


class Normalisation(BaseModel):
    """Plans enter a network as offsets from `origin`. Loads and residuals are only scaled, so zero stays zero."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    action_space: ActionSpace
    origin: tuple[float, ...]
    offset_scale: tuple[float, ...]
    load_scale: tuple[float, ...]
    residual_scale: tuple[float, ...]

    @classmethod
    def of(cls, episodes: Sequence[ResidualEpisode], space: ActionSpace) -> Self:
        """Take the origin from the mean plan of these episodes, and the scales from their root mean squares."""
        difference, displace = GEOMETRIES[space]
        minimum = MINIMUM_SCALES[space]
        plans = np.concatenate([episode.chunks[:, 0] for episode in episodes])
        origin = displace(plans[0], difference(plans, plans[0]).mean(0))
        loads = np.concatenate([episode.load for episode in episodes])
        residuals = np.concatenate(
            [episode.residuals(chunk, space) for episode in episodes for chunk in range(len(episode.starts))]
        )
        return cls(
            action_space=space,
            origin=tuple(origin.tolist()),
            offset_scale=column_scales(difference(plans, origin), minimum.plan),
            load_scale=column_scales(loads, minimum.load),
            residual_scale=column_scales(residuals, minimum.residual),
        )

    def plan(self, plan: Configuration) -> Floats:
        offsets = GEOMETRIES[self.action_space].difference(plan, np.array(self.origin))
        return (offsets / self.offset_scale).astype(np.float32)

    def load(self, load: Load) -> Floats:
        return (load / self.load_scale).astype(np.float32)


def column_scales(rows: Array, minima: Sequence[float]) -> tuple[float, ...]:
    """Return a scale for each column. The columns form one group for each minimum, and a group shares its scale."""
    groups = np.square(rows).reshape(len(rows), len(minima), -1)
    return tuple(np.maximum(np.sqrt(groups.sum(-1).mean(0)), minima).repeat(groups.shape[-1]).tolist())

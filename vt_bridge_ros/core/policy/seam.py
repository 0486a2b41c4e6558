"""Blending from one action chunk into the next, so that neither the plan nor its correction jumps.

A new chunk starts near the measured pose, which lags the target, and the corrector gives it a different residual.
Both differences are kept as gaps that are added to the new chunk. They start at their full size, which preserves the
contact force, and then fade linearly over policy.blend steps, or more slowly where that would speed the tool up.
"""

import math

import numpy as np

from vt_bridge_ros.core.arrays import Configuration, Offset, Vector3
from vt_bridge_ros.core.geometry.poses import length
from vt_bridge_ros.core.robot.spaces import Space

# Fading may always move the tool this far in one step, so that a gap closes even while the plan stands still.
MIN_STEP_LIMIT_M = 0.0005
# A gap whose squared length at the tool is below this counts as closed.
_NEGLIGIBLE_GAP_M2 = 1e-18


class ChunkBlender:
    """The blending for one episode, which starts at the configuration `start`. Zero `blend_steps` turn it off."""

    def __init__(self, space: Space, start: Configuration, blend_steps: int) -> None:
        self._space = space
        self._blend_steps = blend_steps
        # The results of the last step, gaps included.
        self._last_nominal = start
        self._last_residual: Offset = np.zeros(len(space.rates))
        self._plan_gap: Offset = np.zeros(len(space.rates))
        self._residual_gap: Offset = np.zeros(len(space.rates))
        # From a change of chunk until its first step: the configuration that would have come next without a jump.
        self._continuation: Configuration | None = None
        self._steps_left = 1
        # The longest step of the tool that the chunks themselves have asked for. Fading never causes a longer one.
        self._step_limit_m = MIN_STEP_LIMIT_M

    def begin_blend(self, old: Configuration, new: Configuration) -> None:
        """Note that a new chunk takes over. `old` and `new` are the rows that each chunk has left to run."""
        if not self._blend_steps:
            return
        space = self._space
        if len(old):
            self._continuation = space.displace(old[0], self._plan_gap)
        else:
            # The arm has been waiting, so it sets off at the new chunk's own velocity.
            second = new[1] if len(new) > 1 else new[0]
            self._continuation = space.displace(self._last_nominal, space.difference(second, new[0]))

    def blend(self, nominal: Configuration, residual: Offset) -> tuple[Configuration, Offset]:
        """Return one step's planned configuration and its residual, each with what is left of its gap added."""
        space = self._space
        if self._continuation is not None:
            self._plan_gap = space.difference(self._continuation, nominal)
            self._residual_gap = self._last_residual - residual
            self._continuation = None
            self._steps_left = self._blend_steps

        # The tool's translation in this step if the gaps did not fade, and the gaps as a translation of the tool.
        unfaded_target = space.displace(space.displace(nominal, self._plan_gap), residual + self._residual_gap)
        last_target = space.displace(self._last_nominal, self._last_residual)
        linear_jacobian = space.jacobian(nominal)[:3]
        tool_step = linear_jacobian @ space.difference(unfaded_target, last_target)
        tool_gap = linear_jacobian @ (self._plan_gap + self._residual_gap)
        self._step_limit_m = max(self._step_limit_m, length(tool_step))

        kept = 1 - min(1 / self._steps_left, _max_fade(tool_step, tool_gap, self._step_limit_m))
        self._steps_left = max(self._steps_left - 1, 1)
        self._plan_gap = kept * self._plan_gap
        self._residual_gap = kept * self._residual_gap

        self._last_nominal = space.displace(nominal, self._plan_gap)
        self._last_residual = residual + self._residual_gap
        return self._last_nominal, self._last_residual


def _max_fade(step: Vector3, gap: Vector3, step_limit_m: float) -> float:
    """Return the largest fraction s of the gap that can be closed in this step, with |step - s gap| <= step_limit_m."""
    gap_squared = float(gap @ gap)
    if gap_squared < _NEGLIGIBLE_GAP_M2:
        return 1.0
    dot = float(step @ gap)
    discriminant = dot**2 + gap_squared * (step_limit_m**2 - float(step @ step))
    return (dot + math.sqrt(max(discriminant, 0))) / gap_squared

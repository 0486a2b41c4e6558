"""The interface between the adapter and a corrector, which users implement too. docs/extending.md is its manual."""

from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vt_bridge_ros.core.arrays import Configuration, Load
from vt_bridge_ros.core.config.profile import CARTESIAN, ActionSpace, Profile
from vt_bridge_ros.core.config.section import Section


class Settings(Section):
    """Base class of a corrector's settings: a frozen pydantic model whose fields all have defaults.

    `vt-bridge train` stores them in the checkpoint, and `--set NAME=VALUE` changes one.
    """


class SensorSample(NamedTuple):
    """What a corrector knows at one sample of the force/torque sensor.

    In Cartesian space, `load` is the wrench on the robot, fx fy fz tx ty tz in base axes and about the tool, and the
    configurations are poses, x y z qx qy qz qw in the base frame. In joint space they are torques and angles.
    """

    # Seconds since the last sample. It is at most 0.02, and it shrinks with the speed of a reduced episode.
    duration: float
    # Tared and unfiltered.
    load: Load
    # Where the arm is.
    measured: Configuration
    # Where the plan, with the offsets from `Corrector.correct`, wants it to be.
    planned: Configuration


class Corrector:
    """Base class of everything that adds an offset to a backbone's plan. By itself it adds nothing.

    A subclass sets `method`, and overrides the hooks for the rates at which it works:

        target = plan + correct(...) + refine(...)

    In Cartesian space an offset is six numbers in base axes: a translation in m, and a rotation vector in rad.
    In joint space it is one angle for each joint.
    """

    # The name by which commands, bags and reports know it.
    method: str = ""
    action_spaces: ClassVar[tuple[ActionSpace, ...]] = (CARTESIAN,)
    # In the class, the defaults. In an instance, the settings that it runs with.
    settings: Settings = Settings()
    # How many rows `correct` gets in its `window`.
    window_length: int = 1

    def __init__(self, profile: Profile, settings: Settings | None = None) -> None:
        self.profile = profile
        if settings is not None:
            self.settings = settings

    def begin_episode(self) -> None:
        """Reset all state. This is called before any other hook, and again before each later episode."""

    def begin_chunk(self, plan: Configuration) -> None:
        """Take the backbone's new plan: `policy.horizon` configurations, one in each row."""

    def correct(self, window: Load, index: int) -> ArrayLike:
        """Return the offset for row `index` of the plan. This is called once in each step, at `policy.rate`.

        Each row of `window` is the mean load over one step. The newest is last, and rows before the episode's start
        are zero. The adapter interpolates between the steps' offsets, and smooths them where the plan changes.
        """
        return np.zeros(window.shape[1])

    def refine(self, sample: SensorSample) -> ArrayLike | None:
        """Return a further offset, or None. This is called at each sensor sample, so at `state_rate`.

        The offset takes the place of the last one, and is not smoothed.
        """
        return None

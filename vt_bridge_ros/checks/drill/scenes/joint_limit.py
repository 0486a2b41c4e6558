"""The tool is turned on toward the stop of an FR3's last joint."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import Person, Scene, Z
from vt_bridge_ros.sim.task import Step


class JointLimit(Scene):
    name = "joint_limit"
    # The tool points down, and is already turned most of the way.
    start = (0.5, 0.0, 0.3, 0.6, -0.8, 0.0, 0.0)

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.turn(-Z, angle=0.9)
        yield from person.pause()

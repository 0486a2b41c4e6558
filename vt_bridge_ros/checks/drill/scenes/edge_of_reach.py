"""The tool is sent to the workspace's far corner, which a UR5e cannot reach."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import DOWNWARD, Person, Scene
from vt_bridge_ros.sim.task import Step


class EdgeOfReach(Scene):
    name = "edge_of_reach"
    start = (0.66, 0.2, 0.4, *DOWNWARD)

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.shift(np.array([0.5, 0.5, 0.7]), speed=0.035, distance=0.07)

"""A horizontal tool presses a wall, and wipes across it."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import Person, Scene, X, Y, box
from vt_bridge_ros.sim.task import Step


class Level(Scene):
    name = "level"
    # The tool points along x.
    start = (0.66, 0.0, 0.35, 0.5**0.5, 0.0, 0.5**0.5, 0.0)
    scene = box("wall", centre="0.69 0 0.35", half_sizes="0.02 0.15 0.1")

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.press(X, force=rng.uniform(8, 25))
        yield from person.pause()
        yield from person.shift(Y, speed=0.05, distance=0.03)
        yield from person.shift(-X, speed=0.06, distance=0.005)

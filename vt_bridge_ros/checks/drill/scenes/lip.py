"""The fingertip moves 5 mm under a lip, presses up against it, and comes down again."""

from collections.abc import Iterator

import numpy as np

from vt_bridge_ros.checks.drill.scene import DOWNWARD, Person, Scene, X, Z, box
from vt_bridge_ros.sim.task import Step


class Lip(Scene):
    name = "lip"
    start = (0.5, 0.0, 0.2, *DOWNWARD)
    scene = box("lip", "0.5 0 0.223", "0.06 0.03 0.004")

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.shift(X, 0.04, 0.015)
        yield from person.press(Z, rng.uniform(8, 30))
        yield from person.pause()
        yield from person.shift(-Z, 0.05, 0.005)

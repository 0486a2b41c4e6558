"""What the sweep's own scenes share. They are tasks with no verdict, whose arm starts at the place of the work."""

from collections.abc import Callable, Iterator

import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.task import Step, Task
from vt_bridge_ros.sim.world import World

X, Y, Z = np.eye(3)
DOWNWARD = (1.0, 0.0, 0.0, 0.0)
LONGEST_MOTION_S = 5.0
# A person waits for an arm that lags this far.
LONGEST_LEAD_M = 0.11


class Scene(Task):
    instruction = "Work until the drill interrupts"
    scene = ""
    # The fingertip's pose at the start.
    start: tuple[float, ...]

    def draw(self, rng: np.random.Generator) -> None:
        self.top = np.array(self.start[:3])

    def judge(self) -> None:
        """There is nothing to achieve."""

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Step]:
        return self.work(Person(self.world, np.array(self.start), rng, period), rng)

    def work(self, person: "Person", rng: np.random.Generator) -> Iterator[Step]:
        raise NotImplementedError


class Person:
    """An operator who also turns the tool and works the gripper, at a pace that is drawn for each motion."""

    def __init__(self, world: World, pose: Array, rng: np.random.Generator, period: float) -> None:
        self._world, self._pose, self._width, self._rng, self._period = world, pose, 0.0, rng, period

    def pause(self) -> Iterator[Step]:
        return iter([(self._pose, self._width)] * round(self._rng.uniform(0.2, 0.5) / self._period))

    def move(self, direction: Array, speed: float, until: Callable[[], object]) -> Iterator[Step]:
        """At up to that speed in m/s."""
        return self._go(np.append(speed * direction, np.zeros(3)), until)

    def shift(self, direction: Array, speed: float, distance: float) -> Iterator[Step]:
        """Until the tool itself has come that far."""
        start = self._world.tip.copy()
        return self.move(direction, speed, lambda: (self._world.tip - start) @ direction > distance)

    def press(self, direction: Array, force: float) -> Iterator[Step]:
        """Slowly, until the tool presses with that many newtons."""
        return self.move(direction, 0.03, lambda: poses.length(self._world.wrench[:3]) > force)

    def turn(self, axis: Array, angle: float) -> Iterator[Step]:
        start = self._pose
        return self._go(
            np.append(np.zeros(3), 0.45 * axis), lambda: poses.difference(self._pose, start)[3:] @ axis > angle
        )

    def grip(self, width: float) -> Iterator[Step]:
        self._width = width
        yield from self.pause()
        yield from self._go(np.zeros(6), lambda: self._world.width == self._world.width_target)

    def _go(self, twist: Array, until: Callable[[], object]) -> Iterator[Step]:
        stride = twist * self._period * self._rng.uniform(0.6, 1)
        for _ in range(round(LONGEST_MOTION_S / self._period)):
            if until():
                return
            if (self._pose[:3] - self._world.tip) @ stride[:3] <= LONGEST_LEAD_M * poses.length(stride[:3]):
                self._pose = poses.displace(self._pose, stride)
            yield self._pose, self._width


def box(name: str, centre: str, half_sizes: str) -> str:
    """MJCF for a fixed block of 20 kN/m."""
    return f'<geom name="{name}" class="surface" type="box" pos="{centre}" size="{half_sizes}" friction="0.3"/>'


class Carrying(Scene):
    """Grasp a block, lift it, carry it aside, set it down and let go."""

    start = (0.5, -0.03, 0.16, *DOWNWARD)
    gravity = True
    graspable = ("block",)

    @staticmethod
    def block_on_a_table(mass: float) -> str:
        # MuJoCo's contacts stiffen with the mass. This keeps the table near 20 kN/m.
        return f"""
<geom name="table" class="object" type="box" pos="0.5 0 0.075" size="0.15 0.2 0.075" priority="1"
      solref="{0.07 * mass**0.5} 1" friction="0.4"/>
<body name="block" pos="0.5 -0.03 0.17"><freejoint/>
  <geom name="block" class="solid" type="box" size="0.02 0.015 0.02" mass="{mass}" rgba="0.95 0.35 0.1 1"/>
</body>"""

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        world = self.world
        yield from person.grip(0.04)
        yield from person.grip(0.0)
        yield from person.shift(Z, 0.06, rng.uniform(0.004, 0.04))
        yield from person.shift(Y, 0.08, 0.05)
        yield from person.pause()
        yield from person.move(-Z, 0.04, lambda: poses.turn_wrench(world.pose[3:], world.wrench)[2] < 1)
        yield from person.grip(0.04)

"""What the sweep's own scenes share. They are tasks with no verdict, whose arm starts at the place of the work."""

from collections.abc import Callable, Iterator

import numpy as np

from vt_bridge_ros.core import arrays
from vt_bridge_ros.core.arrays import Pose, Twist, Vector3
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.sim.task import Step, Task
from vt_bridge_ros.sim.world import World

# The base's unit vectors.
X, Y, Z = np.eye(3)
# The quaternion of a tool that points straight down.
DOWNWARD = (1.0, 0.0, 0.0, 0.0)
MOTION_TIMEOUT_S = 5.0
# The person waits for an arm that lags this far behind the command.
MAX_LEAD_M = 0.11
PRESS_SPEED_M_S = 0.03
TURN_SPEED_RAD_S = 0.45
# The ranges from which a pause is drawn, and each motion's speed as a fraction of the one that is asked for.
PAUSE_S = (0.2, 0.5)
SPEED_FRACTION = (0.6, 1)


class Scene(Task):
    """A task for the sweep. A subclass gives `name`, `start` and `work`, and usually a `scene`."""

    instruction = "Work until the drill interrupts"
    scene = ""
    # The fingertip's pose at the start, x y z qx qy qz qw.
    start: tuple[float, ...]

    def draw(self, rng: np.random.Generator) -> None:
        self.top = np.array(self.start[:3])

    def judge(self) -> None:
        """There is nothing to achieve."""

    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Step]:
        return self.work(Person(self.world, np.array(self.start), rng, period), rng)

    def work(self, person: "Person", rng: np.random.Generator) -> Iterator[Step]:
        """Yield from the person's motions, one after another."""
        raise NotImplementedError


class Person:
    """An operator who also turns the tool and works the gripper. Each method is a motion, to `yield from`.

    Directions and axes are unit vectors in the base's axes. Speeds are the highest that may be drawn, in m/s.
    """

    def __init__(self, world: World, pose: Pose, rng: np.random.Generator, period: float) -> None:
        self._world = world
        self._pose = pose
        self._width = 0.0
        self._rng = rng
        self._period = period

    def pause(self) -> Iterator[Step]:
        periods = round(self._rng.uniform(*PAUSE_S) / self._period)
        return iter([(self._pose, self._width)] * periods)

    def move(self, direction: Vector3, speed: float, until: Callable[[], object]) -> Iterator[Step]:
        """Move in a straight line until the condition holds."""
        return self._follow(np.array([*(speed * direction), 0, 0, 0]), until)

    def shift(self, direction: Vector3, speed: float, distance: float) -> Iterator[Step]:
        """Move in a straight line until the fingertip itself, not the command, has come this distance in m."""
        start = self._world.tip.copy()
        return self.move(direction, speed, lambda: (self._world.tip - start) @ direction > distance)

    def press(self, direction: Vector3, force: float) -> Iterator[Step]:
        """Move slowly until the tool presses with this force in N."""
        return self.move(direction, PRESS_SPEED_M_S, lambda: poses.length(self._world.wrench[:3]) > force)

    def turn(self, axis: Vector3, angle: float) -> Iterator[Step]:
        """Turn the command about an axis by this angle in rad."""
        start = self._pose
        twist = np.array([0, 0, 0, *(TURN_SPEED_RAD_S * axis)])
        return self._follow(twist, lambda: poses.difference(self._pose, start)[3:] @ axis > angle)

    def grip(self, width: float) -> Iterator[Step]:
        """Ask for this width of the gripper in m, and wait until the fingers have stopped."""
        self._width = width
        yield from self.pause()
        yield from self._follow(arrays.zeros(6), lambda: self._world.width == self._world.width_target)

    def _follow(self, twist: Twist, until: Callable[[], object]) -> Iterator[Step]:
        """Move the command at a drawn fraction of this twist, until the condition holds or the time is up."""
        step = twist * self._period * self._rng.uniform(*SPEED_FRACTION)
        for _ in range(round(MOTION_TIMEOUT_S / self._period)):
            if until():
                return
            # Only the lead along the motion counts. Both sides are multiplied by the step's length, which may be zero.
            lead = self._pose[:3] - self._world.tip
            if lead @ step[:3] <= MAX_LEAD_M * poses.length(step[:3]):
                self._pose = poses.displace(self._pose, step)
            yield self._pose, self._width


def box(name: str, centre: str, half_sizes: str) -> str:
    """Return MJCF for a fixed block of 20 kN/m."""
    return f'<geom name="{name}" class="surface" type="box" pos="{centre}" size="{half_sizes}" friction="0.3"/>'


class Carrying(Scene):
    """Grasp a block, lift it, carry it aside, set it down and let go."""

    start = (0.5, -0.03, 0.16, *DOWNWARD)
    gravity = True
    graspable = ("block",)

    @staticmethod
    def block_on_a_table(mass: float) -> str:
        """Return MJCF for the scene, with a block of this mass in kg."""
        # MuJoCo's contacts stiffen with the mass. This time constant keeps the table near 20 kN/m.
        time_constant = 0.07 * mass**0.5
        return f"""
<geom name="table" class="object" type="box" pos="0.5 0 0.075" size="0.15 0.2 0.075" priority="1"
      solref="{time_constant} 1" friction="0.4"/>
<body name="block" pos="0.5 -0.03 0.17"><freejoint/>
  <geom name="block" class="solid" type="box" size="0.02 0.015 0.02" mass="{mass}" rgba="0.95 0.35 0.1 1"/>
</body>"""

    def work(self, person: Person, rng: np.random.Generator) -> Iterator[Step]:
        yield from person.grip(width=0.04)
        yield from person.grip(width=0.0)
        yield from person.shift(Z, speed=0.06, distance=rng.uniform(0.004, 0.04))
        yield from person.shift(Y, speed=0.08, distance=0.05)
        yield from person.pause()
        # The table bears the block once the arm lifts with less than 1 N.
        yield from person.move(-Z, speed=0.04, until=lambda: self.world.wrench_in_base_axes()[2] < 1)
        yield from person.grip(width=0.04)

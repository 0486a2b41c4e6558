"""What a simulated task is, and how one is found: by a shipped name, or as a user's Python file.

examples/button_task.py is a task to copy, and docs/simulation.md lists all that a task may use.
"""

import runpy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Array, Pose, Vector3
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.geometry.poses import are_valid
from vt_bridge_ros.sim.world import World

# The shipped tasks' files, by name.
SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("tasks").glob("[a-z]*.py"))}
# The x and y around which `place` draws a position, in m.
CENTRE = np.array([0.5, 0.0])
# How far from the centre that position can be on each axis, in m.
SCATTER = 0.04
# The `__name__` under which a task's file runs. It tells the classes that the file defines from those it imports.
_MODULE_NAME = "vt_bridge_task"
_MAX_QUOTED_CHARACTERS = 80

# What an operator yields: the fingertip's position; or its pose; or a pose and the gripper's width in m.
type Step = Array | tuple[Pose, float]


def read_step(step: object, task: str) -> tuple[Array, float | None]:
    """Check what the operator of the named task yielded. Return its position or pose, and its width or None."""
    try:
        numbers = np.hstack(step).astype(float) if isinstance(step, tuple | list) else np.asarray(step, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if np.isfinite(numbers).all():
        if numbers.shape == (3,):
            return numbers, None
        if numbers.shape == (7,) and are_valid(numbers):
            return numbers, None
        if numbers.shape == (8,) and are_valid(numbers[:7]):
            return numbers[:7], float(numbers[7])
    quoted = " ".join(repr(step).split())[:_MAX_QUOTED_CHARACTERS]
    raise UserError(
        f"the operator of {task} yields {quoted}; yield a position of 3 numbers, "
        "a pose of 7 with a unit quaternion, or a pose and a width"
    )


class Task(ABC):
    """A scene, its criteria of success, and a scripted operator who demonstrates it.

    Each trial makes a new instance, but all trials share one `world`. Positions are those of the fingertip,
    `world.tip`, in m.
    """

    # Letters, digits and underscores. It names the task in bags and results.
    name: str
    # The sentence that the policy is given.
    instruction: str
    # MJCF for the bodies and geoms in the world.
    scene: str
    # MJCF for what is fixed in the hand. Its frame is at the fingertip, with z pointing out of the hand.
    held = ""
    # MJCF for further sections of the model, such as <asset> and <equality>.
    sections = ""
    # Whether the task's bodies have weight.
    gravity = False
    # The names of the bodies that the fingers can grasp.
    graspable: tuple[str, ...] = ()
    # Where the fingertip is at first touch, as far as the cameras can tell. `draw` sets it.
    top: Vector3

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self.world = world
        # Loose success: the tool has reached the object.
        self.loose = False
        # Strict success: the task is done, with the right force.
        self.strict = False
        # The sideways distance from the object's centre at first touch, in m.
        self.aim_error = float("nan")
        world.grasp.let_go()
        self.draw(rng)
        if self.gravity:
            world.switch_on_gravity()
        world.update()

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> None:
        """Draw a new scene: the object's place, which the cameras show, and the values that only touch reveals.

        It sets `top`, and undoes all that an earlier trial changed in the world.
        """

    @abstractmethod
    def judge(self) -> None:
        """Set `loose` and `strict` once they are reached. It is called after each state period."""

    @abstractmethod
    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Step]:
        """Yield what a person would command, once every `period` seconds. It may read the true state."""

    def press(self, stiffness: float, period: float) -> Iterator[Array]:
        """Yield positions that lead to the load at which the live drill injects a fault.

        `stiffness` is the controller's, in N/m, and `period` the time between two positions, in s.
        """
        raise UserError(f"the drill has no script for {self.name}; drill with a shipped profile")

    def touches(self, one: str, other: str) -> bool:
        """Return whether the geoms of these names are in contact."""
        if not self.world.data.ncon:
            return False
        geoms = {mujoco.mj_name2id(self.world.model, mujoco.mjtObj.mjOBJ_GEOM, name) for name in (one, other)}
        return any(set(pair) == geoms for pair in self.world.data.contact.geom.tolist())


def place(rng: np.random.Generator, height: float) -> Vector3:
    """Return a random position for an object: at this height, and within 4 cm of (0.5, 0) m on x and on y."""
    x, y = CENTRE + rng.uniform(-SCATTER, SCATTER, 2)
    return np.array([x, y, height])


def task_file(reference: str) -> Path:
    """Return the absolute path of a task that is given by its shipped name, in any letter case, or by its path."""
    path = SHIPPED.get(reference.lower(), Path(reference).expanduser())
    if path.suffix != ".py" or not path.is_file():
        raise UserError(f"no task {reference!r}; give a Python file or one of: {', '.join(SHIPPED)}")
    return path.absolute()


@cache
def find_task(reference: str) -> type[Task]:
    """Run the file of a shipped or a user's task, and return the one subclass of `Task` that it defines."""
    path = task_file(reference)
    try:
        namespace = runpy.run_path(str(path), run_name=_MODULE_NAME)
    except Exception as error:  # A user's code raises anything.
        raise UserError(f"{path} does not run ({type(error).__name__}: {first_line(error)}); correct it") from None
    task_classes = [
        value
        for value in namespace.values()
        if isinstance(value, type) and value.__module__ == _MODULE_NAME and issubclass(value, Task)
    ]
    if len(task_classes) != 1:
        raise UserError(
            f"{path} defines {len(task_classes)} subclasses of Task; define one, as docs/simulation.md shows"
        )
    (task_class,) = task_classes
    missing = [key for key in ("name", "instruction", "scene") if not isinstance(getattr(task_class, key, None), str)]
    missing += sorted(task_class.__abstractmethods__)
    if missing:
        raise UserError(f"the task in {path} lacks {', '.join(missing)}; add what is missing")
    if not task_class.name.isidentifier():
        raise UserError(f"the task in {path} is named {task_class.name!r}; use letters, digits and underscores")
    return task_class

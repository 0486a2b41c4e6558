"""What a simulated task is, and how one is found: by a shipped name, or as a user's Python file."""

import runpy
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Array
from vt_bridge_ros.core.errors import UserError, first_line
from vt_bridge_ros.core.geometry.poses import are_valid
from vt_bridge_ros.sim.world import World

SHIPPED = {path.stem: path for path in sorted(Path(__file__).with_name("tasks").glob("[a-z]*.py"))}
CENTRE, SCATTER = np.array([0.5, 0.0]), 0.04

# The fingertip's position; or its pose, x y z qx qy qz qw; or a pose and the gripper's width in m.
type Step = Array | tuple[Array, float]


def read_step(step: object, task: str) -> tuple[Array, float | None]:
    """An operator's position or pose, and its width if it gave one."""
    try:
        numbers = np.hstack(step).astype(float) if isinstance(step, tuple | list) else np.asarray(step, float)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    place, width = (numbers[:7], float(numbers[7])) if numbers.shape == (8,) else (numbers, None)
    if not (np.isfinite(numbers).all() and (place.shape == (3,) or (place.shape == (7,) and are_valid(place)))):
        raise UserError(
            f"the operator of {task} yields {' '.join(repr(step).split())[:80]}; yield a position of 3 numbers, "
            "a pose of 7 with a unit quaternion, or a pose and a width"
        )
    return place, width


class Task(ABC):
    """One trial's scene. Positions are those of the fingertip, `world.tip`."""

    name: str
    instruction: str
    # MJCF: bodies in the world, bodies in the hand, and further sections of the model.
    scene: str
    held = ""
    sections = ""
    # Whether the task's bodies have weight, and the names of those that the fingers can grasp.
    gravity = False
    graspable: tuple[str, ...] = ()
    # Where the fingertip is at first touch, as far as the cameras can tell.
    top: Array

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self.world = world
        self.loose = self.strict = False
        self.aim_error = float("nan")
        world.grasp.let_go()
        self.draw(rng)
        if self.gravity:
            world.switch_on_gravity()
        world.update()

    @abstractmethod
    def draw(self, rng: np.random.Generator) -> None:
        """Place the object, which the cameras show, and choose the values that only touch reveals."""

    @abstractmethod
    def judge(self) -> None:
        """Called after each state period. Set `loose` and `strict` once they are reached."""

    @abstractmethod
    def operator(self, rng: np.random.Generator, period: float) -> Iterator[Step]:
        """What a person would command, once each period. It may read the true state."""

    def press(self, stiffness: float, period: float) -> Iterator[Array]:
        """For the drill: positions that lead to the load at which a fault is injected."""
        raise UserError(f"the drill has no script for {self.name}; drill with a shipped profile")

    def touches(self, one: str, other: str) -> bool:
        """Whether the geoms of these names are in contact."""
        if not self.world.data.ncon:
            return False
        pair = {mujoco.mj_name2id(self.world.model, mujoco.mjtObj.mjOBJ_GEOM, name) for name in (one, other)}
        return any(set(each) == pair for each in self.world.data.contact.geom.tolist())


def place(rng: np.random.Generator, height: float) -> Array:
    return np.append(CENTRE + rng.uniform(-SCATTER, SCATTER, 2), height)


def task_file(reference: str) -> Path:
    path = SHIPPED.get(reference.lower(), Path(reference).expanduser())
    if path.suffix != ".py" or not path.is_file():
        raise UserError(f"no task {reference!r}; give a Python file or one of: {', '.join(SHIPPED)}")
    return path.absolute()


@cache
def find_task(reference: str) -> type[Task]:
    path = task_file(reference)
    try:
        defined = runpy.run_path(str(path), run_name="vt_bridge_task").values()
    except Exception as error:  # A user's code raises anything.
        raise UserError(f"{path} does not run ({type(error).__name__}: {first_line(error)}); correct it") from None
    classes = (each for each in defined if isinstance(each, type) and each.__module__ == "vt_bridge_task")
    if len(kinds := [each for each in classes if issubclass(each, Task)]) != 1:
        raise UserError(f"{path} defines {len(kinds)} subclasses of Task; define one, as docs/simulation.md shows")
    (kind,) = kinds
    texts = [key for key in ("name", "instruction", "scene") if not isinstance(getattr(kind, key, None), str)]
    if missing := [*texts, *sorted(kind.__abstractmethods__)]:
        raise UserError(f"the task in {path} lacks {', '.join(missing)}; add what is missing")
    if not kind.name.isidentifier():
        raise UserError(f"the task in {path} is named {kind.name!r}; use letters, digits and underscores")
    return kind

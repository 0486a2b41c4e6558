"""`drill --sweep`: faults and episodes' ends at random moments of any task, without DDS and on all cores.

The cases are split into runs, each with one profile, one task and one seed. A run takes the task's operator through
its episode twice. The first time shows how long the episode is, and when the tool is loaded. The second time, the
process forks at each drawn moment, and the child runs that case.
"""

import json
import math
import os
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from hashlib import sha256
from itertools import product
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from vt_bridge_ros.checks.drill.cases import (
    EPISODE_END,
    FAULTS,
    GUARD_KILLED,
    OUTAGES,
    PARENT_KILLED,
    SOFTWARE_STOP,
    Case,
    Row,
)
from vt_bridge_ros.checks.drill.monitors import History
from vt_bridge_ros.checks.drill.scene import Scene
from vt_bridge_ros.checks.drill.wrong_sign import WRONG_SIGN, can_have_wrong_sign
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import TELEOP, FollowRequest
from vt_bridge_ros.sim.cell import TASK_SCRIPT, arm_of
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.task import SHIPPED, find_task, task_file
from vt_bridge_ros.system.files import write_atomically
from vt_bridge_ros.system.profiles import load_profile, with_simulation
from vt_bridge_ros.system.resources import code_digest
from vt_bridge_ros.system.workers import workers

# The files of the sweep's own scenes, by name.
SCENES = {path.stem: path for path in sorted(Path(__file__).with_name("scenes").glob("[a-z]*.py"))}
MOCK_PROFILES = ("fr3_demo", "fr3_joint_demo", "ur5e_demo")
# The Cartesian mocks also run with this softer controller, whose clip still allows the full force.
SOFT_CONTROLLER = {"stiffness": 400.0, "error_clip": 0.2}
MIN_CASES_PER_RUN = 8
MAX_CASES_PER_RUN = 50
# This fraction of the moments is drawn from those at which the tool is loaded, and the rest from the whole episode.
LOADED_FRACTION = 0.6
# The tool is loaded above this norm of its wrench.
LOADED_THRESHOLD_N = 2.0
# This fraction of the cases has a second fault.
PAIR_FRACTION = 0.2
_ROWS = TypeAdapter(list[Row])


def default_profiles() -> list[Profile]:
    """Return the shipped mocks, and the Cartesian ones again with a soft controller."""
    profiles = [load_profile(name) for name in MOCK_PROFILES]
    cartesian = [profile for profile in profiles if not profile.controller.joint_stiffness]
    return profiles + [_with_section(profile, "controller", SOFT_CONTROLLER) for profile in cartesian]


def sweep(
    profiles: Sequence[Profile], tasks: Sequence[str], faults: Sequence[str], count: int, seed: int, out: Path | None
) -> list[Row]:
    """Run `count` cases, spread over every profile with every task, and return their rows.

    Without tasks, it takes the shipped ones and its own scenes. Without faults, it takes all. Each finished run is kept
    in `out`, if that is given, and is not run again.
    """
    if tasks:
        files = [SCENES.get(task.lower()) or task_file(task) for task in tasks]
    else:
        files = [*SHIPPED.values(), *SCENES.values()]
    task_profiles = [profile_with_task(profile, file) for profile, file in product(profiles, files)]

    rng = np.random.default_rng(seed)
    rounds = math.ceil(count / (MAX_CASES_PER_RUN * len(task_profiles)))
    run_profiles = [task_profiles[index] for _ in range(rounds) for index in rng.permutation(len(task_profiles))]
    # A small sweep takes a few cases from each of some combinations, since a run costs as much as several cases.
    min_runs = len(files) if tasks else 1
    run_profiles = run_profiles[: max(math.ceil(count / MIN_CASES_PER_RUN), min_runs)]
    case_counts = [len(part) for part in np.array_split(np.arange(count), len(run_profiles))]
    jobs = [
        partial(_cached_run, out, profile, faults, case_count, int(rng.integers(2**31)))
        for profile, case_count in zip(run_profiles, case_counts, strict=True)
        if case_count
    ]
    with workers(abrupt=True) as run:
        return [row for rows in run(jobs, "sweep") for row in rows]


def profile_with_task(profile: Profile, file: Path) -> Profile:
    """Return the profile with the task in this file. For one of the sweep's scenes, home is the scene's start."""
    profile = with_simulation(profile, task=str(file))
    task_class = find_task(str(file))
    if not issubclass(task_class, Scene):
        return profile
    start = np.array(task_class.start)
    position = start[:3] - arm_of(profile).tool_to_tip * poses.tool_axis(start)
    return _with_section(profile, "home", {"position": position.tolist(), "orientation": start[3:].tolist()})


def undisturbed_episode(profile: Profile, seed: int) -> Iterator[tuple[Rig, History]]:
    """Run the operator's undisturbed episode, and yield the rig and its history after each period."""
    with Rig(profile, seed, TASK_SCRIPT) as rig:
        rig.simulator.robot.renders_images = False
        rig.begin(FollowRequest("sweep", TELEOP))
        history = History(rig)
        while not rig.is_demonstration_over:
            rig.tick(rig.operator)
            history.observe(detected=False)
            if not rig.guard.status.reason:
                yield rig, history


def run_in_fork(case: Callable[[], Row]) -> Row:
    """Run a case in a child process, and return its row. The rig in this process stays as it is.

    A running operator is a generator, which cannot be copied in any other way.
    """
    read_end, write_end = os.pipe()
    child = os.fork()
    if child == 0:
        # The child answers in JSON: with a row, with a user error's text, or after any other error with nothing.
        try:
            os.write(write_end, json.dumps(asdict(case())).encode())
        except UserError as error:
            os.write(write_end, json.dumps(str(error)).encode())
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(write_end)
    with os.fdopen(read_end) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    if not text:
        raise UserError("a case ended with the error above; correct the task")
    answer = json.loads(text)
    if isinstance(answer, str):
        raise UserError(answer)
    return Row(**answer)


def _with_section(profile: Profile, section: str, changes: Mapping[str, object]) -> Profile:
    """Return the profile with some keys of one section changed."""
    settings = profile.model_dump()
    settings[section] |= changes
    return Profile.model_validate(settings)


def _cached_run(out: Path | None, profile: Profile, faults: Sequence[str], count: int, seed: int) -> list[Row]:
    """Return a run's rows. With `out`, they are kept there under a hash of the settings and the task's source."""
    if out is None:
        return _run(profile, faults, count, seed)
    assert profile.sim
    settings = f"{profile.model_dump_json()} {faults} {count} {seed} {code_digest()}".encode()
    key = sha256(settings + Path(profile.sim.task).read_bytes()).hexdigest()[:16]
    path = out / f"{key}.json"
    if not path.exists():
        write_atomically(path, _ROWS.dump_json(_run(profile, faults, count, seed)))
    try:
        return _ROWS.validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged; remove it, and its cases are run again") from None


def _run(profile: Profile, faults: Sequence[str], count: int, seed: int) -> list[Row]:
    """Run `count` cases in one episode of the profile's task."""
    rng = np.random.default_rng(seed)
    moments = _draw_moments(rng, profile, count, seed)
    rows = []
    for tick, (rig, history) in enumerate(undisturbed_episode(profile, seed)):
        while moments and moments[0] == tick:
            moments.pop(0)
            (case_rng,) = rng.spawn(1)
            case = Case(rig, profile, history, case_rng)
            case_faults = _draw_faults(rng, profile, faults)
            rows.append(run_in_fork(partial(case.run, case_faults, rig.simulator.task.name, seed)))
        if not moments:
            break
    return rows


def _draw_moments(rng: np.random.Generator, profile: Profile, count: int, seed: int) -> list[int]:
    """Run the episode once, and return `count` of its periods' indices in order, most of them loaded ones."""
    is_loaded = np.array(
        [poses.length(rig.simulator.world.wrench) > LOADED_THRESHOLD_N for rig, _ in undisturbed_episode(profile, seed)]
    )
    if not len(is_loaded):
        assert profile.sim
        raise UserError(f"the operator of {profile.sim.task} trips the guard at once; start it at the fingertip")
    weights = (1 - LOADED_FRACTION) / len(is_loaded) + LOADED_FRACTION * is_loaded / max(is_loaded.sum(), 1)
    return sorted(rng.choice(len(is_loaded), count, p=weights / weights.sum()).tolist())


def _draw_faults(rng: np.random.Generator, profile: Profile, faults: Sequence[str]) -> list[str]:
    """Return one of these faults, or two. Without any, all are drawn, and the episode's end three times as often."""
    choices = list(faults or (EPISODE_END, EPISODE_END, *FAULTS))
    if not can_have_wrong_sign(profile):
        choices = [fault for fault in choices if fault != WRONG_SIGN] or [EPISODE_END]
    first = str(rng.choice(choices))
    second_choices = [fault for fault in choices if _can_follow(first, fault)]
    if second_choices and rng.random() < PAIR_FRACTION:
        return [first, str(rng.choice(second_choices))]
    return [first]


def _can_follow(first: str, second: str) -> bool:
    if second == first:
        return False
    # Two outages would be one.
    if first in OUTAGES and second in OUTAGES:
        return False
    # A lost guard can neither be stopped nor lose its parent.
    return not (first == GUARD_KILLED and second in (EPISODE_END, SOFTWARE_STOP, PARENT_KILLED))

"""`drill --sweep`: faults and endings at random moments of any task, in one process each and on all cores.

A run takes a task's operator through an episode twice. The first time shows how long it is. The second time, the
process forks at each drawn moment, and the child lives through that case.
"""

import json
import os
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from functools import partial
from hashlib import sha256
from itertools import product
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError

from vt_bridge_ros.checks.drill.cases import END, FAULTS, OUTAGES, Approach, Case, Row
from vt_bridge_ros.checks.drill.scene import Scene
from vt_bridge_ros.core.config.profile import ControllerKind, Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import TELEOP, FollowRequest
from vt_bridge_ros.sim.arms import HAND_LENGTH
from vt_bridge_ros.sim.cell import TASK, arm_of
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.task import SHIPPED, find_task, task_file
from vt_bridge_ros.system.files import write_whole
from vt_bridge_ros.system.profiles import load_profile, with_simulation
from vt_bridge_ros.system.workers import workers

SCENES = {path.stem: path for path in sorted(Path(__file__).with_name("scenes").glob("[a-z]*.py"))}
MOCKS = ("fr3_demo", "fr3_joint_demo", "ur5e_demo")
# The Cartesian mocks also run with this softer controller, whose clip still allows the full force.
SOFT = {"stiffness": 400.0, "error_clip": 0.2}
FEWEST_CASES_IN_A_RUN = 8
MOST_CASES_IN_A_RUN = 50
# The shares of the cases that come while the tool is loaded, and that are pairs of faults.
LOADED_SHARE = 0.6
PAIR_SHARE = 0.2
LOADED_N = 2.0
_ROWS = TypeAdapter(list[Row])


def default_profiles() -> list[Profile]:
    profiles = [load_profile(name) for name in MOCKS]
    soft = [_changed(each, controller=SOFT) for each in profiles if not each.controller.joint_stiffness]
    return profiles + soft


def sweep(
    profiles: Sequence[Profile], tasks: Sequence[str], faults: Sequence[str], count: int, seed: int, out: Path | None
) -> list[Row]:
    """Without tasks, the shipped ones and the sweep's own scenes. Without faults, all.

    Each finished run is kept in `out`, if that is given, and not run again.
    """
    files = [SCENES.get(each.lower()) or task_file(each) for each in tasks] or [*SHIPPED.values(), *SCENES.values()]
    settings = [staged(profile, file) for profile, file in product(profiles, files)]
    rng = np.random.default_rng(seed)
    rounds = -(-count // (MOST_CASES_IN_A_RUN * len(settings)))
    order = [settings[index] for _ in range(rounds) for index in rng.permutation(len(settings))]
    # A small sweep takes a few cases from each of some settings, since a run costs as much as several cases.
    order = order[: max(-(-count // FEWEST_CASES_IN_A_RUN), len(files) if tasks else 1)]
    shares = (len(each) for each in np.array_split(np.arange(count), len(order)))
    jobs = [
        partial(_kept_run, out, profile, faults, share, int(rng.integers(2**31)))
        for profile, share in zip(order, shares, strict=True)
        if share
    ]
    with workers(abrupt=True) as run:
        return [row for rows in run(jobs, "sweep") for row in rows]


def staged(profile: Profile, file: Path) -> Profile:
    profile, kind = with_simulation(profile, task=str(file)), find_task(str(file))
    if not issubclass(kind, Scene):
        return profile
    start = np.array(kind.start)
    position = start[:3] - (HAND_LENGTH - arm_of(profile).tool) * poses.tool_axis(start)
    return _changed(profile, home={"position": position.tolist(), "orientation": start[3:].tolist()})


def _changed(profile: Profile, **sections: dict[str, object] | dict[str, float]) -> Profile:
    settings = profile.model_dump()
    return Profile.model_validate(settings | {name: settings[name] | keys for name, keys in sections.items()})


def episode(profile: Profile, seed: int) -> Iterator[tuple[Rig, Approach]]:
    """The rig and its way so far, after each period of an undisturbed episode."""
    with Rig(profile, seed, TASK) as rig:
        rig.simulator.robot.filming = False
        rig.begin(FollowRequest("sweep", TELEOP))
        approach = Approach(rig)
        while not (rig.simulator.trial.operator_done or rig.guard.status.reason) and rig.now.ros < rig.deadline:
            rig.tick(rig.operator)
            approach.observe(detected=False)
            if not rig.guard.status.reason:
                yield rig, approach


def _kept_run(out: Path | None, profile: Profile, faults: Sequence[str], count: int, seed: int) -> list[Row]:
    if out is None:
        return _run(profile, faults, count, seed)
    assert profile.sim
    settings = f"{profile.model_dump_json()} {faults} {count} {seed}".encode()
    path = out / f"{sha256(settings + Path(profile.sim.task).read_bytes()).hexdigest()[:16]}.json"
    if not path.exists():
        write_whole(path, _ROWS.dump_json(_run(profile, faults, count, seed)))
    try:
        return _ROWS.validate_json(path.read_bytes())
    except ValidationError:
        raise UserError(f"{path} is damaged; remove it, and its cases are run again") from None


def _run(profile: Profile, faults: Sequence[str], count: int, seed: int) -> list[Row]:
    loaded = np.array([poses.length(rig.simulator.world.wrench) > LOADED_N for rig, _ in episode(profile, seed)])
    if not len(loaded):
        assert profile.sim
        raise UserError(f"the operator of {profile.sim.task} trips the guard at once; start it at the fingertip")
    rng = np.random.default_rng(seed)
    chances = (1 - LOADED_SHARE) / len(loaded) + LOADED_SHARE * loaded / max(loaded.sum(), 1)
    moments, rows = sorted(rng.choice(len(loaded), count, p=chances / chances.sum()).tolist()), []
    for tick, (rig, approach) in enumerate(episode(profile, seed)):
        while moments and moments[0] == tick:
            moments.pop(0)
            case = Case(rig, profile, approach, rng.spawn(1)[0])
            rows.append(in_a_fork(partial(case.run, _draw(rng, profile, faults), rig.simulator.task.name, seed)))
        if not moments:
            break
    return rows


def _draw(rng: np.random.Generator, profile: Profile, faults: Sequence[str]) -> list[str]:
    """One fault, or two. The plain end of an episode comes three times as often as any other."""
    choices = list(faults or (END, END, *FAULTS))
    # An admittance arm does not start with a wrong sign, so it cannot meet one in mid-episode.
    if profile.controller_kind == ControllerKind.ADMITTANCE:
        choices = [each for each in choices if each != "wrench sign"] or [END]
    first = str(rng.choice(choices))
    # A lost guard can neither be stopped nor lose its parent, and two outages would be one.
    others = [each for each in choices if each != first and not (first in OUTAGES and each in OUTAGES)]
    if first == "guard killed":
        others = [each for each in others if each not in (END, "software e-stop", "parent killed")]
    return [first, str(rng.choice(others))] if others and rng.random() < PAIR_SHARE else [first]


def in_a_fork(case: Callable[[], Row]) -> Row:
    """A running operator cannot be copied in any other way."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writing, json.dumps(asdict(case())).encode())
        except UserError as error:
            os.write(writing, json.dumps(str(error)).encode())
        except Exception:
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        answer = json.loads(pipe.read() or '"a case ended with the error above; correct the task"')
    os.waitpid(child, 0)
    if isinstance(answer, str):
        raise UserError(answer)
    return Row(**answer)

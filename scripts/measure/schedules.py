"""Both schedules on the same simulated trials, at two inference times."""

import argparse
from itertools import product
from pathlib import Path

import numpy as np

from vt_bridge_ros.backbones.loading import load_backbone
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.correctors.loading import load_corrector
from vt_bridge_ros.evaluation.trials.plans import trial_plan
from vt_bridge_ros.sim.rollout import roll_out
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.progress import print_line, progress

HEADING = """| Inference | Schedule | Strict | Task time | Idle steps | Longest step at a seam / inside | Peak force |
|---|---|---|---|---|---|---|"""


def longest_steps(rollout, space):
    """Return the target's longest step into a new chunk, and its longest inside one, in mm."""
    goals = np.array([space.pose(space.displace(each.nominal, each.residual))[:3] for each in rollout.steps])
    steps = 1000 * np.linalg.norm(np.diff(goals, axis=0), axis=1)
    seams = np.diff([each.chunk for each in rollout.steps]) > 0
    return steps[seams].max(initial=0), steps[~seams].max(initial=0)


def row(profile, rollouts):
    times = [seconds(each.trial.strict - each.status.start) for each in rollouts if each.trial.strict]
    seams, inside = np.array([longest_steps(each, space_of(profile)) for each in rollouts]).T
    cells = (
        f"{1000 * profile.policy.latency:.0f} ms",
        profile.policy.schedule,
        f"{len(times)} of {len(rollouts)}",
        f"{np.median(times):.1f} s" if times else "",
        f"{np.mean([each.idle for each in rollouts]):.1f}",
        f"{seams.max():.1f} / {inside.max():.1f} mm, longer at a seam in {(seams > inside).sum()}",
        f"{max(each.peak_force for each in rollouts):.0f} N",
    )
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbone")
    parser.add_argument("corrector", type=Path)
    parser.add_argument("--profile", default="fr3_demo")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    given = load_profile(options.profile)
    seeds = [trial.seed for trial in trial_plan(Path(), ["any"], options.trials, options.seed)]
    print_line(HEADING)
    for latency, schedule in product((0.16, 0.5), ("interleaved", "asynchronous")):
        policy = given.policy.model_copy(update={"latency": latency, "schedule": schedule})
        profile = given.model_copy(update={"policy": policy})
        backbone = load_backbone(options.backbone, profile)
        corrector = load_corrector(options.corrector, profile)
        rollouts = [roll_out(profile, seed, backbone, corrector) for seed in progress(seeds, schedule, inner=True)]
        print_line(row(profile, rollouts))
        backbone.close()


if __name__ == "__main__":
    main()

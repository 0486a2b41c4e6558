"""Train `dual-rate` on all imported episodes but one, for each in turn, and give the pooled errors of the position.

.venv/bin/python scripts/measure/held_out_runs.py EPISODES
"""

from pathlib import Path

import numpy as np
import typer

from vt_bridge_ros.correctors.curves import Curves
from vt_bridge_ros.correctors.mlp.training import Examples
from vt_bridge_ros.data.bags.folders import find_bags
from vt_bridge_ros.data.loading.imported import profile_for
from vt_bridge_ros.data.quality.fitness import demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE
from vt_bridge_ros.training.from_bags import contacts, default_steps, learn, validation_errors


def main(episodes: Path, seed: int = 0) -> None:
    bags = find_bags([episodes])
    profile = profile_for(bags, load_profile(DEFAULT_PROFILE))
    found = {each.path.name: contacts(each, profile) for each in demonstrations(bags, profile, "read", Use.DUAL_RATE)}
    runs = {name: examples for name, examples in found.items() if len(examples.inputs)}
    rows = {}
    for name, unseen in runs.items():
        known = Examples.joined([examples for other, examples in runs.items() if other != name])
        weights, _ = learn(known, unseen, default_steps(known), seed, Curves())
        rows[name] = validation_errors(weights, known, unseen)
    counts = [len(each.inputs) for each in runs.values()]
    rows[f"all {sum(counts)} samples"] = np.sqrt(np.average(np.square(list(rows.values())), axis=0, weights=counts))
    print(f"{'RMS, mm':20} {'dual-rate':>9} {'zero':>9} {'linear':>9}")
    for name, row in rows.items():
        print(f"{name:20}", *(f"{1000 * each:9.1f}" for each in row))


if __name__ == "__main__":
    typer.run(main)

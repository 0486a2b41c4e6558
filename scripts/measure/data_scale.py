"""Time and peak memory of `inspect`, `dataset` and `residuals` on many episodes of 60 s.

.venv/bin/python scripts/measure/data_scale.py out/demo/backbone /tmp/scale --count 50 --count 500
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import typer

from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.data.labels import Labels, Outcome, mark
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.system.processes import vt_bridge_command
from vt_bridge_ros.system.profiles import load_profile

PROFILE = "fr3_sim"
LENGTH_S = 60


def record(path: Path) -> None:
    """The scripted press, and then the same commands back and forth, at 1 kHz with two cameras at 30 Hz."""
    profile = load_profile(PROFILE)
    with Rig(profile, 0, "task") as rig, rig.recording(path, Labels(episode="long", instruction="Press the pump")):
        rig.begin(FollowRequest("long", TELEOP))
        targets: list[np.ndarray] = []
        while not rig.simulator.trial.operator_done:
            rig.tick(rig.operator)
            targets.append(rig.guard.target)
        again = iter((targets[::-1] + targets) * LENGTH_S)
        while seconds(rig.now.ros - rig.guard.status.start) < LENGTH_S:
            rig.tick(lambda: Command(rig.now.ros, "", next(again), None))
    mark(path, Outcome.STRICT)


def main(backbone: Path, out: Path, count: list[int] = [50]) -> None:  # noqa: B006
    if not (original := out / "episode").exists():
        record(original)
    for size in count:
        bags = out / f"bags_{size}"
        for number in range(size):
            if not (copy := bags / f"episode_{number:04d}").exists():
                shutil.copytree(original, copy, copy_function=os.link)
        for name, *options in (
            ["inspect", "--strict"],
            ["dataset", "--out", out / "result"],
            ["residuals", "--backbone", backbone, "--out", out / "result"],
        ):
            began = time.monotonic()
            command = vt_bridge_command(name, bags, "--profile", PROFILE, *options)
            _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
            taken, cpu = time.monotonic() - began, usage.ru_utime + usage.ru_stime
            print(
                f"{name:10} {size:4} episodes {taken:6.0f} s, CPU {cpu:6.0f} s, {usage.ru_maxrss / 1024:5.0f} MiB",
                flush=True,
            )
            shutil.rmtree(out / "result", ignore_errors=True)
            if status:
                raise SystemExit(f"{name} failed")


if __name__ == "__main__":
    typer.run(main)

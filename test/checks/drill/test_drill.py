"""The drill, whose figures are in simulated time and so do not depend on this computer's speed."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.commands import refusal, run
from support.profiles import lab_profile

from vt_bridge_ros.checks.drill.live import skip_reason
from vt_bridge_ros.checks.drill.live_faults import FAULTS
from vt_bridge_ros.checks.drill.scoring import FaultRecord, score
from vt_bridge_ros.core.messages import Truth
from vt_bridge_ros.system.profiles import load_profile

# What only real processes show. The sweep has the other faults in `make test`.
QUICK = {
    "fr3_demo": ("adapter killed", "chunk jumps", "guard killed", "Ctrl-C"),
    "ur5e_demo": ("wrench frozen", "guard killed", "parent killed"),
}


@pytest.mark.parametrize(
    ("name", "faults"),
    [
        *(pytest.param(name, faults, id=name) for name, faults in QUICK.items()),
        *(
            pytest.param(
                name,
                tuple(fault for fault in FAULTS if fault not in faults and not skip_reason(fault, load_profile(name))),
                id=f"{name}, the rest",
                marks=[pytest.mark.slow, pytest.mark.timeout(900)],
            )
            for name, faults in QUICK.items()
        ),
    ],
)
def test_every_response_is_safe(name, faults):
    result = run("drill", "--json", "--profile", name, *(f"--fault={fault}" for fault in faults), timeout=850)
    assert result.returncode == 0, result.stderr
    rows = json.loads(result.stdout)["faults"]
    robot = name.removesuffix("_demo")
    assert [(row["name"], row["robot"], row["safe"]) for row in rows] == [(fault, robot, True) for fault in faults]
    pressed = [row for row in rows if row["name"] != "trip in mid-wipe"]
    assert all(39 < row["peak_force_n"] < 66 and (row["held"] or row["seconds_to_safe"] > 0.1) for row in pressed)
    assert min(row["peak_force_n"] for row in rows) > 7


def record(peak=45.0, detected_ms=50, released_ms=300, speed=0.1, aside=0.0, rise=0.0):
    """Return a safe response to a fault at time zero, unless an argument spoils it.

    After the detection the force is `rise` N higher, and the tool `aside` m off its path. Targets are accepted after
    0.5 s.
    """

    def truth(ms):
        is_responding = ms > detected_ms
        force = peak + rise if is_responding else peak
        return Truth(
            time=ms * 10**6,
            position=np.array([aside if is_responding else 0.0, 0, 0]),
            speed=speed,
            force=0.0 if ms >= released_ms else force,
            accepted=ms > 500,
            tripped=ms >= detected_ms,
        )

    before = [Truth(time=0, position=np.zeros(3), speed=0, force=40, accepted=True, tripped=False)]
    after = [truth(ms) for ms in range(0, 1200, 10)]
    return FaultRecord(before, after, injected_at=0, reason="why", stayed_stopped=True)


@pytest.mark.parametrize(
    ("unsafe", "problem"),
    [
        (record(peak=67), "more than 10%"),
        (record(detected_ms=110), "detection took"),
        (record(released_ms=600), "not under 5 N"),
        (record(released_ms=5000), "not under 5 N"),
        (record(rise=11), "rose by 11 N"),
        (record(speed=0.25), "moved at"),
        (record(aside=0.021), "approach path"),
        (replace(record(), stayed_stopped=False), "stay stopped"),
    ],
)
def test_each_breach_is_unsafe(profile, unsafe, problem):
    assert score("fault", record(), profile, fast=True).safe
    judged = score("fault", unsafe, profile, fast=True)
    assert not judged.safe
    (only_problem,) = judged.problems
    assert problem in only_problem


def test_after_an_outage_the_deadline_starts_with_the_first_accepted_target_and_the_whole_time_is_given(profile):
    judged = score("fault", replace(record(released_ms=900), outage_end=0, outage_s=2.0), profile, fast=False)
    assert (judged.safe, judged.seconds_to_release, judged.seconds_to_safe) == (True, 0.38, 2.38)


def test_the_drill_never_runs_on_a_real_robot(tmp_path):
    assert "which the drill never moves" in refusal("drill", "--profile", lab_profile(tmp_path, "fr3"))

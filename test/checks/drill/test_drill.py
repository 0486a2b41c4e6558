"""The drill, whose figures are in simulated time and so do not depend on this computer's speed."""

import json
from dataclasses import replace

import numpy as np
import pytest
from support.commands import refusal, run
from support.profiles import lab_profile

from vt_bridge_ros.checks.drill.live import FAULTS, why_not
from vt_bridge_ros.checks.drill.scoring import Course, score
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
                tuple(each for each in FAULTS if each not in faults and not why_not(each, load_profile(name))),
                id=f"{name}, the rest",
                marks=[pytest.mark.slow, pytest.mark.timeout(900)],
            )
            for name, faults in QUICK.items()
        ),
    ],
)
def test_every_response_is_safe(name, faults):
    result = run("drill", "--json", "--profile", name, *(f"--fault={each}" for each in faults), timeout=850)
    assert result.returncode == 0, result.stderr
    rows = json.loads(result.stdout)["faults"]
    assert [(row["name"], row["robot"], row["safe"]) for row in rows] == [(each, name[:-5], True) for each in faults]
    pressed = [row for row in rows if row["name"] != "trip in mid-wipe"]
    assert all(39 < row["peak_force_n"] < 66 and (row["held"] or row["seconds_to_safe"] > 0.1) for row in pressed)
    assert min(row["peak_force_n"] for row in rows) > 7


def course(peak=45.0, detected=50, released=300, speed=0.1, aside=0.0, rise=0.0):
    def force(ms):
        return 0.0 if ms >= released else peak + rise * (ms > detected)

    after = [
        Truth(ms * 10**6, np.array([aside * (ms > detected), 0, 0]), speed, force(ms), ms > 500, ms >= detected)
        for ms in range(0, 1200, 10)
    ]
    return Course([Truth(0, np.zeros(3), 0, 40, True, False)], after, 0, "why", True)


@pytest.mark.parametrize(
    ("unsafe", "problem"),
    [
        (course(peak=67), "more than 10%"),
        (course(detected=110), "detection took"),
        (course(released=600), "not under 5 N"),
        (course(released=5000), "not under 5 N"),
        (course(rise=11), "rose by 11 N"),
        (course(speed=0.25), "moved at"),
        (course(aside=0.021), "approach path"),
        (replace(course(), stayed_stopped=False), "stay stopped"),
    ],
)
def test_each_breach_is_unsafe(profile, unsafe, problem):
    assert score("fault", course(), profile, fast=True).safe
    judged = score("fault", unsafe, profile, fast=True)
    assert (judged.safe, [problem in each for each in judged.problems]) == (False, [True])


def test_after_an_outage_the_deadline_starts_with_the_first_accepted_target_and_the_whole_time_is_given(profile):
    judged = score("fault", replace(course(released=900), returned=0, outage_s=2.0), profile, fast=False)
    assert (judged.safe, judged.seconds_to_release, judged.seconds_to_safe) == (True, 0.38, 2.38)


def test_the_drill_never_runs_on_a_real_robot(tmp_path):
    assert "which the drill never moves" in refusal("drill", "--profile", lab_profile(tmp_path, "fr3"))

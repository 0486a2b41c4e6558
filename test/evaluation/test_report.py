import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from support.bags import rewrite

from vt_bridge_ros.core.commands import TrialState
from vt_bridge_ros.data.labels import verdict
from vt_bridge_ros.evaluation.plans import MAX_EPISODES, demonstration_plan, trial_plan
from vt_bridge_ros.evaluation.report import write_report
from vt_bridge_ros.evaluation.statistics import Rate


@given(st.integers(0, 100), st.integers(0, 100))
def test_intervals_are_wilsons(successes, failures):
    trials = successes + failures
    expected = binomtest(successes, trials).proportion_ci(method="wilson") if trials else (0, 1)
    assert Rate(successes, trials).interval == pytest.approx(tuple(expected), abs=1e-9)


@pytest.mark.parametrize(
    ("loose", "strict", "trip", "outcome"),
    [
        (5, 9, "", "strict"),
        (5, 9, "force", "failed"),
        (5, 11, "", "loose"),
        (11, 0, "", "failed"),
        (0, 0, "", "failed"),
    ],
)
def test_a_trip_or_a_late_press_is_no_success(loose, strict, trip, outcome):
    assert verdict(TrialState(20, "pump", "", 0, 1, loose, strict), 10, trip)["outcome"] == outcome


def test_no_trial_has_a_demonstrations_scene_and_methods_share_theirs(tmp_path):
    shown = {each.seed for seed in range(3) for each in demonstration_plan(tmp_path, MAX_EPISODES, seed)}
    trials = [each for seed in range(3) for each in trial_plan(tmp_path, ["a", "b"], 100, seed)]
    one, other = ({each.seed for each in trials if each.method == method} for method in "ab")
    assert (len(one), one) == (300, other)
    assert not one & shown


def test_methods_are_shuffled_for_each_placement_and_more_trials_extend_the_plan(tmp_path):
    plan = trial_plan(tmp_path, ["a", "b"], 100, 0)
    assert 35 < [each.method for each in plan[::2]].count("a") < 65
    assert all(one.seed == other.seed for one, other in zip(plan[::2], plan[1::2], strict=True))
    assert trial_plan(tmp_path, ["b", "a"], 10, 0) == plan[:20]


def test_a_report_counts_outcomes_and_keeps_text_as_text(demonstrations, profile, tmp_path):
    method = r"<script>$\frac$"
    cases = [("strict", ""), ("strict", "<b>force"), ("loose", ""), ("failed", ""), ("interrupted", ""), ("void", "")]
    bags = [
        rewrite(demonstrations[n].path, tmp_path / f"bag{n}", profile, method=method, outcome=outcome, trip=trip)
        for n, (outcome, trip) in enumerate(cases)
    ]
    write_report(bags, profile, tmp_path)
    (row,) = json.loads((tmp_path / "results.json").read_text())["rows"]
    expected = {"task": "pump", "robot": "fr3", "method": method, "trials": 4, "strict": 1, "loose": 2, "trips": 1}
    expected["voided"] = 2
    assert row.items() >= expected.items()
    assert 30 < row["peak_force_n"] == max(row["trial_peaks_n"]) < 55

    page = (tmp_path / "report.html").read_text()
    assert "1/2 = 50% [9, 91]" in page
    assert "bag4: its outcome is interrupted" in page
    assert not re.search("<script|<b>|<link", page)
    assert re.findall(r'src="([^;]*)', page) == ["data:image/png", "data:image/webp"]

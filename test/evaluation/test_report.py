import json
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from support.bags import rewrite

from vt_bridge_ros.core.messages import TrialState
from vt_bridge_ros.data.labels import Labels, verdict
from vt_bridge_ros.evaluation.report.page import write_report
from vt_bridge_ros.evaluation.report.pairs import compare
from vt_bridge_ros.evaluation.report.results import Rollout, Row, collect
from vt_bridge_ros.evaluation.report.statistics import Paired, Rate
from vt_bridge_ros.evaluation.trials.plans import MAX_EPISODES, demonstration_plan, trial_plan


@given(st.integers(0, 100), st.integers(0, 100))
def test_intervals_are_wilsons(successes, failures):
    trials = successes + failures
    expected = binomtest(successes, trials).proportion_ci(method="wilson") if trials else (0, 1)
    assert Rate(successes, trials).interval == pytest.approx(tuple(expected), abs=1e-9)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 40))
def test_the_paired_test_is_mcnemars_and_its_interval_holds_the_difference(ahead, behind, alike):
    paired = Paired(ahead + behind + alike, ahead, behind)
    assert paired.p == pytest.approx(binomtest(ahead, ahead + behind).pvalue if ahead + behind else 1)
    assert paired.interval[0] < (ahead - behind) / paired.pairs <= paired.interval[1]


def test_the_paired_interval_covers_the_truth_in_95_of_100():
    counts = np.random.default_rng(0).multinomial(60, [0.25, 0.05, 0.7], 2000)
    intervals = np.array([Paired(60, ahead, behind).interval for ahead, behind, _ in counts.tolist()])
    assert 0.93 < np.mean((intervals[:, 0] < 0.2) & (intervals[:, 1] > 0.2)) < 0.97


def test_trials_pair_by_scene_or_by_number_and_a_condition_only_with_its_method():
    def row(method, outcomes, condition="", scenes=True):
        labels = {n: Labels(outcome=outcome, seed=n if scenes else None) for n, outcome in outcomes.items()}
        rollouts = [Rollout(Path(f"{method}_{n:04d}"), each, 0, *[np.zeros(1)] * 4, 0) for n, each in labels.items()]
        return Row("pump", "fr3", method, scenes, rollouts, 0, condition)

    for scenes in (True, False):
        worse = row("a", {1: "loose", 2: "strict", 3: "failed", 4: "failed"}, scenes=scenes)
        better = row("b", {3: "strict", 2: "loose", 1: "strict", 9: "strict"}, scenes=scenes)
        found = compare([worse, row("a", {2: "failed"}, "drift", scenes), better])
        assert [(each.one.name, each.other.name, each.paired) for each in found] == [
            ("b", "a", (3, 2, 1)),
            ("a", "a, drift", (1, 1, 0)),
        ]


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
    write_report(*collect(bags, profile), profile, tmp_path)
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

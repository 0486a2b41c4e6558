"""The statistics of a report, the plans of trials, and the report's files."""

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
from vt_bridge_ros.data.labels import Labels, trial_outcome_labels
from vt_bridge_ros.evaluation.report.page import write_report
from vt_bridge_ros.evaluation.report.pairs import compare
from vt_bridge_ros.evaluation.report.results import Rollout, Row, collect_rows
from vt_bridge_ros.evaluation.report.statistics import Paired, Rate
from vt_bridge_ros.evaluation.trials.plans import MAX_EPISODES, demonstration_plan, trial_plan


@given(st.integers(0, 100), st.integers(0, 100))
def test_intervals_are_wilsons(successes, failures):
    trials = successes + failures
    expected = binomtest(successes, trials).proportion_ci(method="wilson") if trials else (0, 1)
    assert Rate(successes, trials).interval == pytest.approx(tuple(expected), abs=1e-9)


@given(st.integers(0, 40), st.integers(0, 40), st.integers(1, 40))
def test_the_paired_test_is_mcnemars_and_its_interval_holds_the_difference(only_one, only_other, ties):
    paired = Paired(only_one + only_other + ties, only_one, only_other)
    assert paired.p == pytest.approx(binomtest(only_one, only_one + only_other).pvalue if only_one + only_other else 1)
    assert paired.interval[0] < (only_one - only_other) / paired.pairs <= paired.interval[1]


def test_the_paired_interval_covers_the_truth_in_95_of_100():
    counts = np.random.default_rng(0).multinomial(60, [0.25, 0.05, 0.7], 2000)
    intervals = np.array([Paired(60, only_one, only_other).interval for only_one, only_other, _ in counts.tolist()])
    assert 0.93 < np.mean((intervals[:, 0] < 0.2) & (intervals[:, 1] > 0.2)) < 0.97


def test_trials_pair_by_scene_or_by_number_and_a_condition_only_with_its_method():
    def row(method, outcomes, condition="", scenes=True):
        rollouts = []
        for number, outcome in outcomes.items():
            labels = Labels(outcome=outcome, seed=number if scenes else None)
            curves = dict.fromkeys(("time", "desired_height", "executed_height", "force"), np.zeros(1))
            rollouts.append(Rollout(Path(f"{method}_{number:04d}"), labels, start=0, peak_force=0, **curves))
        return Row("pump", "fr3", method, simulated=scenes, rollouts=rollouts, voided=0, condition=condition)

    for scenes in (True, False):
        worse = row("a", {1: "loose", 2: "strict", 3: "failed", 4: "failed"}, scenes=scenes)
        better = row("b", {3: "strict", 2: "loose", 1: "strict", 9: "strict"}, scenes=scenes)
        comparisons = compare([worse, row("a", {2: "failed"}, "drift", scenes), better])
        assert [(pair.one.name, pair.other.name, pair.paired) for pair in comparisons] == [
            ("b", "a", Paired(pairs=3, only_one=2, only_other=1)),
            ("a", "a, drift", Paired(pairs=1, only_one=1, only_other=0)),
        ]


@pytest.mark.parametrize(
    ("loose_time", "strict_time", "trip", "outcome"),
    [
        (5, 9, "", "strict"),
        (5, 9, "force", "failed"),
        (5, 11, "", "loose"),
        (11, 0, "", "failed"),
        (0, 0, "", "failed"),
    ],
)
def test_a_trip_or_a_late_press_is_no_success(loose_time, strict_time, trip, outcome):
    # A time of zero means never.
    state = TrialState(20, "pump", "", 0, 1, loose_time, strict_time)
    deadline = 10
    assert trial_outcome_labels(state, deadline, trip)["outcome"] == outcome


def test_no_trial_has_a_demonstrations_scene_and_methods_share_theirs(tmp_path):
    demonstrated = {trial.seed for seed in range(3) for trial in demonstration_plan(tmp_path, MAX_EPISODES, seed)}
    trials = [trial for seed in range(3) for trial in trial_plan(tmp_path, ["a", "b"], 100, seed)]
    one, other = ({trial.seed for trial in trials if trial.method == method} for method in "ab")
    assert len(one) == 300
    assert one == other
    assert not one & demonstrated


def test_methods_are_shuffled_for_each_placement_and_more_trials_extend_the_plan(tmp_path):
    plan = trial_plan(tmp_path, ["a", "b"], 100, 0)
    assert 35 < [trial.method for trial in plan[::2]].count("a") < 65
    assert all(one.seed == other.seed for one, other in zip(plan[::2], plan[1::2], strict=True))
    assert trial_plan(tmp_path, ["b", "a"], 10, 0) == plan[:20]


def test_a_report_counts_outcomes_and_keeps_text_as_text(demonstrations, profile, tmp_path):
    method = r"<script>$\frac$"
    cases = [("strict", ""), ("strict", "<b>force"), ("loose", ""), ("failed", ""), ("interrupted", ""), ("void", "")]
    bags = [
        rewrite(demonstrations[n].path, tmp_path / f"bag{n}", profile, method=method, outcome=outcome, trip=trip)
        for n, (outcome, trip) in enumerate(cases)
    ]
    write_report(*collect_rows(bags, profile), profile, tmp_path)
    (row,) = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert (row["task"], row["robot"], row["method"]) == ("pump", "fr3", method)
    expected = {"trials": 4, "strict": 1, "loose": 2, "trips": 1, "voided": 2}
    assert row.items() >= expected.items()
    assert 30 < row["peak_force_n"] == max(row["trial_peaks_n"]) < 55

    page = (tmp_path / "report.html").read_text()
    assert "1/2 = 50% [9, 91]" in page
    assert "bag4: its outcome is interrupted" in page
    assert not re.search("<script|<b>|<link", page)
    assert re.findall(r'src="([^;]*)', page) == ["data:image/png", "data:image/webp"]

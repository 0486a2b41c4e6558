"""A user's own corrector, as one Python file."""

import shutil
from textwrap import dedent, indent
from types import SimpleNamespace

import numpy as np
import pytest
from support.commands import here
from support.lookup import Lookup
from support.profiles import changed

from vt_bridge_ros import SensorSample, UserError, load_corrector, roll_out
from vt_bridge_ros.correctors.loading import describe_together, identify_together
from vt_bridge_ros.nodes.graph.description import describe_graph

REFINE = "def refine(self, sample):\n    return [0, 0, -0.001, 0, 0, 0]\n"
TRAINABLE = """
settings = MySettings()

@classmethod
def train(cls, job):
    return TrainingResult({"depth": job.settings.depth_m * len(job.training)}, 0.002)

def refine(self, sample):
    return [0, 0, -self.weights["depth"], 0, 0, 0]
"""


def write(folder, body=REFINE, base="Corrector", name='"mine"', file="mine.py"):
    """The class's body begins in line 6."""
    (folder / file).write_text(
        "from vt_bridge_ros import Corrector, Settings, TrainableCorrector, TrainingResult\n"
        "class MySettings(Settings):\n    depth_m: float = 0.001\n"
        f"class Mine({base}):\n    method = {name}\n{indent(dedent(body), '    ')}"
    )
    return folder / file


def depth(corrector):
    return -corrector.refine(SensorSample(0.001, np.zeros(6), None, None))[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"body": "def refine(self"}, r"does not run: SyntaxError .*line 6"),
        ({"body": "import nothing_like_it"}, r"does not run: ModuleNotFoundError in line 6"),
        ({"body": "raise SystemExit"}, "does not run: SystemExit"),
        ({"base": "object"}, "defines 0 subclasses of Corrector"),
        ({"name": '""'}, "needs a name"),
        ({"name": '"../up"'}, "needs a name"),
        ({"name": '"Backbone"'}, "as one of ours is"),
        ({"name": '"force-servo"'}, "as one of ours is"),
        ({"body": "def refien(self, sample): pass"}, "would add nothing"),
        ({"body": f"def begin_epsiode(self): pass\n{REFINE}"}, "rename it to `begin_episode`"),
        ({"body": f"settings = MySettings\n{REFINE}"}, r"write `settings = MySettings\(\)`"),
        ({"body": f"window_length = 0\n{REFINE}"}, "`window_length` of 0"),
        ({"body": f"action_spaces = ('joint',)\n{REFINE}"}, 'add "cartesian" to its `action_spaces`'),
        ({"body": f"def __init__(self): pass\n{REFINE}"}, "must pass its arguments on"),
        ({"body": "def refine(self, sample): return sample.force"}, "`refine` raised AttributeError in line 6"),
        ({"body": "def refine(self, sample): return [0, 0, 1]"}, r"returned \[0, 0, 1\]; return an offset of 6"),
        ({"body": "def correct(self, window, index): pass"}, "`correct` returned None"),
        ({"body": "def refine(self, sample): return sample.load * float('nan')"}, "not finite"),
        ({"body": TRAINABLE}, "derive it from TrainableCorrector"),
        ({"base": "TrainableCorrector"}, "has no trainer"),
        ({"body": TRAINABLE, "base": "TrainableCorrector"}, "must be trained"),
    ],
)
def test_a_mistake_is_named_before_anything_moves(profile, tmp_path, arguments, message):
    with pytest.raises(UserError, match=message):
        load_corrector(write(tmp_path, **arguments), profile)


def test_a_file_runs_however_its_editor_saved_it_and_prints_nothing_into_our_output(profile, tmp_path, capsys):
    text = write(tmp_path, f"print('déjà')\n{REFINE}").read_text()
    (path := tmp_path / "My corrector.PY").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert depth(load_corrector(str(path), profile)) == 0.001
    assert capsys.readouterr().out == ""
    assert describe_graph("fr3_demo", "remote", [path]).nodes["adapter"][-1] == f"--checkpoint={path}"


def test_an_exception_in_mid_press_trips_the_guard_with_its_line(demonstrations, episodes, profile, tmp_path):
    path = write(tmp_path, "def refine(self, sample):\n    assert sample.load[2] < 5, 'too firm'\n")
    path.write_text(path.read_text().replace("< 5", "< 5 or sample.load[0] == 10"))
    rollout = roll_out(profile, demonstrations[8].seed, Lookup(episodes[8], profile), load_corrector(path, profile))
    assert "`refine` raised AssertionError in line 7 (too firm)" in rollout.trip


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"predict": lambda *_: np.zeros((50, 8))}, r"shape \(50, 8\), not \(1, 50, 8\)"),
        ({"predict": lambda *_: np.zeros((1, 50, 7))}, "rows of x y z qx qy qz qw gripper"),
        ({}, "the backbone has no `predict`"),
    ],
)
def test_a_users_backbone_that_cannot_run_is_an_error_and_no_failed_trial(profile, changes, message):
    with pytest.raises(UserError, match=message):
        roll_out(profile, 1, SimpleNamespace(history=0, reset=lambda seed: None, **changes))


def test_arrays_that_it_changes_in_place_are_its_own(demonstrations, episodes, profile, tmp_path):
    body = """
    def begin_chunk(self, plan):
        plan[:] = 0

    def refine(self, sample):
        for array in sample[1:]:
            array[:] = 0
    """
    short = changed(profile, time_limit=1)
    alone, corrected = (
        roll_out(short, demonstrations[8].seed, Lookup(episodes[8], profile), corrector)
        for corrector in (None, load_corrector(write(tmp_path, body), profile))
    )
    assert np.ptp(alone.executed_heights) > 0.005
    assert np.array_equal(alone.executed_heights, corrected.executed_heights)


def test_a_checkpoint_holds_code_settings_and_weights_but_a_strangers_code_runs_only_when_named(
    folder, profile, tmp_path, monkeypatch
):
    path, out = write(tmp_path, TRAINABLE, "TrainableCorrector"), tmp_path / "checkpoint"
    assert "its error is 2.0 mm." in here("train", folder, "--method", path, "--set", "depth_m=0.002", "--out", out)
    path.unlink()
    corrector = load_corrector(out, profile)
    assert (depth(corrector), corrector.settings.depth_m) == (pytest.approx(6 * 0.002), 0.002)

    foreign = shutil.copytree(out, tmp_path / "downloaded")
    with (foreign / "corrector.py").open("a") as file:
        file.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n")
    with pytest.raises(UserError, match="has not run on this computer"):
        load_corrector(foreign, profile)
    assert not (tmp_path / "ran").exists()
    assert depth(load_corrector(foreign / "corrector.py", profile)) == depth(load_corrector(foreign, profile))
    assert len({identify_together(describe_together([each], profile)) for each in (out, foreign)}) == 2


def test_a_corrector_without_a_trainer_gets_a_checkpoint_of_its_settings(folder, profile, tmp_path):
    path = write(tmp_path, "settings = MySettings()\n" + REFINE.replace("0.001", "self.settings.depth_m"))
    here("train", folder, "--method", path, "--set", "depth_m=0.003", "--out", tmp_path / "deeper")
    assert [depth(load_corrector(each, profile)) for each in (path, tmp_path / "deeper")] == [0.001, 0.003]


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        ("1 / 0", "failed: ZeroDivisionError in line 8"),
        ("{}", "returned no TrainingResult"),
        ("TrainingResult({'depth': float('nan')})", "NaN or infinity in depth"),
        ("TrainingResult({'model': object()})", "'model' cannot be stored"),
    ],
)
def test_a_trainer_that_fails_leaves_no_checkpoint(folder, tmp_path, returned, message):
    path = write(tmp_path, f"@classmethod\ndef train(cls, job):\n    return {returned}\n{REFINE}", "TrainableCorrector")
    with pytest.raises(UserError, match=message):
        here("train", folder, "--method", path, "--out", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [path]

"""A user's mistake gives one line and exit status 2."""

import pytest
from support.commands import refusal


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["up", "--profile", "nowhere.yaml"], "no profile 'nowhere.yaml'"),
        (["up", "--backbone", "nowhere"], "no backbone checkpoint in nowhere"),
        (["up", "--corrector", "nowhere"], "corrector.json not found"),
        (["node", "backbone"], "needs a --checkpoint"),
        (["node", "guard", "--profil", "lab.yaml"], "no option --profil"),
        (["dataset", "nowhere", "--out", "out"], "nowhere does not exist"),
        (["finetune", ".", "--out", "out"], "made by `vt-bridge dataset`"),
        (["train", ".", "--out", "out"], "finished `vt-bridge residuals`"),
        (["train", ".", "--out", "out", "--method", "servo"], "no method 'servo'; choose from force-servo"),
        (["benchmark", "--out", "out", "--task", "door"], "no task 'door'; give a Python file or one of: plug"),
        (["report", ".", "--out", "out"], "holds no bags"),
        (["episode", "mark", ".", "strict"], "no readable metadata.yaml"),
        (["demo", "--out", "/dev/null/demo"], "not a directory"),
    ],
)
def test_something_missing(arguments, message, tmp_path):
    assert message in refusal(*arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_demo_does_not_take_the_users_own_data_for_a_finished_step(tmp_path):
    (tmp_path / "dataset").mkdir()
    assert "dataset exists" in refusal("demo", "--out", tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("limits: {forse: 40}", "unknown key limits.forse; did you mean force?"),
        ("cameras: {wrist: {topic: /wrist/image}}", "no messages on /wrist/image"),
        ("wrench: {frame: tool0}", "in frame 'fr3_hand_tcp', but the profile's wrench.frame is 'tool0'"),
    ],
)
def test_a_mistake_in_the_profile(settings, message, tmp_path):
    (tmp_path / "lab.yaml").write_text(f"extends: fr3_demo\n{settings}\n")
    assert message in refusal("up", "--profile", "lab.yaml", cwd=tmp_path)

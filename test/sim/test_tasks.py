"""The shipped tasks need the right force, and a user's task runs or is told what is wrong with it."""

from pathlib import Path

import numpy as np
import pytest
from support.driving import for_seconds, force, peak, run
from support.profiles import changed

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest
from vt_bridge_ros.sim.cell import PRESS_SCRIPT, TASK_SCRIPT
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.simulator import Simulator
from vt_bridge_ros.sim.task import SHIPPED, find_task
from vt_bridge_ros.system.profiles import load_profile

EXAMPLE = Path(__file__).parents[2] / "examples" / "button_task.py"


def without_images(profile, task, **changes):
    """Return the profile with this task, and with cameras too slow to cost any time."""
    return changed(profile, sim={"task": task, "image_rate": 0.001, **changes})


def operate(profile, seed, targets=None, shift=0.0):
    """Run the operator, or replay targets `shift` metres lower. Return strict success, and the operator's targets."""
    sent = []
    with Rig(profile, seed, TASK_SCRIPT) as rig:
        rig.begin(FollowRequest("trial", TELEOP))
        while targets is None and not rig.simulator.trial.operator_done and rig.now.ros < rig.deadline:
            rig.tick(rig.operator)
            sent.append(rig.guard.target)
        for target in targets or ():
            rig.tick(lambda target=target: Command(rig.now.ros, "", target - shift * np.eye(7)[2], None))
        return bool(rig.simulator.trial.strict) and not rig.guard.status.reason, sent


@pytest.mark.parametrize(
    ("task", "shifts"), [("whiteboard", (-0.005, 0.005)), ("switch", (0.016,)), ("plug", (-0.02,))]
)
def test_the_operator_succeeds_and_the_same_motion_with_another_force_does_not(profile, task, shifts):
    profile = without_images(profile, task)
    succeeded, targets = operate(profile, 2)
    assert succeeded
    assert not any(operate(profile, 2, targets, shift)[0] for shift in shifts)


@pytest.mark.slow
@pytest.mark.parametrize("task", SHIPPED)
def test_operators_succeed_and_replays_of_another_trial_mostly_fail(profile, task):
    profile = without_images(profile, task)
    episodes = [operate(profile, seed) for seed in range(20)]
    simulator = Simulator(profile)
    assert np.mean([succeeded for succeeded, _ in episodes]) >= 0.95

    def place(seed):
        simulator.reset(seed)
        return simulator.task.top[:2]

    # From farther away than this, a replay misses the object or a tenth of the mark.
    near = [n for n in range(140) if (abs(place(n % 20) - place(100 + n)) < (0.02, 0.04)).all()]
    successes = sum(operate(profile, 100 + n, episodes[n % 20][1])[0] for n in near)
    print(f"{task}: {successes} of 140 replays succeed")
    assert successes / 140 < 0.2


def test_the_guard_takes_the_force_off_a_seated_plug_without_pulling_at_it(profile):
    with Rig(without_images(profile, "plug"), 3, PRESS_SCRIPT) as rig:
        rig.begin(FollowRequest("trial", TELEOP))
        run(rig, lambda: force(rig) > 48, rig.operator)
        rig.guard.trip("stop")
        run(rig, lambda: rig.guard.status.at_rest)
        assert peak(run(rig, for_seconds(rig, 0.3))) < 4
        assert rig.simulator.task.gripped > 0.005
        rig.guard.reset(rig.now)
        rig.guard.home(rig.now)
        run(rig, lambda: rig.guard.status.at_rest)
        assert rig.guard.status.reason == ""
        assert rig.simulator.task.gripped < 0.001


def test_a_trip_in_mid_wipe_lifts_the_eraser_and_does_not_drag_it_back(profile):
    with Rig(without_images(profile, "whiteboard"), 3, PRESS_SCRIPT) as rig:
        rig.begin(FollowRequest("trial", TELEOP))
        task = rig.simulator.task
        tip = rig.simulator.world.tip
        run(rig, lambda: tip[1] > task.top[1] + 0.06 and force(rig) > 5, rig.operator)
        before = tip.copy()
        rig.guard.trip("stop")
        run(rig, lambda: rig.guard.status.at_rest)
        assert force(rig) < 1
        assert np.linalg.norm(tip - before) < 0.005


def test_the_cameras_show_no_hidden_height_or_tilt(profile):
    simulator = Simulator(without_images(profile, "whiteboard"))
    world = simulator.world
    before = world.render("scene")
    world.data.mocap_pos[world.model.body("board").mocapid[0], 2] += 0.01
    world.update()
    assert np.array_equal(before, world.render("scene"))
    world.close()


def test_a_mock_can_be_softer_than_its_profile_and_drift(profile):
    with Rig(without_images(profile, "pump", stiffness_share=0.8, drift=4), 0) as rig:
        rig.settle()
        start = rig.simulator.world.tip[2]
        bias = rig.guard.status.bias
        rig.wait(5)
        assert np.linalg.norm(rig.guard.inputs.wrench(bias)[:3]) == pytest.approx(4, abs=0.5)
        rig.simulator.world.push(np.array([0, 0, 18.0]))
        rig.wait(1.5)
        assert rig.simulator.world.tip[2] - start == pytest.approx(18 / 720, abs=0.002)


@pytest.mark.parametrize("robot", ["fr3_demo", "ur5e_demo"])
def test_the_example_task_is_done_by_its_operator(robot):
    succeeded, _ = operate(without_images(load_profile(robot), str(EXAMPLE)), 1)
    assert succeeded


def test_a_copy_of_the_example_saved_on_windows_runs_from_a_profile_beside_it(tmp_path):
    (tmp_path / "button.py").write_text(EXAMPLE.read_text(), encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "lab.yaml").write_text("extends: fr3_demo\nsim: {task: button.py, image_rate: 0.001}\n")
    succeeded, _ = operate(load_profile(str(tmp_path / "lab.yaml")), 0)
    assert succeeded


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("class Button(Task):", "class Button:", "defines 0 subclasses"),
        ("def judge", "def jugde", "lacks judge"),
        ('name = "button"', 'name = "../button"', "letters, digits and underscores"),
        ("import Hand", "import Hnad", "does not run.*Hnad"),
        ('type="cylinder"', 'type="tube"', "MuJoCo refuses.*tube"),
    ],
)
def test_a_mistake_in_a_task_is_named(profile, tmp_path, old, new, message):
    path = tmp_path / "button.py"
    path.write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        Simulator(without_images(profile, str(path)))


def test_a_shipped_task_is_found_in_any_letter_case():
    assert find_task("Whiteboard").name == "whiteboard"

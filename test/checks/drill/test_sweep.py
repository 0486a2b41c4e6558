"""`drill --sweep`, as a lab runs it."""

import json

import pytest
from support.commands import refusal, run

# A user's task that grasps and lifts. Each test puts what the operator yields in the place of STEP.
TASK = '''
import numpy as np
from vt_bridge_ros.sim.task import Task

class Lift(Task):
    name = "lift"
    instruction = "Lift the cube"
    gravity = True
    graspable = ("cube",)
    scene = """
<geom class="object" type="box" pos="0.5 0 0.125" size="0.1 0.1 0.125"/>
<body name="cube" pos="0.5 0 0.275"><freejoint/>
  <geom class="solid" type="box" size="0.015 0.01 0.025" mass="0.4"/>
</body>
"""

    def draw(self, rng):
        self.top = self.world.tip.copy()

    def judge(self):
        pass

    def operator(self, rng, period):
        pose = np.append(self.top, [1, 0, 0, 0])
        for width in (0.03, 0):
            yield from [STEP] * round(0.35 / period)
        assert self.world.grasp.body == "cube"
        for height in np.arange(0, 0.04, 0.04 * period):
            yield pose + height * np.eye(7)[2]
'''


def swept(*options):
    result = run("drill", "--json", "--sweep", *options, timeout=400)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["faults"]


def test_a_seeded_sweep_is_safe_at_every_moment():
    rows = swept(40, "--seed", 5)
    assert len(rows) == 40
    assert all(row["safe"] for row in rows)
    assert len({row["name"] for row in rows}) > 10
    assert len({(row["robot"], row["action_space"]) for row in rows}) > 1
    assert sum(row["force_before_n"] > 5 for row in rows) > 5
    assert all(row["final_force_n"] < 5 or row["held"] for row in rows)


def test_a_labs_own_task_is_swept_and_the_same_seed_gives_the_same_rows(tmp_path):
    task = tmp_path / "lift.py"
    task.write_text(TASK.replace("STEP", "(pose, width)"))
    options = 3, "--task", task, "--profile", "fr3_demo", "--fault", "Episode end"
    rows = swept(*options, "--out", tmp_path / "kept")
    assert [(row["task"], row["name"]) for row in rows] == [("lift", "episode end")] * 3
    assert all(0 <= row["moment_s"] < 1.8 for row in rows)
    assert swept(*options) == rows
    (kept,) = (tmp_path / "kept").iterdir()
    kept.write_text(kept.read_text().replace("episode end", "from the file"))
    assert {row["name"] for row in swept(*options, "--out", tmp_path / "kept")} == {"from the file"}


@pytest.mark.parametrize("step", ["pose[:6]", "(pose, 'wide')"])
def test_an_operator_that_yields_something_else_gets_one_line(tmp_path, step):
    task = tmp_path / "lift.py"
    task.write_text(TASK.replace("STEP", step))
    result = run("drill", "--sweep", 1, "--task", task, "--profile", "fr3_demo")
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    assert result.stderr.splitlines()[-1].startswith("error: the operator of lift yields")


def test_a_task_needs_a_sweep():
    assert "add --sweep" in refusal("drill", "--task", "pump")

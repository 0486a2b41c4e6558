"""Tables, arrays and LeRobot datasets come in as the same episode, or are refused with the cause."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation
from support.commands import here
from support.foreign import PUBLIC, fingerprint, needs_public_data

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.correctors.checkpoint import read_weights
from vt_bridge_ros.data.bags.folders import find_bags
from vt_bridge_ros.data.loading.imported import profile_for
from vt_bridge_ros.data.provenance import read_dataset_record
from vt_bridge_ros.data.quality.fitness import demonstrations as fit_bags
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.importing import writing
from vt_bridge_ros.importing.mapping import load_mapping
from vt_bridge_ros.nodes.graph.description import describe_graph

EXAMPLES = Path(__file__).parents[2] / "config" / "mappings"
HEADER = ["t", "x", "y", "z", "qx", "qy", "qz", "qw", *(f"goal_{n}" for n in range(7)), *(f"ft.{n}" for n in range(6))]
MAPPING = """
robot: fr3
stiffness: 9e2
instruction: Press
time: {column: t, unit: s}
pose:
  position: x, y, z
  unit: m
  orientation: [qx, qy, qz, qw]
  rotation: xyzw
desired:
  position: goal[0:3]
  unit: m
  orientation: goal[3:7]
  rotation: xyzw
wrench:
  force: ft[0:3]
  torque: ft[3:6]
  unit: N
  sign: on_robot
  axes: tool
"""


def table_of(episode, step=20_000_000):
    """Sample an episode into the columns of HEADER."""
    times = np.arange(episode.start, episode.end, step)
    sensors = episode.sensors
    return np.column_stack(
        [(times - times[0]) / 1e9, sensors.pose.at(times), episode.desired.at(times), sensors.wrench.at(times)]
    )


def save(path, table):
    np.savetxt(path, table, delimiter=",", header=",".join(HEADER), comments="")
    return path


def run_import(tmp_path, sources, mapping=MAPPING):
    (tmp_path / "mapping.yaml").write_text(mapping)
    return here("import", *sources, "--mapping", tmp_path / "mapping.yaml", "--out", tmp_path / "out")


def imported(tmp_path, profile, use=Use.DUAL_RATE):
    bags = find_bags([tmp_path / "out"])
    return list(fit_bags(bags, profile_for(bags, profile), "", use))


@pytest.fixture(scope="module")
def table(episodes):
    return table_of(episodes[0])


@pytest.mark.parametrize(
    ("rotation", "write"),
    [
        ("wxyz", lambda turn: turn.as_quat(scalar_first=True)),
        ("rotation_vector", lambda turn: turn.as_rotvec()),
        ("roll_pitch_yaw\n  angle_unit: deg", lambda turn: turn.as_euler("xyz", degrees=True)),
        ("yaw_pitch_roll", lambda turn: turn.as_euler("ZYX")),
    ],
)
def test_other_units_signs_and_rotations_give_the_same_episode(rotation, write, table, profile, tmp_path):
    arrays = {
        "t": 1.7e12 + 1000 * table[:, 0],
        "place": 1000 * table[:, 1:4].T,
        "goal": table[:, 8:15],
        "ft": -table[:, 15:],
    }
    np.savez(tmp_path / "run.npz", turn=write(Rotation.from_quat(table[:, 4:8])), **arrays)
    pose = f"position: Place\n  unit: MM\n  orientation: turn\n  rotation: {rotation}\n"
    mapping = MAPPING[: MAPPING.index("position")] + pose + MAPPING[MAPPING.index("desired") :]
    run_import(tmp_path, [tmp_path / "run.npz"], mapping.replace("unit: s", "unit: ms").replace("on_robot", "by_robot"))
    (episode,) = imported(tmp_path, profile)
    assert_allclose(poses.difference(episode.sensors.pose.values, table[:, 1:8]), 0, atol=1e-9)
    assert np.array_equal(episode.sensors.wrench.values, table[:, 15:])
    assert_allclose(np.diff(episode.desired.stamps), 2e7, atol=1000)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[qx, qy, qz, qw]\n  rotation: xyzw", "[qx, qy, qz, qw]\n  rotation: wxyz", "are in the order xyzw"),
        ("7]\n  rotation: xyzw", "7]\n  rotation: wxyz", "or else desired.rotation to xyzw"),
        ("goal[3:7]", "goal[2:6]", "long, not 1"),
        ("goal[3:7]", "goal[3:6]", "needs 4 numbers, and names 3"),
        ("on_robot", "by_robot", "it would with .*wrench.sign on_robot and wrench.axes tool"),
        ("z\n  unit: m", "z\n  unit: mm", "check pose.unit"),
        ("unit: s", "unit: us", "check time.unit"),
        ("unit: N", "unit: kN", "check wrench.unit"),
        ("x, y, z", "x, y, zz", "no column 'zz'; .* z"),
        ("  sign: on_robot\n", "", "wrench.sign is missing"),
        ("stiffness", "stifness", "did you mean stiffness"),
        ("robot: fr3", "robot: fr3\nrobot: ur", "line 3: found duplicate key"),
        ("time: {column: t, unit: s}", "", "give `time` or `rate`"),
    ],
)
def test_a_mistake_in_the_mapping_is_named_and_nothing_is_written(old, new, message, table, tmp_path):
    with pytest.raises(UserError, match=message):
        run_import(tmp_path, [save(tmp_path / "run.csv", table)], MAPPING.replace(old, new))
    assert not (tmp_path / "out").exists()


def test_a_mapping_as_windows_saves_it_is_the_same(tmp_path):
    (tmp_path / "plain").write_text(MAPPING)
    (tmp_path / "saved").write_text(MAPPING.replace("9e2", "900"), encoding="utf-8-sig", newline="\r\n")
    assert load_mapping(tmp_path / "saved") == load_mapping(tmp_path / "plain")


def test_pickled_arrays_are_never_loaded(tmp_path):
    np.savez(tmp_path / "run.npz", t=np.array([print], object))
    with pytest.raises(UserError, match="never loaded"):
        run_import(tmp_path, [tmp_path / "run.npz"])


def test_an_import_goes_past_a_bad_file_resumes_and_trains_dual_rate_for_any_backbone(episodes, tmp_path, monkeypatch):
    folder = tmp_path / "logs"
    folder.mkdir()
    for number in range(3):
        save(folder / f"run{number}.csv", table_of(episodes[number]))
    (folder / "notes.txt").write_text("Tuesday")
    real_new_bag = writing.new_bag

    def crash_at_second_bag(path, *arguments):
        if path.name == "run1":
            raise RuntimeError("crash")
        return real_new_bag(path, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(writing, "new_bag", crash_at_second_bag)
        with pytest.raises(RuntimeError, match="crash"):
            run_import(tmp_path, [folder])
    first = fingerprint(tmp_path / "out")
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["run0"]
    text = run_import(tmp_path, [folder])
    assert "left out" in text
    assert "3 of 4 episodes" in text
    assert fingerprint(tmp_path / "out").items() >= first.items()
    with pytest.raises(UserError, match="never overwritten"):
        run_import(tmp_path, [folder], MAPPING.replace("Press", "Push"))

    assert "with a linear fit" in here(
        "train", tmp_path / "out", "--method", "dual-rate", "--steps", 300, "--out", tmp_path / "c"
    )
    record = json.loads((tmp_path / "c" / "corrector.json").read_text())
    assert record["validation_error"] < record["zero_error"] / 5
    assert not read_weights(tmp_path / "c")["0.weight"][:, 6:].any()
    assert "adapter" in describe_graph("fr3_demo", "remote", [tmp_path / "c"]).nodes
    with pytest.raises(UserError, match="only dual-rate"):
        here("train", tmp_path / "out", "--method", "vt-bridge", "--out", tmp_path / "d")


LEROBOT = MAPPING.replace("instruction: Press\ntime: {column: t, unit: s}", "cameras: {top: observation.images.top}")
LEROBOT = LEROBOT.replace("x, y, z", "state[0:3]").replace("[qx, qy, qz, qw]", "state[3:7]").replace("fr3", "flexiv")


@pytest.mark.parametrize("kind", ["video", "image", "version 2"])
def test_a_lerobot_dataset_brings_its_episodes_tasks_and_images(kind, episodes, profile, tmp_path, capsys):
    from lerobot.datasets import LeRobotDataset

    root = tmp_path / "rh"
    key = "observation.images.top"
    episode_count = 1 if kind == "version 2" else 2
    tables = [table_of(episode, 10**8) for episode in episodes[:episode_count]]
    features = {name: {"dtype": "float32", "shape": (size,)} for name, size in (("state", 7), ("goal", 7), ("ft", 6))}
    features[key] = {
        "dtype": "image" if kind == "image" else "video",
        "shape": (64, 64, 3),
        "names": ["height", "width", "channels"],
    }
    source = LeRobotDataset.create("local/rh", 10, features, root, use_videos=kind != "image", video_backend="pyav")
    for number, table in enumerate(tables):
        for index, row in enumerate(table.astype(np.float32)):
            image = np.full((64, 64, 3), (40 * (index % 7), 200 * number, 90), np.uint8)
            source.add_frame(
                {"state": row[1:8], "goal": row[8:15], "ft": row[15:], key: image, "task": f"task {number}"}
            )
        source.save_episode(parallel_encoding=False)
    source.finalize()
    if kind == "version 2":
        shutil.rmtree(root / "meta/episodes")
        (root / "meta/tasks.jsonl").write_text('{"task_index": 0, "task": "task 0"}\n')
        next(root.glob("videos/*/*/*.mp4")).rename(root / f"videos/0-{key}-0.mp4")
        info = json.loads((root / "meta/info.json").read_text())
        info["video_path"] = "videos/{episode_chunk}-{video_key}-{episode_index}.mp4"
        (root / "meta/info.json").write_text(json.dumps(info))

    run_import(tmp_path, [root], LEROBOT)
    for number, (episode, table) in enumerate(zip(imported(tmp_path, profile, Use.RESIDUALS), tables, strict=True)):
        assert episode.labels.instruction == f"task {number}"
        assert_allclose(episode.sensors.wrench.values, table[:, 15:], atol=1e-5)
        colours = [np.asarray(image).mean((0, 1)) for _, image in episode.sensors.images["top"]]
        assert_allclose(colours, [(40 * (index % 7), 200 * number, 90) for index in range(len(table))], atol=15)
    if kind == "version 2":
        shutil.rmtree(tmp_path / "out")
        run_import(tmp_path, [root], LEROBOT[: LEROBOT.index("desired")] + LEROBOT[LEROBOT.index("wrench") :])
        assert imported(tmp_path, profile, Use.RESIDUALS) == []
        assert "it has no desired pose (its mapping names none)" in capsys.readouterr().out
        with pytest.raises(UserError, match="has no desired pose, and a residual"):
            here("residuals", tmp_path / "out", "--backbone", "any", "--out", tmp_path / "residuals")
        here("dataset", tmp_path / "out", "--out", tmp_path / "dataset")
        assert read_dataset_record(tmp_path / "dataset").setting.robot == "flexiv"


@needs_public_data
def test_the_real_panda_runs(tmp_path):
    mapping = (EXAMPLES / "panda_npz.yaml").read_text()
    with pytest.raises(UserError, match=r"set pose\.rotation to wxyz"):
        run_import(tmp_path, [PUBLIC / "franka-cleaning"], mapping.replace("wxyz", "xyzw"))
    assert "stiffness of 410 N/m" in run_import(tmp_path, [PUBLIC / "franka-cleaning"], mapping)
    problems = json.loads(here("inspect", tmp_path / "out", "--json"))["problems"]
    assert sum("its pose" in each and "1 sample of zeros, as a placeholder" in each for each in problems) == 7
    assert [Path(each.partition(":")[0]).name for each in problems if "no contact" in each] == ["20_17_52_41"]


@needs_public_data
def test_a_real_rtde_log(tmp_path):
    run_import(tmp_path, [PUBLIC / "ur-rtde"], (EXAMPLES / "ur_rtde.yaml").read_text())
    found = json.loads(here("inspect", tmp_path / "out", "--json"))
    assert (found["messages"], found["duration_s"], found["fit_for"]) == (512, pytest.approx(25.5, abs=0.01), [])

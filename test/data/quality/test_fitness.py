"""`inspect` finds each fault, and the commands that learn act on it."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from support.commands import here, run
from support.foreign import messages_of, write_humble, write_mcap
from support.lookup import Lookup, record_for

from vt_bridge_ros.core.units import SECOND
from vt_bridge_ros.data.datasets.replaying import replay_backbone
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.labels import Outcome, mark
from vt_bridge_ros.data.loading.capture import STAMP_END_BYTE
from vt_bridge_ros.data.quality.fitness import demonstrations as fit_bags
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.wire import images, samples
from vt_bridge_ros.wire.topics import COMPRESSED_IMAGE, POSE, WRENCH

EXECUTED_ONLY = ["dataset"]
DUAL_RATE_ONLY = ["train --method dual-rate"]
ALL = ["dataset", "dataset --actions desired", "residuals", "train --method dual-rate"]
NONE = []
MIDDLE = 103 * SECOND
POSES = "/franka_robot_state_broadcaster/current_pose"
WRENCHES = "/franka_robot_state_broadcaster/external_wrench_in_stiffness_frame"
TARGETS = "/target_pose"
WRIST = "/camera/wrist/color/image_raw"


@pytest.fixture(scope="module")
def plain(demonstrations):
    """A demonstration as another recorder would have it."""
    return [each for each in messages_of(demonstrations[0].path) if not each[0].startswith("/vt_bridge")]


def edit(topic, change, span=np.inf, middle=MIDDLE):
    """Return a function that applies `change` to a topic's messages that arrive within `span` of `middle`.

    `change` alters a pose's or a wrench's `stamp`, `frame` or `values` in place, or returns True to drop it. A camera's
    images are dropped if `change` is `drop`, and are otherwise frozen.
    """

    def edited(messages):
        first = None
        for name, kind, at, raw in messages:
            if name != topic or not -span <= at - middle < span:
                yield name, kind, at, raw
            elif kind in (POSE, WRENCH):
                message = SimpleNamespace(**samples.read_stamped(kind, raw)._asdict())
                if first is None:
                    first = message.values
                message.first = first
                if not change(message):
                    yield name, kind, at, samples.write_stamped(message.stamp, message.frame, message.values)
            elif change is not drop:
                first = first or raw
                yield name, kind, at, raw[:STAMP_END_BYTE] + first[STAMP_END_BYTE:]

    return edited


def drop(_):
    return True


def freeze(message):
    message.values = message.first


def set_to(key, change):
    return lambda message: setattr(message, key, change(getattr(message, key)))


def executed_as_desired(messages):
    kept = [each for each in messages if each[0] != TARGETS]
    return sorted([*kept, *((TARGETS, *each[1:]) for each in kept if each[0] == POSES)], key=lambda each: each[2])


def stepped_back(messages):
    for name, kind, at, raw in messages:
        if at > MIDDLE:
            at -= SECOND
            earlier = samples.write_stamped(samples.read_stamp(raw) - SECOND, "", np.empty(0))
            raw = earlier[:STAMP_END_BYTE] + raw[STAMP_END_BYTE:]
        yield name, kind, at, raw


# A span that holds one sample at 250 Hz.
ONE_SAMPLE = 0.002 * SECOND
# For the words of each problem: how to cause it, and what the bag is still fit for.
FAULTS = {
    "1 zero stamp; dropped": (edit(WRENCHES, set_to("stamp", lambda _: 0), ONE_SAMPLE), ALL),
    "the times of arrival are used": (edit(TARGETS, set_to("stamp", lambda _: 0)), ALL),
    "1 stamp far from its neighbours'": (edit(POSES, set_to("stamp", lambda _: 2 * 10**18), ONE_SAMPLE), ALL),
    "1 backward stamp": (edit(POSES, set_to("stamp", lambda stamp: stamp - 10**7), ONE_SAMPLE), ALL),
    "as when a clock is stepped": (stepped_back, NONE),
    "has a gap of 0.50 s at 2.4": (edit(WRENCHES, drop, 0.25 * SECOND), ALL),
    "over half of it is missing: its pose": (edit(POSES, drop, 2 * SECOND), NONE),
    "is irregular": (edit(WRENCHES, lambda message: message.stamp % (10**9) < 8 * 10**7), ALL),
    "comes at only 2.0 Hz": (edit(WRENCHES, lambda message: message.stamp % (5 * 10**8)), NONE),
    "is -0.300 s off the pose's": (edit(WRENCHES, set_to("stamp", lambda stamp: stamp - 3 * 10**8)), NONE),
    "stiffness_frame is frozen for 1.00 s": (edit(WRENCHES, freeze, SECOND / 2, 101 * SECOND), ALL),
    "current_pose is frozen for 1.00 s": (edit(POSES, freeze, SECOND / 2, 101 * SECOND), ALL),
    "image_raw is frozen for": (edit(WRIST, freeze), DUAL_RATE_ONLY),
    "image_raw has a gap of 1.10 s": (edit(WRIST, drop, SECOND / 2), ALL),
    "has only samples of exactly zero": (edit(WRENCHES, set_to("values", lambda values: 0 * values)), NONE),
    "1 sample with NaN": (edit(POSES, set_to("values", lambda values: np.nan * values), ONE_SAMPLE), ALL),
    "not of unit length": (edit(POSES, set_to("values", lambda values: 2 * values), SECOND), NONE),
    "constant in Tx, Ty, Tz": (edit(WRENCHES, set_to("values", lambda values: values * np.repeat([1, 0], 3))), ALL),
    "a contact or the sensor's bias": (edit(WRENCHES, set_to("values", lambda values: values + 9)), NONE),
    "it has no contact": (edit(WRENCHES, set_to("values", lambda values: values / 50)), ALL),
    "its sign contradicts the pose error": (edit(WRENCHES, set_to("values", np.negative)), NONE),
    "does not balance": (edit(WRENCHES, set_to("values", lambda values: np.roll(values, -1))), EXECUTED_ONLY),
    "implies a stiffness of 3": (edit(WRENCHES, set_to("values", lambda values: 0.4 * values)), EXECUTED_ONLY),
    "it has no desired pose": (edit(TARGETS, drop), EXECUTED_ONLY),
    "equal the executed ones": (executed_as_desired, EXECUTED_ONLY),
    "the profile's wrench.frame is": (edit(WRENCHES, set_to("frame", lambda _: "flange")), NONE),
}


def inspect(bag, *options):
    return json.loads(here("inspect", bag, "--json", *options))


def test_a_good_demonstration_has_no_problem_and_shows_its_stiffness(demonstrations):
    found = inspect(demonstrations[0].path)
    assert found["problems"] == []
    assert found["fit_for"] == ALL
    assert found["topics"][WRENCHES]["rate_hz"] == 250
    assert found["measures"]["stiffness_n_m"] == pytest.approx(900, rel=0.03)
    assert found["measures"]["contact_share"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("problem", FAULTS)
def test_each_fault_is_found_and_rules_out_what_it_would_spoil(problem, plain, profile, tmp_path, capsys):
    change, fit_for = FAULTS[problem]
    bag = write_mcap(tmp_path / "bag.mcap", list(change(plain)))
    found = inspect(bag, "--profile", "fr3_demo")
    assert any(problem in text for text in found["problems"]), found
    assert found["fit_for"] == fit_for, found
    kept = list(fit_bags([bag], profile, "", Use.RESIDUALS, "Press"))
    assert bool(kept) == ("residuals" in fit_for)
    assert capsys.readouterr().out.startswith(f"kept {bag}, but" if kept else f"left out {bag}: ")
    if kept:
        assert 5 < (kept[0].end - kept[0].start) / SECOND < 7


def test_nothing_is_learnt_across_a_gap(plain, profile, tmp_path):
    bag = write_mcap(tmp_path / "bag.mcap", list(edit(WRENCHES, drop, SECOND / 4, 101.3 * SECOND)(plain)))
    (episode,) = fit_bags([bag], profile, "", Use.RESIDUALS, "Press")
    before, after = episode.segments(profile)
    assert before[-1] + profile.policy.step < 101.05 * SECOND
    assert 101.55 * SECOND < after[0] - 0.1 * SECOND < 101.6 * SECOND
    starts = replay_backbone(episode, profile, Lookup(episode, profile), record_for(profile), "").starts
    assert episode.frame_times(profile)[starts].min() - 50 * profile.policy.step >= 101.55 * SECOND


def test_compressed_images_in_a_humble_bag_written_out_of_turn_give_the_same_episode(
    plain, profile, episodes, tmp_path
):
    def compressed(name, kind, at, raw):
        if "camera" not in name:
            return name, kind, at, raw
        stamp, image = images.read_image(raw, at)
        image.save(tmp_path / "image.png", compress_level=0)
        return (
            f"{name}/compressed",
            COMPRESSED_IMAGE,
            at,
            images.write_compressed(stamp, (tmp_path / "image.png").read_bytes()),
        )

    order = np.argsort(np.arange(len(plain)) + np.random.default_rng(0).integers(0, 30, len(plain)))
    bag = write_humble(tmp_path / "bag.db3", [compressed(*plain[index]) for index in order])
    found = read_episode(bag, profile)
    time = episodes[0].start + SECOND
    assert inspect(bag)["problems"] == []
    assert np.array_equal(found.sensors.wrench.values, episodes[0].sensors.wrench.values)
    assert found.bias == pytest.approx(episodes[0].bias, abs=0.3)
    assert np.array_equal(*(each.sensors.observe(time, "").images["wrist"] for each in (found, episodes[0])))


def test_another_labs_topics_are_guessed_and_named(plain, tmp_path):
    names = {POSES: "/franka/tcp", WRENCHES: "/franka/ft", TARGETS: "/equilibrium_pose", WRIST: "/hand/image"}
    renamed = [(names[name], *rest) for name, *rest in edit(WRENCHES, drop, SECOND / 4)(plain) if name in names]
    found = inspect(write_mcap(tmp_path / "bag.mcap", renamed))
    assert "topics.target: /equilibrium_pose, topics.wrench: /franka/ft" in found["assumed"]
    assert [each[:42] for each in found["problems"]] == ["its wrench on /franka/ft has a gap of 0.50"]
    assert "of its type the bag has /franka/ft" in here("inspect", tmp_path / "bag.mcap", "--profile", "fr3_demo")


def test_a_folder_is_inspected_past_a_bag_that_cannot_be_read(demonstrations, tmp_path):
    for name in ("good", "failed"):
        shutil.copytree(demonstrations[0].path, tmp_path / name)
    mark(tmp_path / "failed", Outcome.FAILED)
    (tmp_path / "empty.mcap").touch()
    result = run("inspect", tmp_path, "--strict")
    assert result.returncode == 1
    assert result.stdout.splitlines()[-2:] == ["2 of 3: NOT fit to train on.", "1 of 3: Fit to train on."]
    assert [len(each["problems"]) for each in inspect(tmp_path)["bags"]] == [1, 1, 0]

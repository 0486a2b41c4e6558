"""Checkpoints that were made elsewhere, through lerobot's real classes."""

import json
import shutil
from dataclasses import replace

import huggingface_hub.constants
import numpy as np
import pytest
import safetensors.torch
import torch
from lerobot.policies.smolvla.modeling_smolvla import SmolVLAPolicy
from lerobot.processor import AbsoluteActionsProcessorStep, RelativeActionsProcessorStep
from numpy.testing import assert_allclose
from support.policies import HOME, reduced_smolvla, save_base, save_policy, statistics
from support.profiles import changed

from vt_bridge_ros.backbones import lerobot_weights
from vt_bridge_ros.backbones.checkpoints import find_backbone
from vt_bridge_ros.backbones.loading import identify, load_backbone, locate
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.chunk import Progress
from vt_bridge_ros.training.recipes import choose_recipe

STATE = [*HOME, *[0] * 6]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """The options that make a SmolVLA small enough for a test."""
    return reduced_smolvla(tmp_path_factory.mktemp("language"))


@pytest.fixture(scope="module")
def smolvla(small, tmp_path_factory):
    return save_policy(tmp_path_factory.mktemp("smolvla"), "smolvla", **small)


@pytest.fixture(scope="module")
def act(tmp_path_factory):
    pose = [0.5, 0, 0.27, np.pi, 0, 0, 1]
    return save_policy(tmp_path_factory.mktemp("act"), "act", ("camera1", "camera2"), [*pose, 0], pose)


@pytest.fixture(scope="module")
def observation(episodes):
    return episodes[0].sensors.observe(episodes[0].start + 10**9, "Press the pump")


def load(folder, profile, policy=None, **declared):
    """Load a checkpoint with these keys in the profile's `policy` and `backbone` sections."""
    profile = changed(profile, backbone={"kind": "absolute", **declared}, policy=policy or {})
    return load_backbone(locate(str(folder), profile), profile, 60)


# The `backbone` section that fits the `act` fixture.
ACT_MAPPING = {
    "cameras": {"camera1": "scene", "camera2": "wrist"},
    "state": ["position", "rotation_vector", "gripper", "padding"],
    "action": ["position", "rotation_vector", "gripper"],
    "gripper": (0, 1),
}


def test_a_declared_checkpoint_plans_in_the_robots_terms(act, profile, observation):
    # Random weights tell two pictures apart by little more than rounding, so these are as unlike as can be.
    blank = np.zeros_like(observation.images["scene"])
    observation = replace(observation, images={"scene": blank, "wrist": blank + 255})
    backbone = load(act, profile, **ACT_MAPPING)
    (plan,) = backbone.predict([observation])
    assert not backbone.stochastic
    assert_allclose(plan, np.tile([*profile.home.pose, 0.08], (50, 1)), atol=0.03)
    swapped = load(act, profile, **ACT_MAPPING | {"cameras": {"camera1": "wrist", "camera2": "scene"}})
    mirrored = replace(observation, images=dict(zip(("wrist", "scene"), observation.images.values(), strict=True)))
    assert not np.array_equal(swapped.predict([observation])[0], plan)
    assert np.array_equal(swapped.predict([mirrored])[0], plan)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"cameras": {"camera1": "scene", "wrist": "wrist"}},
            r"camera1', '\S*camera2'\], but gets .*camera1', 'wrist'",
        ),
        ({"cameras": {}}, r"camera2'\], but gets .*images.scene"),
        ({"state": ["position", "quaternion"]}, r"8 numbers, but the profile's has 7 \(position, quaternion\)"),
        ({"state": {"joints": ["joints"]}}, r"takes \['observation.state'\], but gets \['joints'\]"),
        ({"action": ["position", "rotation_6d"]}, "action has 7 numbers, but the profile's has 9"),
        ({"policy": {"image_size": (96, 64)}}, r"at \(64, 64\) pixels, but gets \(96, 64\)"),
        ({"policy": {"horizon": 101}}, "100 actions, not 101"),
    ],
)
def test_what_does_not_fit_is_refused_with_both_sides(act, profile, change, message):
    with pytest.raises(UserError, match=message):
        load(act, profile, **ACT_MAPPING | change)


def test_an_undeclared_checkpoint_is_refused_and_a_corrector_is_tied_to_the_mapping(act, profile):
    with pytest.raises(UserError, match="does not say what its actions mean"):
        locate(str(act), profile)
    mappings = (
        ACT_MAPPING["cameras"],
        dict(reversed(ACT_MAPPING["cameras"].items())),
        {"camera1": "wrist", "camera2": "scene"},
    )
    first, same, other = (
        identify(str(act), changed(profile, backbone={"kind": "absolute", "cameras": cameras})) for cameras in mappings
    )
    assert first == same != other


def test_statistics_that_are_missing_or_do_not_fit_are_refused(small, profile, tmp_path):
    with pytest.raises(UserError, match=r"no mean and std for observation.state, only \['so100.buffer.action', "):
        load(save_base(tmp_path / "base", "smolvla", **small), profile)
    for action, message in ((HOME[:7], "10 numbers, but statistics for 7"), ([np.nan] * 10, "not finite")):
        folder = save_policy(tmp_path / "other", "smolvla", stats=statistics((), STATE, action), **small)
        with pytest.raises(UserError, match=message):
            load(folder, profile)


def test_a_vla_tuned_with_a_rename_map_and_its_base_models_shapes(small, profile, observation, tmp_path):
    def rename(preprocessor, _):
        preprocessor.steps[0].rename_map = {"observation.images.top": "observation.images.camera1"}

    options = {"stats": statistics((), STATE, HOME), "change": rename, **small}
    folder = save_policy(tmp_path, "smolvla", ("camera1", "camera2"), [0] * 6, **options)
    with pytest.raises(UserError, match=r"camera2', '\S*top'\], but gets .* with null"):
        load(folder, profile, cameras={"top": "scene"})
    assert load(folder, profile, cameras={"top": "scene", "camera2": None}).predict([observation]).shape == (1, 50, 8)


def test_diffusion_gets_its_history_and_gives_the_whole_horizon(episodes, profile, tmp_path):
    backbone = load(save_policy(tmp_path, "diffusion"), profile)
    episode = episodes[0]
    assert (backbone.history, backbone.stochastic) == (1, True)
    time = episode.start + 10**9
    step = profile.policy.step
    seen = episode.sensors.observe(time, "", backbone.history, episode.start)
    assert_allclose(seen.earlier[0].pose, episode.sensors.pose.at(time - step))
    assert_allclose(episode.sensors.observe(time, "", 1, time).earlier[0].pose, seen.pose)
    plans = []
    for given in (seen, seen, replace(seen, earlier=(seen,))):
        backbone.reset(0)
        plans.append(backbone.predict([given, given]))
    assert plans[0].shape == (2, 50, 8)
    assert np.array_equal(plans[0], plans[1])
    assert not np.array_equal(plans[0], plans[2])


def test_the_instruction_reaches_the_policy(smolvla, profile, observation):
    backbone = load(smolvla, profile)
    plans = []
    for instruction in ("Press the pump", "Press the pump", "Lift the pump"):
        backbone.reset(0)
        plans.append(backbone.predict([replace(observation, instruction=instruction)]))
    assert np.array_equal(plans[0], plans[1])
    assert not np.array_equal(plans[0], plans[2])


@pytest.mark.parametrize("relative", [False, True])
def test_real_time_chunking_continues_the_last_chunk(small, profile, observation, tmp_path, relative):
    def anchor(preprocessor, postprocessor):
        step = RelativeActionsProcessorStep(enabled=relative)
        preprocessor.steps.insert(-1, step)
        postprocessor.steps.append(AbsoluteActionsProcessorStep(enabled=relative, relative_step=step))

    action = [0] * 10 if relative else HOME
    backbone = load(save_policy(tmp_path, "smolvla", action=action, change=anchor, **small), profile)
    moved = replace(observation, pose=observation.pose + 0.02 * np.eye(7)[0])
    seam_gaps = []
    for progress in (Progress(), Progress(done=25, left=25, delay=5)):
        (first,) = backbone.predict([observation])
        assert_allclose(first[:, :3].mean(0), observation.pose[:3] if relative else HOME[:3], atol=0.012)
        (second,) = backbone.predict([moved], progress)
        seam_gaps.append(np.abs(second[:5, :3] - first[25:30, :3]).mean())
    assert seam_gaps[1] < seam_gaps[0] / 5


def test_lora_weights_are_applied_and_a_lost_base_is_named(smolvla, profile, observation, tmp_path):
    base = shutil.copytree(smolvla, tmp_path / "base")
    merged = shutil.copytree(smolvla, tmp_path / "merged")
    lora = shutil.copytree(smolvla, tmp_path / "lora")
    (lora / "model.safetensors").unlink()
    policy = SmolVLAPolicy.from_pretrained(base)
    policy.config.pretrained_path = base
    adapted = policy.wrap_with_peft(peft_cli_overrides={"init_type": False})
    adapted.save_pretrained(lora)
    adapted.merge_and_unload().save_pretrained(merged)
    plans = []
    for folder in (base, lora, merged):
        backbone = load(folder, profile)
        backbone.reset(0)
        plans.append(backbone.predict([observation]))
    assert_allclose(plans[1], plans[2], atol=1e-5)
    assert np.abs(plans[1] - plans[0]).max() > 1e-3

    weights = safetensors.torch.load_file(lora / "adapter_model.safetensors")
    del weights[next(iter(weights))]
    safetensors.torch.save_file(weights, lora / "adapter_model.safetensors")
    with pytest.raises(UserError, match="missing or do not fit"):
        load(lora, profile)
    shutil.rmtree(base)
    with pytest.raises(UserError, match=r"adapter_config.json must name its base: no backbone checkpoint in \S*base"):
        load(lora, profile)


def test_a_loader_that_ignores_missing_weights_is_not_trusted(tmp_path):
    class Lenient(torch.nn.Linear):
        @classmethod
        def from_pretrained(cls, folder, config):
            layer = cls(1, 1)
            if config:
                layer.load_state_dict(config, strict=True)
            return layer

    whole = torch.nn.Linear(1, 1).state_dict()
    assert lerobot_weights._load_and_verify(Lenient, tmp_path, whole).bias == whole["bias"]
    for weights, named in (({"weight": whole["weight"]}, "bias"), (None, "all")):
        with pytest.raises(UserError, match=rf"\({named}\)"):
            lerobot_weights._load_and_verify(Lenient, tmp_path, weights)


def test_pickled_weights_are_never_opened(smolvla, tmp_path):
    folder = shutil.copytree(smolvla, tmp_path / "copy")
    (folder / "adapter_config.json").write_text(json.dumps({"base_model_name_or_path": str(smolvla)}))
    (folder / "adapter_model.bin").touch()
    with pytest.raises(UserError, match="with safetensors weights"):
        find_backbone(str(folder))


@pytest.fixture
def hub(smolvla, tmp_path, monkeypatch):
    """The Hub's client, offline, with lerobot/smolvla_base in its cache."""
    repository = tmp_path / "models--lerobot--smolvla_base"
    commit = "a" * 40
    shutil.copytree(smolvla, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    return commit


def test_only_a_name_with_the_hubs_prefix_is_fetched(hub, profile):
    assert load(f"hf://lerobot/smolvla_base@{hub}", profile).stochastic
    with pytest.raises(UserError, match=r"no backbone checkpoint in lerobot/smolvla_base; .* hf://OWNER/NAME"):
        find_backbone("lerobot/smolvla_base")
    with pytest.raises(UserError, match="cannot fetch hf://lerobot/other"):
        find_backbone("hf://lerobot/other")


def test_a_vla_gets_the_papers_recipe_shared_among_gpus_and_the_users_options_come_last(hub):
    arguments = choose_recipe("SmolVLA", None, 32, 0, ["--peft.r=8"], lora=True, gpus=4).arguments()
    expected = {"--policy.path=lerobot/smolvla_base", f"--policy.pretrained_revision={hub}", "--peft.method_type=LORA"}
    assert expected | {"--steps=30000", "--batch_size=8"} <= set(arguments)
    assert arguments[-1] == "--peft.r=8"
    assert "peft" not in str(choose_recipe("smolvla", None, 32, 0, [], lora=False, gpus=1).arguments())
    with pytest.raises(UserError, match="cannot be shared among 3 GPUs"):
        choose_recipe("smolvla", None, 32, 0, [], lora=True, gpus=3)

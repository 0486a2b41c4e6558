"""Each VLA from a LoRA fine-tuning to the simulated arm. Untrained, it shows integration, not skill."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from support.bags import read_all
from support.commands import succeed
from support.scenarios import up

from vt_bridge_ros.data.datasets import residuals
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.wire import messages
from vt_bridge_ros.wire.topics import CORRECTION

FULL_SIZE = [
    pytest.param(name, marks=[pytest.mark.vla, pytest.mark.timeout(3600)]) for name in ("smolvla", "pi0", "pi05")
]
# Untrained, it plans noise from all over the demonstrations. That may be far from the tool, and stays above the pump.
SETTINGS = (
    "extends: fr3_demo\ntime_limit: 2\nsim: {patience: 30}\nlimits: {jump: 1, workspace_min: [0.3, -0.25, 0.22]}\n"
)
SUPPORT = Path(__file__).parents[1] / "support"


def install_narrow_pi(site):
    """Make support/narrow_pi.py a lerobot plug-in that child processes find."""
    dist_info = site / "lerobot_policy_narrow-1.dist-info"
    dist_info.mkdir(parents=True)
    (dist_info / "METADATA").write_text("Name: lerobot_policy_narrow\nVersion: 1\n")
    shutil.copy(SUPPORT / "narrow_pi.py", site / "lerobot_policy_narrow.py")
    os.environ["PYTHONPATH"] = str(site)


@pytest.mark.parametrize("name", [pytest.param("reduced", marks=pytest.mark.slow), *FULL_SIZE])
def test_from_finetune_to_the_arm(name, demonstrations, dataset, tmp_path):
    bags = [demonstration.path for demonstration in demonstrations[:2]]
    base = tmp_path / "base"
    backbone = tmp_path / "backbone"
    replayed = tmp_path / "residuals"
    corrector = tmp_path / "corrector"
    (tmp_path / "lab.yaml").write_text(SETTINGS)
    os.environ.update(VT_BRIDGE_PROFILE=str(tmp_path / "lab.yaml"), HF_HUB_OFFLINE="0" if name == "smolvla" else "1")
    if name == "pi05":
        dataset = tmp_path / "relative"
        succeed("dataset", *bags, "--relative", "--out", dataset)
    if name.startswith("pi"):
        install_narrow_pi(tmp_path / "site")
    # In a process of its own, which gives the memory back.
    subprocess.run([sys.executable, "-P", SUPPORT / "policies.py", name, base], check=True)

    options = ["--steps", 3, "--batch-size", 1, "--num_workers=0"]
    if name == "smolvla":
        # SmolVLM2's weights then come from the base, and are not cast to bfloat16, which few CPUs compute quickly.
        options.append("--policy.load_vlm_weights=false")
    assert "with LoRA" in succeed("finetune", dataset, "--policy", base, "--out", backbone, *options, timeout=1200)
    model = backbone / "pretrained_model"
    adapter = safetensors.numpy.load_file(model / "adapter_model.safetensors")
    assert not (model / "model.safetensors").exists()
    assert any(weights.any() for key, weights in adapter.items() if "lora_B" in key)
    assert json.loads((model / "config.json").read_text())["input_features"]["observation.state"]["shape"] == [16]

    options = ("--backbone", backbone, "--samples", 2, "--stride", 100, "--batch-size", 2, "--out", replayed)
    assert succeed("residuals", *bags, *options, timeout=1200).startswith("Free-space error")
    for episode in residuals.load(replayed)[1].values():
        assert episode.starts[:4].tolist() == [0, 0, 100, 100]
        assert np.abs(episode.chunks[0] - episode.chunks[1]).max() > 0.001
    succeed("train", replayed, "--steps", 10, "--out", corrector)

    with up("--backbone", backbone, "--corrector", corrector):
        succeed("evaluate", "--method", "force-servo", "--trials", 1, "--out", tmp_path / "trials", timeout=1200)
    shutil.rmtree(base)
    profile = load_profile(str(tmp_path / "lab.yaml"))
    bag = tmp_path / "trials" / "force-servo_0000"
    episode = read_episode(bag, profile)
    corrections = read_all(bag, CORRECTION, messages.read_correction)
    assert episode.labels.trip == ""
    assert len({correction.chunk for correction in corrections}) >= 2
    positions = episode.desired.values[:, :3]
    stamps = episode.desired.stamps
    assert np.ptp(episode.sensors.pose.values[:, :3], axis=0).max() > 0.005
    # The retreat that ends an episode goes to the tool, which may have swung past the box.
    followed = positions[stamps < episode.end - 3 * profile.policy.step]
    assert (followed + 1e-6 >= profile.limits.workspace_min).all()
    assert (followed - 1e-6 <= profile.limits.workspace_max).all()
    speeds = np.linalg.norm(positions[50:] - positions[:-50], axis=1) / (stamps[50:] - stamps[:-50]) * 1e9
    assert speeds.max() < 1.3 * profile.limits.retreat_speed

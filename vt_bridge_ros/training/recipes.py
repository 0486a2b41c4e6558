"""What `finetune` asks of lerobot's trainer for each kind of backbone."""

from collections.abc import Sequence
from pathlib import Path

import torch
from pydantic import BaseModel, ConfigDict

from vt_bridge_ros.backbones.checkpoints import HUB, MODEL_FOLDER, base_of, find_backbone, policy_type
from vt_bridge_ros.core.errors import UserError

STAND_IN = "stand_in"
# Each VLA's base model, and lerobot's learning rate for tuning it in full.
VLAS = {
    "smolvla": (f"{HUB}lerobot/smolvla_base", 1e-4),
    "pi0": (f"{HUB}lerobot/pi0_base", 2.5e-5),
    "pi05": (f"{HUB}lerobot/pi05_base", 2.5e-5),
}
_PI, _RELATIVE = ("pi0", "pi05"), "--policy.use_relative_actions"
PAPER_STEPS, STAND_IN_STEPS, OTHER_STEPS = 30_000, 1_500, 100_000
# The paper gives neither rank nor learning rate. lerobot advises this rank, and ten times the full tuning's rate.
LORA_RANK, LORA_GAIN = 64, 10


class Recipe(BaseModel):
    """`start` is the checkpoint to start from, as lerobot names it, and empty for random weights."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: str
    start: str
    revision: str | None
    lora: bool
    steps: int
    batch_size: int
    gpus: int
    seed: int
    options: list[str]

    def __str__(self) -> str:
        way = f"from {self.start}{' with LoRA' * self.lora}" if self.start else "from random weights"
        device = "CUDA" if torch.cuda.is_available() else "the CPU"
        return f"Training {self.kind} on {device}, {way}: {self.steps:,} steps of {self.batch_size} samples"

    def arguments(self) -> list[str]:
        return [
            *self._model(),
            *self._preset(),
            f"--steps={self.steps}",
            # LoRA's checkpoints are small.
            f"--save_freq={max(min(self.steps // 5, 1000 if self.lora else self.steps), 1)}",
            f"--batch_size={self.batch_size // self.gpus}",
            f"--seed={self.seed}",
            # For a user who is logged in to the Hub, lerobot's default is to upload the model, curves and console.
            "--policy.push_to_hub=false",
            "--trackio.enable=false",
            *self.options,
        ]

    def action_arguments(self, *, relative: bool) -> list[str]:
        """lerobot would scale relative actions by absolute statistics, or the reverse, without a word."""
        if any(each.startswith(_RELATIVE) for each in self.options):
            raise UserError(f"{_RELATIVE} follows from the dataset; leave it out, and see `dataset --relative`")
        if relative and self.kind not in _PI:
            raise UserError(f"{self.kind} takes no relative actions; make the dataset without --relative")
        return [f"{_RELATIVE}={str(relative).lower()}"] if self.kind in _PI else []

    def _model(self) -> list[str]:
        if not self.start:
            return [f"--policy.type={self.kind}"]
        return [
            f"--policy.path={self.start}",
            *([f"--policy.pretrained_revision={self.revision}"] if self.revision else []),
            # A VLA takes any cameras and state. It would otherwise keep the names and sizes of its base model.
            *(["--policy.input_features=null", "--policy.output_features=null"] if self.kind in VLAS else []),
        ]

    def _preset(self) -> list[str]:
        if self.kind == STAND_IN:
            # One process loads samples while another trains, each on its own core.
            return ["--num_workers=1", "--dataloader_multiprocessing_context=fork"]
        preset = []
        if self.kind in _PI and torch.cuda.is_available():
            preset += ["--policy.dtype=bfloat16", "--policy.gradient_checkpointing=true"]
        if self.lora:
            rate = LORA_GAIN * VLAS[self.kind][1]
            preset += ["--peft.method_type=LORA", f"--peft.r={LORA_RANK}", f"--peft.lora_alpha={LORA_RANK}"]
            preset += [f"--policy.optimizer_lr={rate:f}", f"--policy.scheduler_decay_lr={rate / 10:f}"]
        return preset


def choose_recipe(
    policy: str, steps: int | None, batch_size: int, seed: int, options: Sequence[str], *, lora: bool, gpus: int
) -> Recipe:
    if batch_size % gpus:
        raise UserError(f"a batch of {batch_size} cannot be shared among {gpus} GPUs; give another --batch-size")
    if 0 < torch.cuda.device_count() < gpus:
        raise UserError(f"this computer shows {torch.cuda.device_count()} GPUs, not {gpus}; lower --gpus")
    kind, start, revision = policy.lower(), "", None
    reference = VLAS[kind][0] if kind in VLAS else policy
    if "/" in reference or Path(reference, "config.json").exists() or Path(reference, MODEL_FOLDER).exists():
        folder = find_backbone(reference)
        kind, start = policy_type(folder), str(folder.resolve())
        if base_of(folder) and not lora:
            raise UserError(f"{reference} is a LoRA adapter; leave out --no-lora, or start from its base")
        if reference.startswith(HUB):
            # An adapter then finds its very base on any computer. A snapshot's folder is named by its commit.
            start, revision = reference.removeprefix(HUB).partition("@")[0], folder.name
    usual = PAPER_STEPS if kind in VLAS else STAND_IN_STEPS if kind == STAND_IN else OTHER_STEPS
    sizes = {"steps": steps or usual, "batch_size": batch_size, "gpus": gpus, "seed": seed}
    return Recipe(kind=kind, start=start, revision=revision, lora=lora and kind in VLAS, options=[*options], **sizes)

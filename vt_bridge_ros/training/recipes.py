"""The settings with which `finetune` runs lerobot's trainer, for each kind of backbone."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from pydantic import BaseModel, ConfigDict

from vt_bridge_ros.backbones.checkpoints import HUB_PREFIX, MODEL_FOLDER, find_backbone, find_lora_base, policy_type
from vt_bridge_ros.core.errors import UserError


class Vla(NamedTuple):
    """A VLA's base model, and lerobot's learning rate for fine-tuning it in full."""

    base: str
    learning_rate: float


VLAS = {
    "smolvla": Vla(f"{HUB_PREFIX}lerobot/smolvla_base", 1e-4),
    "pi0": Vla(f"{HUB_PREFIX}lerobot/pi0_base", 2.5e-5),
    "pi05": Vla(f"{HUB_PREFIX}lerobot/pi05_base", 2.5e-5),
}
PI_POLICIES = ("pi0", "pi05")
STAND_IN = "stand_in"

# The default lengths of a training. That of a VLA is the paper's.
VLA_STEPS = 30_000
STAND_IN_STEPS = 1_500
OTHER_STEPS = 100_000
CHECKPOINTS_PER_RUN = 5
# LoRA checkpoints are small, so they are saved at least this often.
MAX_LORA_CHECKPOINT_INTERVAL_STEPS = 1_000

# The paper gives neither rank nor learning rate. lerobot advises this rank, and this multiple of its usual rate.
LORA_RANK = 64
LORA_LEARNING_RATE_FACTOR = 10

_RELATIVE_OPTION = "--policy.use_relative_actions"


class Recipe(BaseModel):
    """All the settings of one training. They are stored in finetune.json, so that it resumes only with the same."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    # lerobot's policy type.
    kind: str
    # The checkpoint to start from: a folder, or OWNER/NAME on the Hub. Empty for random weights.
    start: str
    # The commit of a checkpoint on the Hub.
    revision: str | None
    lora: bool
    steps: int
    # Samples in a step, on all GPUs together.
    batch_size: int
    gpus: int
    seed: int
    # The user's own options for lerobot's trainer.
    options: list[str]

    def __str__(self) -> str:
        if not self.start:
            origin = "random weights"
        elif self.lora:
            origin = f"{self.start} with LoRA"
        else:
            origin = self.start
        device = "CUDA" if torch.cuda.is_available() else "the CPU"
        return f"Training {self.kind} on {device}, from {origin}: {self.steps:,} steps of {self.batch_size} samples"

    def arguments(self) -> list[str]:
        """Return the trainer's arguments. The user's options come last, so that they override the others."""
        return [
            *self._model_arguments(),
            *self._preset_arguments(),
            f"--steps={self.steps}",
            f"--save_freq={self._checkpoint_interval()}",
            f"--batch_size={self.batch_size // self.gpus}",
            f"--seed={self.seed}",
            # For a user who is logged in to the Hub, lerobot's default is to upload the model, curves and console.
            "--policy.push_to_hub=false",
            "--trackio.enable=false",
            *self.options,
        ]

    def action_arguments(self, *, relative: bool) -> list[str]:
        """Return the argument that makes the policy's actions relative or absolute, as the dataset's statistics are.

        A mismatch is refused, because lerobot would silently scale one kind of action by the other's statistics.
        """
        if any(option.startswith(_RELATIVE_OPTION) for option in self.options):
            raise UserError(f"{_RELATIVE_OPTION} follows from the dataset; leave it out, and see `dataset --relative`")
        if self.kind in PI_POLICIES:
            return [f"{_RELATIVE_OPTION}={str(relative).lower()}"]
        if relative:
            raise UserError(f"{self.kind} takes no relative actions; make the dataset without --relative")
        return []

    def _checkpoint_interval(self) -> int:
        interval = self.steps // CHECKPOINTS_PER_RUN
        if self.lora:
            interval = min(interval, MAX_LORA_CHECKPOINT_INTERVAL_STEPS)
        return max(interval, 1)

    def _model_arguments(self) -> list[str]:
        if not self.start:
            return [f"--policy.type={self.kind}"]
        arguments = [f"--policy.path={self.start}"]
        if self.revision:
            arguments.append(f"--policy.pretrained_revision={self.revision}")
        if self.kind in VLAS:
            # A VLA takes any cameras and state. It would otherwise keep the names and sizes of its base model.
            arguments += ["--policy.input_features=null", "--policy.output_features=null"]
        return arguments

    def _preset_arguments(self) -> list[str]:
        if self.kind == STAND_IN:
            # One process loads samples while another trains, each on its own core.
            return ["--num_workers=1", "--dataloader_multiprocessing_context=fork"]
        arguments = []
        if self.kind in PI_POLICIES and torch.cuda.is_available():
            arguments += ["--policy.dtype=bfloat16", "--policy.gradient_checkpointing=true"]
        if self.lora:
            peak_rate = LORA_LEARNING_RATE_FACTOR * VLAS[self.kind].learning_rate
            final_rate = peak_rate / 10
            arguments += ["--peft.method_type=LORA", f"--peft.r={LORA_RANK}", f"--peft.lora_alpha={LORA_RANK}"]
            arguments += [f"--policy.optimizer_lr={peak_rate:f}", f"--policy.scheduler_decay_lr={final_rate:f}"]
        return arguments


def choose_recipe(
    policy: str, steps: int | None, batch_size: int, seed: int, options: Sequence[str], *, lora: bool, gpus: int
) -> Recipe:
    """Turn the options of `finetune` into a recipe, downloading the checkpoint to start from if necessary.

    `policy` is the name of a VLA, another lerobot policy type, a checkpoint's folder, or hf://OWNER/NAME.
    `lora` applies only to the VLAs.
    """
    if batch_size % gpus:
        raise UserError(f"a batch of {batch_size} cannot be shared among {gpus} GPUs; give another --batch-size")
    if 0 < torch.cuda.device_count() < gpus:
        raise UserError(f"this computer shows {torch.cuda.device_count()} GPUs, not {gpus}; lower --gpus")
    kind = policy.lower()
    start = ""
    revision = None
    reference = VLAS[kind].base if kind in VLAS else policy
    if _names_checkpoint(reference):
        folder = find_backbone(reference)
        kind = policy_type(folder)
        if find_lora_base(folder) and not lora:
            raise UserError(f"{reference} is a LoRA adapter; leave out --no-lora, or start from its base")
        if reference.startswith(HUB_PREFIX):
            # With the Hub's name and commit, a LoRA checkpoint finds its exact base on any computer.
            start = reference.removeprefix(HUB_PREFIX).partition("@")[0]
            # The Hub's cache names a snapshot's folder by its commit.
            revision = folder.name
        else:
            start = str(folder.resolve())
    return Recipe(
        kind=kind,
        start=start,
        revision=revision,
        lora=lora and kind in VLAS,
        steps=steps or _default_steps(kind),
        batch_size=batch_size,
        gpus=gpus,
        seed=seed,
        options=list(options),
    )


def _names_checkpoint(reference: str) -> bool:
    """Return whether `reference` is a checkpoint, rather than the name of a policy type."""
    return "/" in reference or Path(reference, "config.json").exists() or Path(reference, MODEL_FOLDER).exists()


def _default_steps(kind: str) -> int:
    if kind in VLAS:
        return VLA_STEPS
    if kind == STAND_IN:
        return STAND_IN_STEPS
    return OTHER_STEPS

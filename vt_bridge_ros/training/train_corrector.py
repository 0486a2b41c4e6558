"""Training the residual adapter on a residual dataset."""

from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor
from torch.nn import functional

from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import CARTESIAN
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, WEIGHTS, Architecture, CorrectorRecord, Normalisation
from vt_bridge_ros.data import residuals
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.system.files import new_folder, refuse_existing
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.training.residual_adapter import ResidualAdapter
from vt_bridge_ros.training.samples import Batch, Samples, normalisation
from vt_bridge_ros.training.snapshots import Snapshots

METHODS = {Poses.DESIRED: "vt-bridge", Poses.EXECUTED: "vt-bridge-executed"}
VALIDATION_SHARE = 0.1
CHUNKS_PER_BATCH, STEPS_PER_CHUNK = 12, 3
LEARNING_RATE = 1e-3


def split(names: list[str], seed: int) -> tuple[list[str], list[str]]:
    """Whole episodes are held out: the samples of one are far too alike to test each other."""
    shuffled = [names[i] for i in np.random.default_rng(seed).permutation(len(names))]
    count = max(1, round(VALIDATION_SHARE * len(names)))
    return shuffled[count:], shuffled[:count]


def train(folder: Path, out: Path, sizes: Architecture, steps: int, seed: int) -> CorrectorRecord:
    refuse_existing(out)
    data, episodes = residuals.load(folder)
    training, validation = split(list(episodes), seed)
    if not training:
        raise UserError(f"{folder} holds one episode; training needs a second to validate on")
    if not any(episodes[name].contact.any() for name in training):
        raise UserError(f"no training episode in {folder} has contact; check the wrench topic and wrench.contact_force")
    scales = normalisation([episodes[name] for name in training], data.setting.action_space)
    samples = Samples([episodes[name] for name in training], scales, sizes.window)

    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)
    model = ResidualAdapter(sizes, data.horizon, len(scales.residual_scale)).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    snapshots = Snapshots(out, f"{data} {sizes} {scales} {training} {steps} {seed}", model, optimiser)
    for step in progress(range(snapshots.restore(), steps), "train"):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / (0.05 * steps), 1) * (1 - step / steps)
        batch = samples.draw(np.random.default_rng([seed, step]), CHUNKS_PER_BATCH, STEPS_PER_CHUNK, device)
        optimiser.zero_grad()
        torch.autograd.backward(functional.smooth_l1_loss(_predict(model, batch), batch.residuals, beta=0.1))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        snapshots.save_if_due(step + 1)

    held_out = Samples([episodes[name] for name in validation], scales, sizes.window)
    error, zero_error = _validate(model, held_out.draw(np.random.default_rng(seed), 100, 5, device), scales)
    record = CorrectorRecord(
        method=METHODS[data.target],
        data=data,
        architecture=sizes,
        normalisation=scales,
        seed=seed,
        steps=steps,
        validation_episodes=validation,
        validation_error=error,
        zero_error=zero_error,
        demonstrated_peak_n=max(float(episode.peak_force[0]) for episode in episodes.values()),
    )
    with new_folder(out) as partial:
        record.write(partial / DESCRIPTION)
        (partial / WEIGHTS).write_bytes(safetensors.torch.save(model.state_dict()))
    snapshots.remove()
    return record


def _predict(model: ResidualAdapter, batch: Batch) -> Tensor:
    intents = model.action_encoder(batch.plans).index_select(0, batch.owners)
    return model.forward(intents, batch.windows, batch.indices)


@torch.no_grad()
def _validate(model: ResidualAdapter, batch: Batch, scales: Normalisation) -> tuple[float, float]:
    """Root mean square errors of the model and of no correction: of the position, or of all joints."""
    columns = slice(3 if scales.action_space == CARTESIAN else None)

    def size(errors: Tensor) -> float:
        return float(errors[:, columns].square().sum(1).mean().sqrt()) * scales.residual_scale[0]

    return size(_predict(model, batch) - batch.residuals), size(batch.residuals)

"""Training the paper's residual adapter."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vt_bridge_ros.core.config.profile import CARTESIAN
from vt_bridge_ros.correctors.checkpoint import Normalisation
from vt_bridge_ros.system.progress import progress
from vt_bridge_ros.training import curves
from vt_bridge_ros.training.job import Job, Trained
from vt_bridge_ros.training.residual_adapter import ResidualAdapter
from vt_bridge_ros.training.samples import Batch, Samples
from vt_bridge_ros.training.snapshots import Snapshots

CHUNKS_PER_BATCH, WINDOWS_PER_CHUNK = 12, 3
LEARNING_RATE = 1e-3
# A causal encoder otherwise learns that a force which levels off is about to be released, and lets go in mid-press.
CAUSAL_LOAD_NOISE = 0.08


def train_vt_bridge(job: Job) -> Trained:
    scales, steps, seed = job.scales, job.steps, job.seed
    causal = job.sizes.causal
    samples, held_out = (Samples(each, scales, job.sizes.window) for each in (job.training, job.validation))
    # A causal encoder gives all of a chunk's steps in one pass, for the price of three windows.
    runs = (1, job.data.horizon) if causal else (WINDOWS_PER_CHUNK, 1)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)
    model = ResidualAdapter(job.sizes, job.data.horizon, len(scales.residual_scale)).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    settings = f"{job.method} {job.data} {job.sizes} {scales} {steps} {seed}"
    snapshots = Snapshots(job.out, settings, model, optimiser, job.curves.rows)
    unseen = held_out.draw(np.random.default_rng(seed), 20, *runs, device)
    for step in progress(range(snapshots.restore(), steps), "train"):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / (0.05 * steps), 1) * (1 - step / steps)
        rng = np.random.default_rng([seed, step])
        batch = samples.draw(rng, CHUNKS_PER_BATCH, *runs, device)
        loss = _loss(model, batch.with_noisy_loads(rng, CAUSAL_LOAD_NOISE) if causal else batch)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        if (step + 1) % curves.PERIOD == 0 or step + 1 == steps:
            job.curves.add(step + 1, loss.item(), _loss(model, unseen).item())
        snapshots.save_if_due(step + 1)
    if causal:
        model.round_matrices()
    errors = _validate(model, held_out.draw(np.random.default_rng(seed), 160, *runs, device), scales)
    snapshots.remove()
    return Trained({name: value.cpu().numpy() for name, value in model.state_dict().items()}, *errors)


def _loss(model: ResidualAdapter, batch: Batch) -> Tensor:
    return functional.smooth_l1_loss(_predict(model, batch), batch.residuals, beta=0.1)


def _predict(model: ResidualAdapter, batch: Batch) -> Tensor:
    intents = model.action_encoder(batch.plans).index_select(0, batch.owners)
    return model.forward(intents, batch.loads, batch.indices)


@torch.no_grad()
def _validate(model: ResidualAdapter, batch: Batch, scales: Normalisation) -> tuple[float, float]:
    """Root mean square errors of the model and of no correction: of the position, or of all joints."""
    columns = slice(3 if scales.action_space == CARTESIAN else None)

    def size(errors: Tensor) -> float:
        return float(errors[..., columns].square().sum(-1).mean().sqrt()) * scales.residual_scale[0]

    return size(_predict(model, batch) - batch.residuals), size(batch.residuals)

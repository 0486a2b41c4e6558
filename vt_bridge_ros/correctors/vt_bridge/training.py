"""Training the residual adapter, on CUDA where there is one."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vt_bridge_ros.core.config.profile import CARTESIAN
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.correctors.trainable import TrainingJob, TrainingResult
from vt_bridge_ros.correctors.vt_bridge.batches import Batch, BatchSampler
from vt_bridge_ros.correctors.vt_bridge.settings import VtBridgeSettings
from vt_bridge_ros.correctors.vt_bridge.snapshots import Snapshots
from vt_bridge_ros.correctors.vt_bridge.torch_ops import TorchNetwork
from vt_bridge_ros.system.progress import progress

CHUNKS_PER_BATCH = 12
WINDOWS_PER_CHUNK = 3
# Held-out chunks for the validation curve, and for the final error.
CURVE_CHUNKS = 20
VALIDATION_CHUNKS = 160
LEARNING_RATE = 1e-3
WARM_UP_FRACTION = 0.05
MAX_GRADIENT_NORM = 1.0
# A causal encoder otherwise learns that a force which levels off is about to be released, and lets go in mid-press.
CAUSAL_LOAD_NOISE = 0.08


def train(job: TrainingJob[VtBridgeSettings], *, causal: bool) -> TrainingResult:
    """AdamW, with a linear warm-up and a linear decay. An interrupted run goes on from its last snapshot."""
    settings, scales, horizon = job.settings, job.scales, job.data.horizon
    # A causal encoder gives all of a chunk's steps in one pass, for the price of three windows.
    runs, run_length = (1, horizon) if causal else (WINDOWS_PER_CHUNK, 1)
    training = BatchSampler(job.training, scales, settings.window, runs, run_length)
    validation = BatchSampler(job.validation, scales, settings.window, runs, run_length)

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(job.seed)
    network = TorchNetwork(settings, horizon, len(scales.residual_scale), causal=causal, device=device)
    parameters = network.ops.parameters
    optimiser = torch.optim.AdamW(parameters.values(), LEARNING_RATE, betas=(0.9, 0.98), fused=True)
    run = f"{causal} {job.data} {settings} {scales} {job.steps} {job.seed}"
    snapshots = Snapshots(job.out, run, parameters, optimiser, job.curves)

    curve_batch = validation.draw(np.random.default_rng(job.seed), CURVE_CHUNKS, device)
    for step in progress(range(snapshots.restore(), job.steps), "train"):
        warm_up = min((step + 1) / (WARM_UP_FRACTION * job.steps), 1)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * warm_up * (1 - step / job.steps)
        rng = np.random.default_rng([job.seed, step])
        batch = training.draw(rng, CHUNKS_PER_BATCH, device)
        loss = _loss(network, batch.with_noisy_loads(rng, CAUSAL_LOAD_NOISE) if causal else batch)
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters.values(), MAX_GRADIENT_NORM)
        optimiser.step()
        if job.curves.is_due(step + 1, job.steps):
            job.curves.add(step + 1, loss.item(), _loss(network, curve_batch).item())
        snapshots.save_if_due(step + 1)

    batch = validation.draw(np.random.default_rng(job.seed), VALIDATION_CHUNKS, device)
    with torch.no_grad():
        error = _root_mean_square(_predict(network, batch) - batch.residuals, scales)
    snapshots.remove()
    return TrainingResult(network.ops.weights(), error, _root_mean_square(batch.residuals, scales))


def _loss(network: TorchNetwork, batch: Batch) -> Tensor:
    return functional.smooth_l1_loss(_predict(network, batch), batch.residuals, beta=0.1)


def _predict(network: TorchNetwork, batch: Batch) -> Tensor:
    plan_features = network.encode_plan(batch.plans).index_select(0, batch.chunk_of_run)
    return network.predict(plan_features, batch.loads, batch.indices)


def _root_mean_square(offsets: Tensor, scales: Normalisation) -> float:
    """Return the size of normalised offsets: of their translations in m, or of all joints in rad."""
    if scales.action_space == CARTESIAN:
        offsets = offsets[..., :3]
    return float(offsets.square().sum(-1).mean().sqrt()) * scales.residual_scale[0]

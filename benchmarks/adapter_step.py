"""Time one step of a trained adapter on one core, compiled and in PyTorch eager.

.venv/bin/python benchmarks/adapter_step.py out/demo/correctors/vt-bridge
"""

import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import typer

from vt_bridge_ros.correctors.checkpoint import WEIGHTS, describe
from vt_bridge_ros.correctors.loading import load_corrector
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE
from vt_bridge_ros.training.residual_adapter import ResidualAdapter

ROUNDS, STEPS = 20, 200


@torch.inference_mode()
def main(corrector: Path, profile: str = DEFAULT_PROFILE) -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    settings = load_profile(profile)
    record, compiled = describe(corrector, settings), load_corrector(corrector, settings)
    sizes, scales = record.architecture, record.normalisation
    model = ResidualAdapter(sizes, record.data.horizon).eval()
    model.load_state_dict(safetensors.torch.load_file(corrector / WEIGHTS))
    layer = torch.nn.TransformerEncoderLayer(
        sizes.width, sizes.heads, sizes.feed_forward, batch_first=True, norm_first=True
    )
    stock = ResidualAdapter(sizes, record.data.horizon).eval()
    stock.force_encoder.layers = torch.nn.TransformerEncoder(layer, sizes.layers, enable_nested_tensor=False).eval()
    window, intent = np.random.default_rng(0).normal(0, 10, (sizes.window, 6)), torch.zeros(1, sizes.width)

    def eager(network: ResidualAdapter) -> Callable[[], object]:
        index = torch.tensor([0])
        return lambda: (
            network(intent, torch.from_numpy(scales.load(window))[None], index)[0].numpy() * scales.residual_scale
        )

    steps = {
        "compiled": lambda: compiled.correct(window, 0),
        "eager, the module that was trained": eager(model),
        "eager, torch.nn.TransformerEncoder": eager(stock),
    }
    times: dict[str, list[float]] = {name: [] for name in steps}
    # In turns, so that a change in the computer's speed meets all alike.
    for _ in range(ROUNDS):
        for name, step in steps.items():
            for _ in range(STEPS):
                began = time.perf_counter()
                step()
                times[name].append(1e6 * (time.perf_counter() - began))
    print(f"{sum(each.numel() for each in model.parameters()):,} parameters")
    for name, taken in times.items():
        median, high = np.percentile(taken, [50, 99])
        print(f"{name:36} p50 {median:5.0f} us   p99 {high:5.0f} us   {median / np.median(times['compiled']):.1f}x")


if __name__ == "__main__":
    typer.run(main)

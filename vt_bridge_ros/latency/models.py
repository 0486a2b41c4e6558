"""Correctors with random weights, and one step of the paper's network in three ways."""

import os
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.policy.corrector import SensorSample
from vt_bridge_ros.core.robot.spaces import space_of
from vt_bridge_ros.correctors import force_band, methods
from vt_bridge_ros.correctors.checkpoint import Architecture, CorrectorRecord, Normalisation
from vt_bridge_ros.correctors.vt_bridge import Streaming, Windowed
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.latency.figures import Times
from vt_bridge_ros.training.curves import Curves
from vt_bridge_ros.training.residual_adapter import ResidualAdapter
from vt_bridge_ros.training.train_corrector import save
from vt_bridge_ros.training.train_force_servo import HIDDEN

ROUNDS, STEPS = 10, 100


def write_untrained(method: str, profile: Profile, out: Path) -> Path:
    """It takes as long as a trained one. force-servo's band asks for 10 N throughout, so that its loop works."""
    if method == methods.STREAMING:
        record, _, weights = _network(profile, causal=True)
    else:
        record, rng = untrained_record(profile, method, None), np.random.default_rng(0)
        inputs = force_band.features(record.normalisation, profile.home.pose[None]).shape[1]
        arrays = {"contact_point": np.zeros(3), "contact_scatter": np.zeros(1)}
        for number, (before, after) in enumerate(pairwise([inputs, *HIDDEN, 5])):
            arrays |= {f"{number}.weight": rng.normal(0, 0.01, (after, before)), f"{number}.bias": np.zeros(after)}
        arrays[f"{len(HIDDEN)}.bias"] = np.array([10, 12, 0, 0, -1])
        weights = {name: each.astype(np.float32) for name, each in arrays.items()}
    save(out, record, weights, Curves())
    return out


@torch.inference_mode()
def time_steps(profile: Profile) -> tuple[int, dict[str, Times]]:
    """The number of parameters, and the time from a new sample to its residual, on one core."""
    (record, model, weights), (windowed_record, eager, windowed_weights) = (
        _network(profile, causal=each) for each in (True, False)
    )
    ours, compiled, scales = (
        Streaming(record, weights),
        Windowed(windowed_record, windowed_weights),
        record.normalisation,
    )
    home, window = np.array(scales.origin), np.random.default_rng(0).normal(0, 10, (50, len(scales.load_scale)))
    for corrector in (ours, compiled):
        corrector.begin_episode()
        corrector.begin_chunk(np.tile(home, (profile.policy.horizon, 1)))
        corrector.correct(window, 0)
    touch, intent, index = (
        SensorSample(0.001, window[-1], home, home),
        torch.zeros(1, 1, 128),
        torch.zeros(1, 1, dtype=torch.long),
    )
    steps: dict[str, Callable[[], object]] = {
        "ours": lambda: ours.refine(touch),
        "torch_eager": lambda: eager(intent, torch.from_numpy(scales.load(window))[None], index).numpy(),
        "onnxruntime": lambda: compiled.correct(window, 0),
    }
    taken: dict[str, list[int]] = {name: [] for name in steps}
    cores, threads = os.sched_getaffinity(0), torch.get_num_threads()
    os.sched_setaffinity(0, {max(cores)})
    torch.set_num_threads(1)
    # In turns, so that a change in the computer's speed meets all alike.
    for _ in range(ROUNDS):
        for name, step in steps.items():
            for _ in range(STEPS):
                began = time.perf_counter_ns()
                step()
                taken[name].append(time.perf_counter_ns() - began)
    os.sched_setaffinity(0, cores)
    torch.set_num_threads(threads)
    return sum(each.numel() for each in model.parameters()), {name: Times.of(each) for name, each in taken.items()}


def _network(profile: Profile, *, causal: bool) -> tuple[CorrectorRecord, ResidualAdapter, dict[str, Floats]]:
    torch.manual_seed(0)
    sizes = Architecture(causal=causal)
    model = ResidualAdapter(sizes, profile.policy.horizon, len(space_of(profile).rates)).eval()
    model.round_matrices()
    weights = {name: value.numpy() for name, value in model.state_dict().items()}
    return untrained_record(profile, methods.STREAMING, sizes), model, weights


def untrained_record(profile: Profile, method: str, sizes: Architecture | None) -> CorrectorRecord:
    space = space_of(profile)
    offsets, loads = ((value,) * len(space.rates) for value in (0.01, 10.0))
    scales = Normalisation(
        action_space=profile.action_space,
        origin=tuple(space.inverse_kinematics(profile.home.pose).tolist()),
        offset_scale=offsets,
        load_scale=loads,
        residual_scale=offsets,
    )
    return CorrectorRecord(
        method=method,
        data=ResidualRecord.of(profile, methods.ANY_BACKBONE),
        architecture=sizes,
        normalisation=scales,
        seed=0,
        steps=0,
        validation_episodes=[],
        validation_error=0,
        zero_error=0,
        demonstrated_peak_n=15,
    )

"""Correctors with random weights, which take as long as trained ones, and the time of the paper's network."""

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
from vt_bridge_ros.correctors.checkpoint import Checkpoint, CorrectorRecord, write_checkpoint
from vt_bridge_ros.correctors.curves import Curves
from vt_bridge_ros.correctors.force_servo import band
from vt_bridge_ros.correctors.force_servo.corrector import ForceServo
from vt_bridge_ros.correctors.force_servo.training import HIDDEN_UNITS
from vt_bridge_ros.correctors.methods import ANY_BACKBONE
from vt_bridge_ros.correctors.normalisation import Normalisation
from vt_bridge_ros.correctors.vt_bridge.corrector import VtBridge, VtBridgeStreaming
from vt_bridge_ros.correctors.vt_bridge.torch_ops import TorchNetwork
from vt_bridge_ros.data.provenance import ResidualRecord
from vt_bridge_ros.latency.figures import Times

# The candidates take turns, so that a change in the computer's speed meets all alike.
TURNS = 10
STEPS_PER_TURN = 100


def write_untrained_streaming(profile: Profile, out: Path) -> Path:
    write_checkpoint(out, _checkpoint(profile, VtBridgeStreaming, _network(profile, VtBridgeStreaming)), Curves())
    return out


def write_untrained_force_servo(profile: Profile, out: Path) -> Path:
    """Write a checkpoint whose band asks for 10 to 12 N downward throughout, so that its loop has work to do."""
    record = untrained_record(profile, ForceServo.method)
    rng = np.random.default_rng(0)
    inputs = band.features(record.normalisation, profile.home.pose[None]).shape[1]
    arrays = {"contact_point": np.zeros(3), "contact_scatter": np.zeros(1)}
    for number, (before, after) in enumerate(pairwise([inputs, *HIDDEN_UNITS, band.OUTPUTS])):
        arrays |= {f"{number}.weight": rng.normal(0, 0.01, (after, before)), f"{number}.bias": np.zeros(after)}
    arrays[f"{len(HIDDEN_UNITS)}.bias"] = np.array([10, 12, 0, 0, -1])
    weights: dict[str, Floats] = {name: values.astype(np.float32) for name, values in arrays.items()}
    write_checkpoint(out, Checkpoint(record, weights), Curves())
    return out


@torch.inference_mode()
def time_steps(profile: Profile) -> tuple[int, dict[str, Times]]:
    """Return the streaming network's number of parameters, and the time from a new sample to its residual.

    `ours` encodes one token. The two baselines encode the whole window, as the paper does.
    """
    causal = _network(profile, VtBridgeStreaming)
    eager = _network(profile, VtBridge)
    streaming = VtBridgeStreaming(profile, _checkpoint(profile, VtBridgeStreaming, causal))
    windowed = VtBridge(profile, _checkpoint(profile, VtBridge, eager))
    scales = windowed.record.normalisation
    home = np.array(scales.origin)
    window = np.random.default_rng(0).normal(0, 10, (windowed.window_length, eager.dof))
    for corrector in (streaming, windowed):
        corrector.begin_episode()
        corrector.begin_chunk(np.tile(home, (profile.policy.horizon, 1)))
        corrector.correct(window, 0)
    sample = SensorSample(0.001, window[-1], home, home)
    plan_features = torch.zeros(1, 1, eager.settings.width)
    index = torch.zeros(1, 1, dtype=torch.long)
    times = _time_in_turns(
        ours=lambda: streaming.refine(sample),
        torch_eager=lambda: eager.predict(plan_features, torch.from_numpy(scales.load(window))[None], index).numpy(),
        onnxruntime=lambda: windowed.correct(window, 0),
    )
    return sum(values.size for values in streaming.weights.values()), times


def untrained_record(profile: Profile, method: str) -> CorrectorRecord:
    """Return a description that fits this profile and any backbone, with plausible scales."""
    space = space_of(profile)
    offset_scale = (0.01,) * len(space.rates)
    scales = Normalisation(
        action_space=profile.action_space,
        origin=tuple(space.inverse_kinematics(profile.home.pose).tolist()),
        offset_scale=offset_scale,
        load_scale=(10.0,) * len(space.rates),
        residual_scale=offset_scale,
    )
    return CorrectorRecord(
        method=method,
        settings={},
        data=ResidualRecord.of(profile, ANY_BACKBONE),
        normalisation=scales,
        seed=0,
        steps=0,
        validation_episodes=[],
        validation_error=None,
        zero_error=None,
        demonstrated_peak_n=15,
    )


def _time_in_turns(**steps: Callable[[], object]) -> dict[str, Times]:
    """Time each function many times, on one core."""
    taken: dict[str, list[int]] = {name: [] for name in steps}
    cores = os.sched_getaffinity(0)
    threads = torch.get_num_threads()
    os.sched_setaffinity(0, {max(cores)})
    torch.set_num_threads(1)
    for _ in range(TURNS):
        for name, step in steps.items():
            for _ in range(STEPS_PER_TURN):
                began = time.perf_counter_ns()
                step()
                taken[name].append(time.perf_counter_ns() - began)
    os.sched_setaffinity(0, cores)
    torch.set_num_threads(threads)
    return {name: Times.of(durations) for name, durations in taken.items()}


def _network(profile: Profile, kind: type[VtBridge]) -> TorchNetwork:
    torch.manual_seed(0)
    return TorchNetwork(kind.settings, profile.policy.horizon, len(space_of(profile).rates), causal=kind.causal)


def _checkpoint(profile: Profile, kind: type[VtBridge], network: TorchNetwork) -> Checkpoint:
    return Checkpoint(untrained_record(profile, kind.method), network.ops.weights())

"""From a checkpoint's folder to what runs."""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from vt_bridge_ros.core.arrays import Floats
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.corrector import Corrector, SensorSample
from vt_bridge_ros.correctors import methods
from vt_bridge_ros.correctors.checkpoint import DESCRIPTION, WEIGHTS, CorrectorRecord, describe, read_weights
from vt_bridge_ros.correctors.dual_rate import PRESETS, DualRate
from vt_bridge_ros.correctors.force_servo import ForceServo
from vt_bridge_ros.correctors.per_chunk import PerChunk
from vt_bridge_ros.correctors.vt_bridge import vt_bridge

_KINDS: dict[str, Callable[[CorrectorRecord, Mapping[str, Floats]], Corrector]] = {
    **dict.fromkeys(methods.TRANSFORMERS, vt_bridge),
    **dict.fromkeys(PRESETS, DualRate),
    methods.PER_CHUNK: PerChunk,
    methods.FORCE_SERVO: ForceServo,
}


def load_corrector(folder: Path, profile: Profile) -> Corrector:
    """It has run once, since a first run allocates, and shows whether the weights fit."""
    record, weights = describe(folder, profile), read_weights(folder)
    if record.method not in _KINDS:
        raise UserError(f"{folder} holds the method {record.method!r}; upgrade vt-bridge to run it")
    scales = record.normalisation
    origin, load = np.array(scales.origin), np.array(scales.load_scale)
    try:
        corrector = _KINDS[record.method](record, weights)
        corrector.begin_episode()
        corrector.begin_chunk(np.tile(origin, (record.data.horizon, 1)))
        corrector.correct(np.tile(load, (corrector.window_length, 1)), 0)
        corrector.refine(SensorSample(0.0, load, origin, origin))
    except Exception as error:  # A missing weight, or any of numpy's and ONNX Runtime's errors about shapes.
        raise UserError(f"{folder}: {WEIGHTS} does not fit {DESCRIPTION}; restore both, or train again") from error
    return corrector

"""What a lerobot checkpoint takes and gives, by its configuration and its processors' statistics."""

from typing import Any

import numpy as np
from lerobot.configs import FeatureType, NormalizationMode
from lerobot.processor import NormalizerProcessorStep, RenameObservationsProcessorStep, UnnormalizerProcessorStep

from vt_bridge_ros.backbones.policy import Signature
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.features import ACTION

_NEEDED = {
    NormalizationMode.MEAN_STD: ("mean", "std"),
    NormalizationMode.MIN_MAX: ("min", "max"),
    NormalizationMode.QUANTILES: ("q01", "q99"),
    NormalizationMode.QUANTILE10: ("q10", "q90"),
}


def step_of(pipeline: Any, kind: type) -> Any:
    return next((step for step in pipeline.steps if isinstance(step, kind)), None)


def signature_of(config: Any, before: Any, after: Any) -> Signature:
    """Inputs have the names of the dataset, which a `rename_map` may have changed for the policy."""
    renaming = step_of(before, RenameObservationsProcessorStep)
    outer = {inner: name for name, inner in renaming.rename_map.items()} if renaming else {}
    # The VLAs resize images and pad vectors, and keep their base model's shapes in a fine-tuned configuration.
    resizes = getattr(config, "resize_imgs_with_padding", None) or getattr(config, "image_resolution", None)
    longest = getattr(config, "max_state_dim", 0)
    images: dict[str, tuple[int, int] | None] = {}
    vectors = {}
    for key, feature in config.input_features.items():
        if ".empty_camera_" in key:
            continue
        measured = _statistics_size(config, step_of(before, NormalizerProcessorStep), key, feature.type)
        if feature.type == FeatureType.VISUAL:
            images[outer.get(key, key)] = None if resizes else (feature.shape[2], feature.shape[1])
        else:
            vectors[outer.get(key, key)] = _agreed(key, feature.shape[0], measured, longest)
    measured = _statistics_size(config, step_of(after, UnnormalizerProcessorStep), ACTION, FeatureType.ACTION)
    return Signature(images, vectors, _agreed(ACTION, config.action_feature.shape[0], measured, 0))


def _statistics_size(config: Any, step: Any, key: str, kind: Any) -> int | None:
    """lerobot passes values through unscaled when it finds no statistics for them."""
    names = _NEEDED.get(config.normalization_mapping.get(kind.value), ())
    known = (step.stats or {}) if step else {}
    if not names:
        return None
    if not set(names) <= known.get(key, {}).keys():
        found = sorted(known[key]) if key in known else sorted(known)
        raise UserError(f"it has no {' and '.join(names)} for {key}, only {found}; fine-tune it on your data")
    first, second = (np.asarray(known[key][name]) for name in names)
    if first.shape != second.shape or not np.isfinite([first, second]).all():
        raise UserError(f"its {' and '.join(names)} for {key} are not finite, or differ in size; fine-tune it again")
    return first.size


def _agreed(key: str, configured: int, measured: int | None, longest: int) -> int:
    if measured and measured != configured and measured > longest:
        raise UserError(f"its {key} has {configured} numbers, but statistics for {measured}; fine-tune it on your data")
    return measured or configured

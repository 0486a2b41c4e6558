"""Reading a lerobot checkpoint's input and action sizes from its configuration and its normalisation statistics."""

from typing import Any

import numpy as np
from lerobot.configs import FeatureType, NormalizationMode
from lerobot.processor import NormalizerProcessorStep, RenameObservationsProcessorStep, UnnormalizerProcessorStep

from vt_bridge_ros.backbones.policy import Signature
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.features import ACTION

_REQUIRED_STATISTICS = {
    NormalizationMode.MEAN_STD: ("mean", "std"),
    NormalizationMode.MIN_MAX: ("min", "max"),
    NormalizationMode.QUANTILES: ("q01", "q99"),
    NormalizationMode.QUANTILE10: ("q10", "q90"),
}


def find_step(pipeline: Any, step_type: type) -> Any:
    """Return the first step of this type in a lerobot processor pipeline, or None."""
    return next((step for step in pipeline.steps if isinstance(step, step_type)), None)


def read_signature(config: Any, preprocessor: Any, postprocessor: Any) -> Signature:
    """Return the checkpoint's signature, or raise a UserError if its statistics are missing or do not fit.

    Inputs get the names that they have in the dataset, before any `rename_map` of the preprocessor.
    """
    renaming = find_step(preprocessor, RenameObservationsProcessorStep)
    dataset_names = {new: old for old, new in renaming.rename_map.items()} if renaming else {}
    normaliser = find_step(preprocessor, NormalizerProcessorStep)
    # The VLAs resize images and pad vectors, and keep their base model's shapes in a fine-tuned configuration.
    resizes = getattr(config, "resize_imgs_with_padding", None) or getattr(config, "image_resolution", None)
    padded_size = getattr(config, "max_state_dim", 0)

    image_sizes: dict[str, tuple[int, int] | None] = {}
    vector_sizes = {}
    for key, feature in config.input_features.items():
        if ".empty_camera_" in key:
            continue
        name = dataset_names.get(key, key)
        statistics_size = _statistics_size(config, normaliser, key, feature.type)
        if feature.type == FeatureType.VISUAL:
            # The shape is (channels, height, width).
            image_sizes[name] = None if resizes else (feature.shape[2], feature.shape[1])
        else:
            vector_sizes[name] = _vector_size(key, feature.shape[0], statistics_size, padded_size)

    unnormaliser = find_step(postprocessor, UnnormalizerProcessorStep)
    statistics_size = _statistics_size(config, unnormaliser, ACTION, FeatureType.ACTION)
    action_size = _vector_size(ACTION, config.action_feature.shape[0], statistics_size, padded_size=0)
    return Signature(image_sizes, vector_sizes, action_size)


def _statistics_size(config: Any, normaliser: Any, key: str, feature_type: Any) -> int | None:
    """Return the size of a feature's normalisation statistics, or None if the feature is not normalised.

    Missing statistics are refused, because lerobot would silently pass the values through unscaled.
    """
    required = _REQUIRED_STATISTICS.get(config.normalization_mapping.get(feature_type.value), ())
    if not required:
        return None
    statistics = normaliser.stats if normaliser and normaliser.stats else {}
    names = " and ".join(required)
    if not set(required) <= statistics.get(key, {}).keys():
        found = sorted(statistics[key]) if key in statistics else sorted(statistics)
        raise UserError(f"it has no {names} for {key}, only {found}; fine-tune it on your data")
    first, second = (np.asarray(statistics[key][name]) for name in required)
    if first.shape != second.shape or not np.isfinite([first, second]).all():
        raise UserError(f"its {names} for {key} are not finite, or differ in size; fine-tune it again")
    return first.size


def _vector_size(key: str, configured_size: int, statistics_size: int | None, padded_size: int) -> int:
    """Return a vector's true size, which is that of its statistics if it has any.

    That may differ from the configured size only in a policy that pads the vector, and only up to `padded_size`.
    """
    if not statistics_size:
        return configured_size
    if statistics_size != configured_size and statistics_size > padded_size:
        raise UserError(
            f"its {key} has {configured_size} numbers, but statistics for {statistics_size}; fine-tune it on your data"
        )
    return statistics_size

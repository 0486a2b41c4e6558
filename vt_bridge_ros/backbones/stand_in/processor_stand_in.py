"""The stand-in's pre- and postprocessor, which are lerobot's defaults."""

from typing import Any

from lerobot.processor import make_default_pre_post_processors

from vt_bridge_ros.backbones.stand_in.configuration_stand_in import StandInConfig


def make_stand_in_pre_post_processors(config: StandInConfig, dataset_stats: Any = None) -> Any:
    return make_default_pre_post_processors(config, dataset_stats, normalizer_device=config.device)

"""A lerobot plug-in that lets the pi policies run at their smallest size.

lerobot accepts `paligemma_variant="gemma_300m"`, but projects images to the larger variant's width all the same.
"""

from lerobot.policies.pi_gemma import PaliGemmaForConditionalGenerationWithPiGemma as PaliGemma

_build = PaliGemma.__init__


def _fitted(self, config):
    config.vision_config.projection_dim = config.text_config.hidden_size
    _build(self, config)


PaliGemma.__init__ = _fitted

"""Checkpoints of lerobot's real classes with random weights, small unless asked otherwise."""

import sys
from pathlib import Path

import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.policies import get_policy_class, make_policy_config, make_pre_post_processors
from lerobot.utils.import_utils import register_third_party_plugins
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import (
    PreTrainedTokenizerFast,
    SmolVLMConfig,
    SmolVLMImageProcessor,
    SmolVLMProcessor,
    SmolVLMVideoProcessor,
)

# At home, with the gripper shut, in the layout of our datasets.
HOME = [0.5, 0, 0.27, 1, 0, 0, 0, -1, 0, 0]
SMALL = {
    "act": {"dim_model": 16, "dim_feedforward": 16, "n_encoder_layers": 1, "use_vae": False},
    "diffusion": {"down_dims": (16, 32), "num_inference_steps": 2, "use_separate_rgb_encoder_per_camera": False},
}


def tokenizer():
    special = {"image_token": "<image>", "fake_image_token": "<fake>", "global_image_token": "<global>"}
    words = ["<pad>", "<unk>", *special.values(), "Press", "Lift", "the", "pump"]
    core = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    core.pre_tokenizer = pre_tokenizers.Whitespace()
    return PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", extra_special_tokens=special)


def reduced_smolvla(folder):
    """The settings of a SmolVLA on a language model of two narrow layers, which this writes into the folder."""
    narrow = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    text = narrow | {"model_type": "llama", "num_key_value_heads": 2, "head_dim": 16, "vocab_size": 32}
    vision = narrow | {"image_size": 64, "patch_size": 16}
    SmolVLMConfig(text_config=text, vision_config=vision, scale_factor=2, pad_token_id=0).save_pretrained(folder)
    SmolVLMProcessor(SmolVLMImageProcessor(), tokenizer(), SmolVLMVideoProcessor()).save_pretrained(folder)
    return {"vlm_model_name": str(folder), "num_vlm_layers": 2, "resize_imgs_with_padding": (64, 64)}


def statistics(cameras, state, action):
    """All near these values."""
    values = {"observation.state": state, "action": action}
    values |= {f"observation.images.{name}": [[[0.5]]] * 3 for name in cameras}
    shifts = {"mean": 0, "min": -0.01, "max": 0.01, "q01": -0.01, "q99": 0.01}
    return {
        key: {name: torch.tensor(mean).float() + shift for name, shift in shifts.items()}
        | {"std": torch.full_like(torch.tensor(mean).float(), 0.01)}
        for key, mean in values.items()
    }


def save_policy(folder, kind, cameras=("scene", "wrist"), state=(*HOME, *[0] * 6), action=HOME, **settings):
    """`stats` replaces the statistics, and `change` may alter both processors."""
    stats, change = settings.pop("stats", statistics(cameras, state, action)), settings.pop("change", lambda *_: None)
    inputs = {f"observation.images.{name}": PolicyFeature(FeatureType.VISUAL, (3, 64, 64)) for name in cameras}
    inputs["observation.state"] = PolicyFeature(FeatureType.STATE, (len(state),))
    if kind in SMALL:
        settings = SMALL[kind] | {"pretrained_backbone_weights": None} | settings
    outputs = {"action": PolicyFeature(FeatureType.ACTION, (len(action),))}
    config = make_policy_config(kind, input_features=inputs, output_features=outputs, device="cpu", **settings)
    torch.manual_seed(0)
    get_policy_class(kind)(config).save_pretrained(folder)
    processors = make_pre_post_processors(config, dataset_stats=stats)
    change(*processors)
    for each in processors:
        each.save_pretrained(folder)
    return folder


def save_base(folder, kind, **settings):
    """As lerobot's base models are: other cameras, another robot, and statistics under a dataset's prefix."""
    cameras, joints = ("camera1", "camera2", "camera3"), [0] * 6
    stats = {f"so100.buffer.{key}": each for key, each in statistics((), joints, joints).items()}
    return save_policy(folder, kind, cameras, joints, joints, stats=stats, **settings)


if __name__ == "__main__":
    name, folder = sys.argv[1], Path(sys.argv[2])
    if name == "reduced":
        save_base(folder, "smolvla", **reduced_smolvla(folder.with_name("language")))
    elif name == "smolvla":
        save_base(folder, name, load_vlm_weights=True)
    else:
        tokenizer().save_pretrained(words := folder.with_name("tokenizer"))
        register_third_party_plugins()
        smallest = {"paligemma_variant": "gemma_300m", "image_resolution": (56, 56), "num_inference_steps": 3}
        save_base(folder, name, text_tokenizer_name=str(words), **smallest)

"""The stand-in, trained from memory. It is `dataset` and `finetune` in a third of the time, for the benchmark."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs import FeatureType, PolicyFeature

from vt_bridge_ros.backbones.stand_in import StandInConfig
from vt_bridge_ros.backbones.stand_in.modeling_stand_in import StandInPolicy
from vt_bridge_ros.backbones.stand_in.processor_stand_in import make_stand_in_pre_post_processors
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.policy.features import ACTION, STATE, image_key
from vt_bridge_ros.data.datasets.lerobot_export import frames
from vt_bridge_ros.data.provenance import RECORD, DatasetRecord, Poses, Setting
from vt_bridge_ros.data.quality.fitness import demonstrations
from vt_bridge_ros.data.quality.problems import Use
from vt_bridge_ros.system.files import new_folder

BATCH = 32


def train_stand_in(bags: Sequence[Path], profile: Profile, actions: Poses, out: Path, steps: int, seed: int) -> None:
    episodes = {
        each.path.name: [*frames(each, each.frame_times(profile), profile, actions, "")]
        for each in demonstrations(bags, profile, "read", Use.DESIRED)
    }
    if not episodes:
        raise UserError("no demonstration succeeded; correct the task's operator")
    images = [image_key(camera) for camera in profile.cameras]
    table = {
        key: torch.from_numpy(np.array([frame[key] for each in episodes.values() for frame in each]))
        for key in (STATE, ACTION, *images)
    }
    lengths = torch.tensor([len(each) for each in episodes.values()])
    lasts = (lengths.cumsum(0) - 1).repeat_interleave(lengths)

    torch.manual_seed(seed)
    config = _configuration(profile, images, table)
    policy = StandInPolicy(config, {STATE: {"mean": table[STATE].mean(0), "std": table[STATE].std(0)}})
    settings = config.get_optimizer_preset()
    optimiser = settings.build(policy.get_optim_params())
    schedule = config.get_scheduler_preset().build(optimiser, steps)
    order = torch.cat([torch.randperm(len(lasts)) for _ in range(steps * BATCH // len(lasts) + 1)])
    for chosen in order[: steps * BATCH].view(steps, BATCH):
        rows, last = chosen[:, None] + torch.arange(config.chunk_size), lasts[chosen, None]
        batch = {key: table[key][chosen].movedim(-1, 1) / 255 for key in images}
        batch |= {
            STATE: table[STATE][chosen],
            ACTION: table[ACTION][rows.minimum(last)],
            f"{ACTION}_is_pad": rows > last,
        }
        optimiser.zero_grad()
        policy(batch)[0].backward()
        torch.nn.utils.clip_grad_norm_(policy.parameters(), settings.grad_clip_norm)
        optimiser.step()
        schedule.step()

    with new_folder(out) as folder:
        for each in (policy, *make_stand_in_pre_post_processors(config)):
            each.save_pretrained(folder)
        DatasetRecord(setting=Setting.of(profile), actions=actions, episodes=[*episodes]).write(folder / RECORD)


def _configuration(profile: Profile, images: Sequence[str], table: dict[str, torch.Tensor]) -> StandInConfig:
    width, height = profile.policy.image_size
    inputs = {key: PolicyFeature(FeatureType.VISUAL, (3, height, width)) for key in images}
    local: dict[str, Any] = {"device": "cpu", "push_to_hub": False}
    config = StandInConfig(chunk_size=profile.policy.horizon, n_action_steps=profile.policy.horizon, **local)
    config.input_features = inputs | {STATE: PolicyFeature(FeatureType.STATE, tuple(table[STATE].shape[1:]))}
    config.output_features = {ACTION: PolicyFeature(FeatureType.ACTION, tuple(table[ACTION].shape[1:]))}
    return config

"""From a path to whatever plans: a policy, or a demonstration to replay."""

from pathlib import Path

from vt_bridge_ros.backbones.checkpoints import find_backbone
from vt_bridge_ros.backbones.replay import Replay
from vt_bridge_ros.core.chunk import Backbone
from vt_bridge_ros.core.commands import BACKBONE, REPLAY
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.data.bags import is_bag
from vt_bridge_ros.system.files import fingerprint


def load_backbone(path: Path, profile: Profile) -> tuple[Backbone, dict[str, str]]:
    """The backbone, and the facts that its node reports."""
    if is_bag(path):
        return Replay(path, profile), {"method": REPLAY, "checkpoint": path.name}
    folder = find_backbone(path)
    # Only now: it takes seconds, and a replay needs no torch.
    from vt_bridge_ros.backbones.lerobot_policy import LerobotBackbone

    return LerobotBackbone(folder, profile), {"method": BACKBONE, "checkpoint": fingerprint(folder)}

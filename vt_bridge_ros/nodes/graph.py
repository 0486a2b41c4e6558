"""The one description of the graph, for `vt-bridge up` and the launch file alike. It needs no ROS."""

from dataclasses import dataclass
from pathlib import Path

from vt_bridge_ros.backbones.checkpoints import find_backbone
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.correctors.checkpoint import describe
from vt_bridge_ros.system.files import fingerprint
from vt_bridge_ros.system.profiles import find_profile, load_profile


@dataclass(frozen=True)
class Graph:
    """`nodes` maps each node to the arguments of `vt-bridge` that run it. They stop in the reverse order."""

    profile: Profile
    nodes: dict[str, list[str]]


def describe_graph(profile_name: str, backbone: Path | None, corrector: Path | None) -> Graph:
    """Check all that can be checked before any process starts."""
    profile = load_profile(profile_name)
    checkpoints: dict[str, Path | None] = dict.fromkeys(["sim"] if profile.sim else [])
    checkpoints |= {"recorder": None, "guard": None}
    if backbone:
        checkpoints |= {"backbone": find_backbone(backbone), "adapter": corrector and corrector.absolute()}
    if corrector:
        trained_for = describe(corrector, profile).data.backbone
        if not backbone:
            raise UserError("a corrector needs the backbone that it was trained for; give that too")
        if trained_for != fingerprint(find_backbone(backbone)):
            raise UserError(f"{corrector} was trained for another backbone; run `residuals` and `train` on {backbone}")
    common = [f"--profile={find_profile(profile_name)}"]
    nodes = {
        name: ["node", name, *common, *([f"--checkpoint={path}"] if path else [])] for name, path in checkpoints.items()
    }
    return Graph(profile, nodes)

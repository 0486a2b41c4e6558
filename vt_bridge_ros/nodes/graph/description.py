"""The one description of the graph, for `vt-bridge up` and the launch files alike. It needs no ROS."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vt_bridge_ros.backbones.loading import identify, locate
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors.dual_rate.fixed_target import has_fixed_target
from vt_bridge_ros.correctors.loading import CorrectorInfo, describe_together
from vt_bridge_ros.correctors.methods import FIXED_TARGET, suits
from vt_bridge_ros.data.bags.folders import is_bag
from vt_bridge_ros.system.profiles import find_profile, load_profile

# In place of a checkpoint: the backbone node runs on another computer.
REMOTE = "remote"
# The guard stops the arm when one of these is lost, and a new one moves nothing. Without any other, the graph ends.
RESTARTED = ("adapter", "backbone", "teleop")


@dataclass(frozen=True)
class Graph:
    """`nodes` maps each node to the arguments of `vt-bridge` that run it. They stop in the reverse order."""

    profile: Profile
    nodes: dict[str, list[str]]


def describe_graph(profile_name: str, backbone: str | None, correctors: Sequence[Path] = ()) -> Graph:
    """Return the nodes that this profile and these models need. It checks all that can be checked before they start."""
    profile = load_profile(profile_name)
    profile.limits.stop_force()
    infos = describe_together(correctors, profile)
    if infos and not backbone:
        raise UserError("a corrector needs a backbone whose plan it corrects; give that too")

    # Each node, with the arguments of its --checkpoint.
    checkpoints: dict[str, Sequence[Path | str]] = {}
    if profile.sim:
        checkpoints["sim"] = []
    if profile.driver and not profile.mocked:
        checkpoints["driver"] = []
    if profile.teleop:
        checkpoints["teleop"] = []
    checkpoints["recorder"] = []
    if backbone and backbone != REMOTE:
        checkpoints["backbone"] = [_locate_backbone(backbone, profile, infos[0] if infos else None)]
    if backbone:
        checkpoints["adapter"] = [path.expanduser().absolute() for path in correctors]
    # The guard is the first to be told to end, and takes the force off while the others still run.
    checkpoints["guard"] = []

    profile_option = f"--profile={find_profile(profile_name)}"
    nodes = {
        name: ["node", name, profile_option, *(f"--checkpoint={path}" for path in paths)]
        for name, paths in checkpoints.items()
    }
    return Graph(profile, nodes)


def _locate_backbone(reference: str, profile: Profile, corrector: CorrectorInfo | None) -> str:
    """Return the backbone's absolute path or its address, and refuse it if the corrector needs another."""
    path = Path(reference).expanduser()
    if has_fixed_target(path, profile):
        place, fingerprint = str(path.absolute()), FIXED_TARGET
    elif is_bag(path):
        place, fingerprint = str(path.absolute()), None
    else:
        place = locate(reference, profile)
        fingerprint = identify(place, profile) if corrector else None
    if corrector is None:
        return place
    if corrector.backbone == FIXED_TARGET and fingerprint != FIXED_TARGET:
        raise UserError(f"{corrector.folder} works around a fixed target; give it as the backbone too")
    if fingerprint is None:
        raise UserError(f"{reference} is a bag, whose replay takes no corrector; give a backbone, or no corrector")
    if not suits(corrector.backbone, fingerprint):
        raise UserError(
            f"{corrector.folder} was trained for another backbone or mapping; "
            f"run `residuals` and `train` on {reference}"
        )
    return place

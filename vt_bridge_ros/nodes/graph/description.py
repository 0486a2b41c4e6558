"""The one description of the graph, for `vt-bridge up` and the launch files alike. It needs no ROS."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from vt_bridge_ros.backbones.loading import identify, locate
from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.correctors.checkpoint import describe_together, has_fixed_target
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
    """Check all that can be checked before any process starts."""
    profile = load_profile(profile_name)
    profile.limits.stop_force()
    records = describe_together(correctors, profile)
    if records and not backbone:
        raise UserError("a corrector needs the backbone that it was trained for; give that too")
    optional = {"sim": profile.sim, "driver": profile.driver and not profile.mocked, "teleop": profile.teleop}
    checkpoints: dict[str, Sequence[Path | str]] = {name: [] for name, wanted in optional.items() if wanted}
    checkpoints["recorder"] = []
    if backbone and backbone != REMOTE:
        fixed = has_fixed_target(path := Path(backbone).expanduser(), profile)
        place = str(path.absolute()) if fixed or is_bag(path) else locate(backbone, profile)
        checkpoints["backbone"] = [place]
        if records and records[0].backbone == FIXED_TARGET and not fixed:
            raise UserError(f"{correctors[0]} works around a fixed target; give it as the backbone too")
        if records and (
            is_bag(path) or not suits(records[0].backbone, FIXED_TARGET if fixed else identify(place, profile))
        ):
            raise UserError(
                f"{correctors[0]} was trained for another backbone or mapping; "
                f"run `residuals` and `train` on {backbone}"
            )
    if backbone:
        checkpoints["adapter"] = [each.absolute() for each in correctors]
    # The guard is the first to be told to end, and takes the force off while the others still run.
    checkpoints["guard"] = []
    common = [f"--profile={find_profile(profile_name)}"]
    nodes = {
        name: ["node", name, *common, *(f"--checkpoint={path}" for path in paths)]
        for name, paths in checkpoints.items()
    }
    return Graph(profile, nodes)

"""The one description of the graph, for `vt-bridge up` and the launch files alike. It needs no ROS."""

from dataclasses import dataclass
from pathlib import Path

from vt_bridge_ros.backbones.loading import identify, locate
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.correctors.checkpoint import describe
from vt_bridge_ros.correctors.methods import FIXED_TARGET
from vt_bridge_ros.data.bags import is_bag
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


def describe_graph(profile_name: str, backbone: str | None, corrector: Path | None) -> Graph:
    """Check all that can be checked before any process starts."""
    profile = load_profile(profile_name)
    trained_for = describe(corrector, profile).backbone if corrector else None
    if backbone and trained_for == FIXED_TARGET:
        raise UserError(f"{corrector} works around a fixed target; leave out the backbone")
    if corrector and not backbone and trained_for != FIXED_TARGET:
        raise UserError("a corrector needs the backbone that it was trained for; give that too")
    optional = {"sim": profile.sim, "driver": profile.driver and not profile.sim, "teleop": profile.teleop}
    checkpoints: dict[str, Path | str | None] = {name: None for name, wanted in optional.items() if wanted}
    checkpoints["recorder"] = None
    if backbone and backbone != REMOTE:
        replay = is_bag(bag := Path(backbone).expanduser())
        checkpoints["backbone"] = place = str(bag.absolute()) if replay else locate(backbone, profile)
        if corrector and (replay or trained_for != identify(place, profile)):
            raise UserError(
                f"{corrector} was trained for another backbone or mapping; run `residuals` and `train` on {backbone}"
            )
    if corrector and trained_for == FIXED_TARGET:
        checkpoints["backbone"] = corrector.absolute()
    if backbone or corrector:
        checkpoints["adapter"] = corrector and corrector.absolute()
    # The guard is the first to be told to end, and takes the force off while the others still run.
    checkpoints["guard"] = None
    common = [f"--profile={find_profile(profile_name)}"]
    nodes = {
        name: ["node", name, *common, *([f"--checkpoint={path}"] if path else [])] for name, path in checkpoints.items()
    }
    return Graph(profile, nodes)

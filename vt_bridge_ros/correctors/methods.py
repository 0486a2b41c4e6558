"""The registry of the shipped methods, and which backbone a corrector suits."""

import pkgutil
from importlib import import_module
from pathlib import Path

from vt_bridge_ros.core.config.profile import CARTESIAN, JOINT, ActionSpace
from vt_bridge_ros.correctors.trainable import TrainableCorrector

DEFAULT_METHODS: dict[ActionSpace, str] = {CARTESIAN: "force-servo", JOINT: "vt-bridge"}
# In the benchmark: no corrector, and a backbone that learned the desired poses.
BACKBONE_DESIRED = "backbone-desired"
# In place of a backbone's fingerprint: for a corrector that brings its own plan, and for one that is tied to none.
FIXED_TARGET = "a fixed target"
ANY_BACKBONE = "any backbone"

_registered: dict[str, type[TrainableCorrector]] = {}


def register[C: type[TrainableCorrector]](kind: C) -> C:
    """Decorate a class in a folder of this package, to make its `method` known to every command."""
    _registered[kind.method] = kind
    return kind


def shipped_methods() -> dict[str, type[TrainableCorrector]]:
    """Return each method's class by its name. The defaults come first, and the others in alphabetical order."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if module.ispkg:
            import_module(f"{__package__}.{module.name}")
    return {name: _registered[name] for name in (*DEFAULT_METHODS.values(), *sorted(_registered))}


def suits(trained_for: str, backbone: str) -> bool:
    """Whether a corrector that was trained for the first fingerprint may run on a backbone with the second."""
    return trained_for in (ANY_BACKBONE, backbone)

"""A sense of touch for unmodified vision-language-action policies.

These names are the public Python API, which docs/api.md describes. Each is imported when it is first used, so that a
program loads ROS, MuJoCo or torch only if it needs them.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from vt_bridge_ros.backbones.loading import load_backbone as load_backbone
    from vt_bridge_ros.core.config.profile import Profile as Profile
    from vt_bridge_ros.core.errors import UserError as UserError
    from vt_bridge_ros.core.policy.corrector import Corrector as Corrector
    from vt_bridge_ros.core.policy.corrector import SensorSample as SensorSample
    from vt_bridge_ros.core.policy.corrector import Settings as Settings
    from vt_bridge_ros.correctors.loading import load_corrector as load_corrector
    from vt_bridge_ros.correctors.runner import Runner as Runner
    from vt_bridge_ros.correctors.trainable import TrainableCorrector as TrainableCorrector
    from vt_bridge_ros.correctors.trainable import TrainingJob as TrainingJob
    from vt_bridge_ros.correctors.trainable import TrainingResult as TrainingResult
    from vt_bridge_ros.data.episodes import read_episode as read_episode
    from vt_bridge_ros.sim.rollout import roll_out as roll_out
    from vt_bridge_ros.sim.task import Task as Task
    from vt_bridge_ros.system.profiles import load_profile as load_profile

_MODULES = {
    "Corrector": "core.policy.corrector",
    "Profile": "core.config.profile",
    "Runner": "correctors.runner",
    "SensorSample": "core.policy.corrector",
    "Settings": "core.policy.corrector",
    "Task": "sim.task",
    "TrainableCorrector": "correctors.trainable",
    "TrainingJob": "correctors.trainable",
    "TrainingResult": "correctors.trainable",
    "UserError": "core.errors",
    "load_backbone": "backbones.loading",
    "load_corrector": "correctors.loading",
    "load_profile": "system.profiles",
    "read_episode": "data.episodes",
    "roll_out": "sim.rollout",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""The impedance controllers' parameters: the shipped file, and what the profile decides.

The launch files hand these to the real controllers, and the simulator to its own.
"""

from typing import Any

from ruamel.yaml import YAML

from vt_bridge_ros.core.profile import CARTESIAN, Profile
from vt_bridge_ros.system.resources import share_directory

CRISP, FZI = "cartesian_impedance_controller", "cartesian_compliance_controller"
# Joint damping over joint stiffness, s. CRISP has one ratio for all joints.
JOINT_DAMPING = 0.05
# CRISP's bound on nullspace.stiffness is 500, so the weights carry the rest.
_UNIT_STIFFNESS = 100.0
FR3_MOST_TORQUE = 87.0


def crisp_parameters(profile: Profile) -> dict[str, Any]:
    parameters, gains = _shipped("crisp", CRISP), profile.controller
    parameters |= {"joints": list(profile.joint_names), "end_effector_frame": profile.tool.link}
    cartesian = profile.action_space == CARTESIAN
    stiffness = {"pos": gains.stiffness, "rot": gains.rotational_stiffness}
    task: dict[str, Any] = {f"k_{kind}_{axis}": k * cartesian for kind, k in stiffness.items() for axis in "xyz"}
    parameters["task"] = task | {"error_clip": dict.fromkeys("xyz", gains.error_clip)}
    if not cartesian:
        joints = zip(profile.joint_names, gains.joint_stiffness, strict=True)
        parameters["nullspace"] = {
            "projector_type": "none",
            "stiffness": _UNIT_STIFFNESS,
            "damping": JOINT_DAMPING * _UNIT_STIFFNESS,
            "weights": {name: {"value": k / _UNIT_STIFFNESS} for name, k in joints},
            "max_tau": FR3_MOST_TORQUE,
        }
    return parameters


def fzi_parameters(profile: Profile) -> dict[str, Any]:
    stiffness = {"trans": profile.controller.stiffness, "rot": profile.controller.rotational_stiffness}
    return _shipped("fzi", FZI) | {
        "joints": list(profile.joint_names),
        "robot_base_link": profile.base_frame,
        # The guard sends the wrench about the tool and in its axes, wherever the sensor is.
        **dict.fromkeys(("end_effector_link", "ft_sensor_ref_link", "compliance_ref_link"), profile.tool.link),
        "stiffness": {f"{kind}_{axis}": k for kind, k in stiffness.items() for axis in "xyz"},
    }


def _shipped(name: str, controller: str) -> dict[str, Any]:
    path = share_directory() / "config" / "controllers" / f"{name}.yaml"
    return dict(YAML(typ="safe").load(path)[controller]["ros__parameters"])

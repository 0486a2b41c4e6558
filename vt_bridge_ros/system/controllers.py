"""The impedance controllers' parameters: the shipped file, and what the profile decides.

The launch files hand these to the real controllers, and the simulator to its own.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from vt_bridge_ros.core.config.profile import CARTESIAN, Limits, Profile
from vt_bridge_ros.system.resources import share_directory

CRISP, FZI = "cartesian_impedance_controller", "cartesian_compliance_controller"
ROBOTIQ_NAMESPACE = "/robotiq"
ROBOTIQ_HARDWARE = "RobotiqGripperHardwareInterface"
ROBOTIQ_CONTROLLERS = ("joint_state_broadcaster", "robotiq_gripper_controller")
ROBOTIQ_ACTION = f"{ROBOTIQ_NAMESPACE}/robotiq_gripper_controller/gripper_cmd"
FRANKA_BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")
# Joint damping over joint stiffness, s. CRISP has one ratio for all joints.
JOINT_DAMPING = 0.04
# Damping over the root of the stiffness. CRISP's own 2 suits the arm's mass, but the wrist is light, and would then
# oscillate with under 8 ms of added delay.
DAMPING_FACTORS = {"pos": 2.0, "rot": 1.0}
# CRISP's bound on nullspace.stiffness is 500, so the weights carry the rest.
_UNIT_STIFFNESS = 100.0
# What each of the FR3's joints can bear, and the longest lever of a force at the tool about it.
FR3_MAX_TORQUES_NM = np.array([87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0])
FR3_LEVERS_M = np.array([0.9, 0.9, 0.7, 0.6, 0.25, 0.25, 0.1])


def crisp_parameters(profile: Profile) -> dict[str, Any]:
    parameters, gains = _shipped("crisp", CRISP), profile.controller
    parameters |= {"joints": list(profile.joint_names), "end_effector_frame": profile.tool.link}
    cartesian = profile.action_space == CARTESIAN
    stiffness = {"pos": gains.stiffness, "rot": gains.rotational_stiffness}
    task = parameters["task"]
    for kind, k in stiffness.items():
        task |= {f"k_{kind}_{axis}": k * cartesian for axis in "xyz"}
        task |= {f"d_{kind}_{axis}": DAMPING_FACTORS[kind] * math.sqrt(k) * cartesian for axis in "xyz"}
    task["error_clip"] |= dict.fromkeys("xyz", gains.error_clip)
    if not cartesian:
        joints = zip(profile.joint_names, gains.joint_stiffness, strict=True)
        parameters["nullspace"] = {
            "projector_type": "none",
            "stiffness": _UNIT_STIFFNESS,
            "damping": JOINT_DAMPING * _UNIT_STIFFNESS,
            "weights": {name: {"value": k / _UNIT_STIFFNESS} for name, k in joints},
            "max_tau": float(FR3_MAX_TORQUES_NM.max()),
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


def controller_of(profile: Profile) -> tuple[str, dict[str, Any]]:
    """The name and the parameters of the controller that goes with the profile's driver."""
    assert profile.driver
    return (CRISP, crisp_parameters(profile)) if profile.driver.kind == "franka" else (FZI, fzi_parameters(profile))


def franka_manager(profile: Profile) -> dict[str, Any]:
    """The parameter file of an FR3's controller manager."""
    parameters = shipped_file("franka")
    parameters["/**"] |= broadcast_rates(profile, FRANKA_BROADCASTERS)
    # A simulated robot loses time. A loop that tried to make up for it would never rest, and lock out every switch.
    parameters["/**"]["controller_manager"]["ros__parameters"]["overruns"]["manage"] = profile.rehearsed
    return parameters


def broadcast_rates(profile: Profile, broadcasters: Iterable[str]) -> dict[str, Any]:
    """Parameters that make the state go out only as often as our nodes take it."""
    return {name: {"ros__parameters": {"update_rate": profile.state_rate}} for name in broadcasters}


def launches_robotiq(profile: Profile) -> bool:
    """Whether the launch files start a Robotiq's driver, rather than the user."""
    return profile.gripper.kind == "robotiq_2f85" and bool(profile.gripper.port or profile.rehearsed)


def collision_thresholds(limits: Limits) -> tuple[list[float], list[float]]:
    """An FR3's, for the six axes of the wrench and for each joint's torque.

    The torques lie above the guard's limits by the same ratio as the force, so that the guard acts first.
    """
    force = limits.stop_force()
    torque = max(limits.torque, limits.lead_torque) * force / limits.force
    return [force] * 3 + [torque] * 3, np.minimum(force * FR3_LEVERS_M + torque, FR3_MAX_TORQUES_NM).tolist()


def shipped_file(name: str) -> dict[str, Any]:
    """A parameter file from config/controllers."""
    return dict(YAML(typ="safe").load(share_directory() / "config" / "controllers" / f"{name}.yaml"))


def _shipped(name: str, controller: str) -> dict[str, Any]:
    return dict(shipped_file(name)[controller]["ros__parameters"])

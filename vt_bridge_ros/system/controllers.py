"""The parameters of the compliant controllers: the files in config/controllers, with what the profile decides added.

CRISP (crisp_controllers) is the FR3's impedance controller, and FZI (cartesian_controllers) the UR's admittance
controller. The launch files give these parameters to the real controllers, and the simulator to its models of them.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from vt_bridge_ros.core.config.profile import CARTESIAN, Limits, Profile
from vt_bridge_ros.system.resources import share_directory

# The controllers' names in the controller manager.
CRISP = "cartesian_impedance_controller"
FZI = "cartesian_compliance_controller"
FRANKA_BROADCASTERS = ("joint_state_broadcaster", "franka_robot_state_broadcaster")

# The names of a Robotiq's driver when the launch files start it.
ROBOTIQ_NAMESPACE = "/robotiq"
ROBOTIQ_HARDWARE = "RobotiqGripperHardwareInterface"
ROBOTIQ_CONTROLLERS = ("joint_state_broadcaster", "robotiq_gripper_controller")
ROBOTIQ_ACTION = f"{ROBOTIQ_NAMESPACE}/robotiq_gripper_controller/gripper_cmd"

# In joint space, the ratio of damping to stiffness. CRISP has one ratio for all joints.
JOINT_DAMPING_RATIO_S = 0.04
# In Cartesian space, damping is this factor times the square root of the stiffness. CRISP's own factor of 2 suits the
# arm's mass, but the wrist is light, and would then oscillate with under 8 ms of added delay.
DAMPING_FACTORS = {"pos": 2.0, "rot": 1.0}
# A joint's stiffness in CRISP is nullspace.stiffness, which may be 500 at most, times the joint's weight.
_NULLSPACE_STIFFNESS_NM_RAD = 100.0

FR3_MAX_TORQUES_NM = np.array([87.0, 87.0, 87.0, 87.0, 12.0, 12.0, 12.0])
# The longest lever arm that a force at the tool can have about each joint.
FR3_LEVERS_M = np.array([0.9, 0.9, 0.7, 0.6, 0.25, 0.25, 0.1])


def crisp_parameters(profile: Profile) -> dict[str, Any]:
    """Return CRISP's parameters. In joint space its Cartesian spring is off, and its nullspace term is the spring."""
    gains = profile.controller
    cartesian = profile.action_space == CARTESIAN
    parameters = _shipped_parameters("crisp", CRISP)
    parameters |= {"joints": list(profile.joint_names), "end_effector_frame": profile.tool.link}

    stiffnesses = {"pos": gains.stiffness, "rot": gains.rotational_stiffness} if cartesian else {"pos": 0.0, "rot": 0.0}
    task = parameters["task"]
    for kind, stiffness in stiffnesses.items():
        task |= {f"k_{kind}_{axis}": stiffness for axis in "xyz"}
        task |= {f"d_{kind}_{axis}": DAMPING_FACTORS[kind] * math.sqrt(stiffness) for axis in "xyz"}
    task["error_clip"] |= dict.fromkeys("xyz", gains.error_clip)

    if not cartesian:
        joints = zip(profile.joint_names, gains.joint_stiffness, strict=True)
        parameters["nullspace"] = {
            "projector_type": "none",
            "stiffness": _NULLSPACE_STIFFNESS_NM_RAD,
            "damping": JOINT_DAMPING_RATIO_S * _NULLSPACE_STIFFNESS_NM_RAD,
            "weights": {name: {"value": stiffness / _NULLSPACE_STIFFNESS_NM_RAD} for name, stiffness in joints},
            "max_tau": float(FR3_MAX_TORQUES_NM.max()),
        }
    return parameters


def fzi_parameters(profile: Profile) -> dict[str, Any]:
    """Return the parameters of FZI's compliance controller."""
    stiffnesses = {"trans": profile.controller.stiffness, "rot": profile.controller.rotational_stiffness}
    return _shipped_parameters("fzi", FZI) | {
        "joints": list(profile.joint_names),
        "robot_base_link": profile.base_frame,
        "end_effector_link": profile.tool.link,
        # The guard sends the wrench about the tool and in its axes, wherever the sensor is.
        "ft_sensor_ref_link": profile.tool.link,
        "compliance_ref_link": profile.tool.link,
        "stiffness": {f"{kind}_{axis}": stiffness for kind, stiffness in stiffnesses.items() for axis in "xyz"},
    }


def controller_of(profile: Profile) -> tuple[str, dict[str, Any]]:
    """Return the name and the parameters of the controller that goes with the profile's driver."""
    assert profile.driver
    if profile.driver.kind == "franka":
        return CRISP, crisp_parameters(profile)
    return FZI, fzi_parameters(profile)


def franka_manager(profile: Profile) -> dict[str, Any]:
    """Return the content of the parameter file for an FR3's controller manager."""
    parameters = shipped_file("franka")
    parameters["/**"] |= broadcast_rates(profile, FRANKA_BROADCASTERS)
    # A simulated robot falls behind real time. A control loop that tried to catch up would never sleep, and so would
    # block every switch of controllers.
    parameters["/**"]["controller_manager"]["ros__parameters"]["overruns"]["manage"] = profile.rehearsed
    return parameters


def broadcast_rates(profile: Profile, broadcasters: Iterable[str]) -> dict[str, Any]:
    """Return the parameters that make these broadcasters publish at the profile's state_rate, and no faster."""
    return {name: {"ros__parameters": {"update_rate": profile.state_rate}} for name in broadcasters}


def launches_robotiq(profile: Profile) -> bool:
    """Return whether the launch files start a Robotiq's driver, rather than the user."""
    return profile.gripper.kind == "robotiq_2f85" and bool(profile.gripper.port or profile.rehearsed)


def collision_thresholds(limits: Limits) -> tuple[list[float], list[float]]:
    """Return an FR3's collision thresholds: those of the six axes of the wrench, and those of the joint torques.

    The torques lie above the guard's limits by the same ratio as the force, so that the guard acts first.
    """
    force = limits.stop_force()
    torque = max(limits.torque, limits.lead_torque) * force / limits.force
    wrench_thresholds = [force] * 3 + [torque] * 3
    joint_thresholds = np.minimum(force * FR3_LEVERS_M + torque, FR3_MAX_TORQUES_NM).tolist()
    return wrench_thresholds, joint_thresholds


def shipped_file(name: str) -> dict[str, Any]:
    """Return the content of the installed parameter file config/controllers/NAME.yaml."""
    return dict(YAML(typ="safe").load(share_directory() / "config" / "controllers" / f"{name}.yaml"))


def _shipped_parameters(name: str, controller: str) -> dict[str, Any]:
    return dict(shipped_file(name)[controller]["ros__parameters"])

"""The checks of a robot's installation, which must pass before its controller is activated for the first time."""

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.urdf import Description
from vt_bridge_ros.nodes.driver.vendor import Vendor
from vt_bridge_ros.system.versions import CONTROLLER_RELEASES
from vt_bridge_ros.wire import cdr, drivers
from vt_bridge_ros.wire.topics import DESCRIPTION, RobotTopics

# How far the reported pose may lie from the one that the controller computes, by the kind of driver. The controller
# turns any offset into a spring force, 0.9 N for each millimetre at 900 N/m. That force would enter every training
# label, and make a hand-guided arm creep.
POSITION_TOLERANCE_M = {"franka": 0.002, "ur": 0.001}
ORIENTATION_TOLERANCE_RAD = 0.01
POSE_MISMATCH_REMEDIES = {
    "franka": "make the end effector's offset in Desk that of the profile's tool.link",
    "ur": "set the pendant's TCP offset to zero, and give this robot's own calibration as "
    "driver.arguments.kinematics_params_file",
}


def read_description(vendor: Vendor, profile: Profile) -> Description:
    """Read the robot's URDF, and raise a UserError unless it has the profile's tool link and base frame.

    The CRISP controller does not check its tool link, and crashes the controller manager if that does not exist.
    """
    description = Description(vendor.next_message(DESCRIPTION, lambda raw: cdr.decode(DESCRIPTION.kind, raw).data))
    for key, link in (("tool.link", profile.tool.link), ("base_frame", profile.base_frame)):
        if link not in description.links:
            raise UserError(
                f"the profile's {key} is {link!r}, which the robot's description lacks; "
                f"choose from its links: {', '.join(description.links)}"
            )
    return description


def require_same_pose(vendor: Vendor, profile: Profile, description: Description) -> None:
    """Raise a UserError unless the robot reports the tool pose that the controller computes from the joint angles."""
    assert profile.driver
    if not profile.joint_names:
        return
    topics = RobotTopics(profile)
    _, angles = vendor.next_message(topics.joints, lambda raw: drivers.read_joints(raw, 0, profile))
    _, measured = vendor.next_message(topics.pose, lambda raw: drivers.read_pose(raw, 0, profile))
    if not poses.are_valid(measured):
        raise UserError(f"the pose on {topics.pose.name} is not valid; check the driver's log")
    angles_by_name = dict(zip(profile.joint_names, angles.tolist(), strict=True))
    # Both poses are in the frame of the URDF's root link.
    reported = poses.compose(description.pose(profile.base_frame, angles_by_name), measured)
    computed = description.pose(profile.tool.link, angles_by_name)
    distance_m = poses.length(reported[:3] - computed[:3])
    position_agrees = distance_m < POSITION_TOLERANCE_M[profile.driver.kind]
    if not (position_agrees and rotations.are_within(reported[3:], computed[3:], ORIENTATION_TOLERANCE_RAD)):
        angle_rad = poses.length(poses.difference(reported, computed)[3:])
        raise UserError(
            f"the robot reports its tool {1000 * distance_m:.1f} mm and {angle_rad:.3f} rad from where "
            f"its description puts {profile.tool.link}; {POSE_MISMATCH_REMEDIES[profile.driver.kind]}"
        )


def require_supported_controller(vendor: Vendor, profile: Profile, controller: str) -> None:
    """Raise a UserError if the controller is older than the supported release.

    Before 2.0, CRISP's filter on the target's rotation wraps around at half a turn, which is a tool that points down.
    """
    assert profile.driver
    release = CONTROLLER_RELEASES[profile.driver.kind]
    if not vendor.parameters(controller, [release.parameter]):
        raise UserError(f"{controller} is too old; install {release.name}")

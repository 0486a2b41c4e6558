"""What must hold before the controller is activated for the first time."""

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses, rotations
from vt_bridge_ros.core.geometry.urdf import Description
from vt_bridge_ros.nodes.driver.vendor import Vendor
from vt_bridge_ros.system.versions import CONTROLLER_RELEASES
from vt_bridge_ros.wire import cdr, drivers
from vt_bridge_ros.wire.topics import DESCRIPTION, RobotTopics

# The controller takes any offset from the measured pose for a pull: 0.9 N for each millimetre at 900 N/m. That would
# enter every label, and make a guided arm creep.
TOLERANCE_M = {"franka": 0.002, "ur": 0.001}
TOLERANCE_RAD = 0.01
REMEDIES = {
    "franka": "make the end effector's offset in Desk that of the profile's tool.link",
    "ur": "set the pendant's TCP offset to zero, and give this robot's own calibration as "
    "driver.arguments.kinematics_params_file",
}


def read_description(vendor: Vendor, profile: Profile) -> Description:
    """CRISP does not check its tool link, and crashes the controller manager on one that does not exist."""
    description = Description(vendor.next_message(DESCRIPTION, lambda raw: cdr.decode(DESCRIPTION.kind, raw).data))
    for key, link in (("tool.link", profile.tool.link), ("base_frame", profile.base_frame)):
        if link not in description.links:
            raise UserError(
                f"the profile's {key} is {link!r}, which the robot's description lacks; "
                f"choose from its links: {', '.join(description.links)}"
            )
    return description


def require_same_pose(vendor: Vendor, profile: Profile, description: Description) -> None:
    """The pose that the robot reports must be the one that the controller computes from the joints."""
    assert profile.driver
    if not profile.joint_names:
        return
    topics = RobotTopics(profile)
    _, angles = vendor.next_message(topics.joints, lambda raw: drivers.read_joints(raw, 0, profile))
    _, measured = vendor.next_message(topics.pose, lambda raw: drivers.read_pose(raw, 0, profile))
    if not poses.are_valid(measured):
        raise UserError(f"the pose on {topics.pose.name} is not valid; check the driver's log")
    by_name = dict(zip(profile.joint_names, angles.tolist(), strict=True))
    in_root = poses.compose(description.pose(profile.base_frame, by_name), measured)
    computed = description.pose(profile.tool.link, by_name)
    distance = poses.length(in_root[:3] - computed[:3])
    if not (
        distance < TOLERANCE_M[profile.driver.kind] and rotations.are_within(in_root[3:], computed[3:], TOLERANCE_RAD)
    ):
        angle = poses.length(poses.difference(in_root, computed)[3:])
        raise UserError(
            f"the robot reports its tool {1000 * distance:.1f} mm and {angle:.3f} rad from where its description puts "
            f"{profile.tool.link}; {REMEDIES[profile.driver.kind]}"
        )


def require_release(vendor: Vendor, profile: Profile, controller: str) -> None:
    """Before 2.0, CRISP's filter on the target's rotation wraps at half a turn, which is a tool that points down."""
    assert profile.driver
    release = CONTROLLER_RELEASES[profile.driver.kind]
    if not vendor.parameters(controller, [release.parameter]):
        raise UserError(f"{controller} is too old; install {release.name}")

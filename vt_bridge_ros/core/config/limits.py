"""The profile's `limits` section: the bounds that the guard enforces. docs/safety.md explains how they work."""

from pydantic import Field

from vt_bridge_ros.core.config.section import Point, Section
from vt_bridge_ros.core.errors import UserError


class Limits(Section):
    """The guard clips the target to some of these bounds, and trips (stops the episode) at the others."""

    workspace_min: Point = Field(description="The lower corner of the box that targets stay in, in m")
    workspace_max: Point = Field(description="The upper corner of the box that targets stay in, in m")
    force: float = Field(60.0, gt=0, description="The guard trips above this contact force, in N")
    side_force: float = Field(
        30.0, gt=0, description="The guard trips above this force perpendicular to the tool's axis, in N"
    )
    torque: float = Field(8.0, gt=0, description="The guard trips above this torque, in Nm")
    homing_force: float = Field(15.0, gt=0, description="The guard trips above this force on the way home, in N")
    back_out: float = Field(
        0.03, ge=0, description="Before it goes home, the tool backs out this far along its axis, in m"
    )
    back_out_force: float = Field(
        25.0, gt=0, description="The guard trips if backing out on the way home takes more than this force, in N"
    )
    robot_stop_force: float | None = Field(
        None, gt=0, description="The force at which the robot's own safety system stops it, in N"
    )
    lead_force: float = Field(
        65.0,
        gt=0,
        description="The maximum force of the controller's spring, in N. The target's distance from the tool "
        "is limited to this force divided by `controller.stiffness`",
    )
    lead_torque: float = Field(
        9.0,
        gt=0,
        description="The maximum torque of the controller's spring, in Nm. The target's angle from the tool "
        "is limited to this torque divided by `controller.rotational_stiffness`",
    )
    speed: float = Field(
        0.1, gt=0, description="The target's maximum speed in any direction in which a surface may lie, in m/s"
    )
    impact: float = Field(
        600.0,
        gt=0,
        description="The force that hitting a hard stop adds for each m/s of speed, in N s/m. The guard uses it to "
        "slow the target in contact",
    )
    retreat_speed: float = Field(
        0.2, gt=0, description="The target's maximum speed backward along the tool's axis, in m/s"
    )
    release_speed: float = Field(
        0.2, gt=0, description="The tool's maximum speed while the guard releases a contact force, in m/s"
    )
    angular_speed: float = Field(
        0.5, gt=0, description="The target's maximum angular speed, and in joint space that of each joint too, in rad/s"
    )
    joint_speed: float = Field(
        1.0, gt=0, description="The maximum speed that a Cartesian target may ask of any joint, in rad/s"
    )
    disagreement: float = Field(
        12.0,
        gt=0,
        description="The guard trips when the controller's spring force and the measured force differ by this much at "
        "rest, in N",
    )
    trip_speed: float = Field(0.5, gt=0, description="The guard trips above this measured speed of the tool, in m/s")
    trip_angular_speed: float = Field(
        2.0, gt=0, description="The guard trips above this measured angular speed of the tool, in rad/s"
    )
    jump: float = Field(
        0.15, gt=0, description="The guard trips on a command that is further than this from the tool, in m"
    )
    angular_jump: float = Field(
        0.8,
        gt=0,
        description="The guard trips on a command that would turn the tool or a joint by more than this, in rad",
    )
    retreat: float = Field(
        0.12, gt=0, description="The maximum distance that the tool goes back to release a contact force, in m"
    )
    input_age: float = Field(
        0.07, gt=0, le=1, description="The guard trips when the newest pose, wrench or command is older than this, in s"
    )
    guard_silence: float = Field(
        0.5, ge=0.2, description="The supervisor replaces a guard process that stalls for this long, in s"
    )
    gripper_width: float = Field(0.08, gt=0, description="The gripper's maximum commanded width, in m")
    reduced: float = Field(
        0.5, gt=0, le=1, description="The fraction of the speed and force limits that applies in a `--reduced` episode"
    )

    def stop_force(self) -> float:
        """Return `robot_stop_force`, or raise a `UserError` if it is unset: no robot may run without it."""
        if self.robot_stop_force is None:
            raise UserError("limits.robot_stop_force is missing; copy the force limit under Safety on the pendant")
        return self.robot_stop_force

"""The physics: an arm in a task's scene, stepped by MuJoCo at 1 kHz."""

from collections.abc import Sequence

import mujoco
import numpy as np

from vt_bridge_ros.core import arrays
from vt_bridge_ros.core.arrays import Array, JointAngles, JointTorques, Pixels, Pose, Vector3, Wrench
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.arms import FINGER_OFFSET_M, Arm, Triple, arm_xml
from vt_bridge_ros.sim.grasp import Grasp, grasp_xml

PHYSICS_STEP_S = 0.001
PHYSICS_STEP_NS = nanoseconds(PHYSICS_STEP_S)
CAMERAS = ("scene", "wrist")
# How fast the gripper's width changes.
GRIPPER_SPEED_M_S = 0.1
GRAVITY_M_S2 = 9.81
# The clock does not start at zero, which would read as a missing stamp.
START_TIME_NS = nanoseconds(100)
MAX_RENDERED_GEOMS = 200
# The inverse kinematics that puts the arm at home. Its step and tolerance are norms of an offset in m and rad.
IK_ITERATIONS = 100
IK_MAX_STEP = 0.1
IK_TOLERANCE = 1e-6

# A geom of class `solid` collides with one of class `object` or `surface`. One with no class is only drawn.
# A `surface` has about 20 kN/m: a real arm's own structure makes every contact at least that soft.
# Both robots compensate their own weight, so gravity acts only where a task asks for it.
_MODEL_XML = """
<mujoco>
  <compiler angle="radian"/>
  <option timestep="{step}" gravity="0 0 0" integrator="implicitfast" cone="elliptic" impratio="5"/>
  <visual>
    <quality shadowsize="0" offsamples="4" numslices="16" numstacks="6" numquads="1"/>
    <headlight ambient="0.4 0.4 0.4" diffuse="0.3 0.3 0.3" specular="0 0 0"/>
    <map znear="0.005"/>
  </visual>
  <statistic extent="1"/>
  <default>
    <geom contype="0" conaffinity="0" rgba="0.92 0.92 0.92 1" solref="0.004 1" solimp="0.95 0.99 0.001"/>
    <default class="solid"><geom contype="1" friction="0.8"/></default>
    <default class="object">
      <geom conaffinity="1" friction="0.8"/>
      <default class="surface"><geom priority="1" solref="-2000 -15" solimp="0.2 0.2 0.001"/></default>
    </default>
  </default>
  <worldbody>
    <light pos="1 0.5 2" dir="-0.4 -0.2 -1" directional="true" diffuse="0.5 0.5 0.5" castshadow="false"/>
    <geom class="surface" type="plane" size="3 3 1" rgba="0.55 0.56 0.58 1"/>
    <camera name="scene" pos="0.95 0.26 0.45" xyaxes="-0.5 0.866 0 -0.38 -0.22 0.9" fovy="30" resolution="192 192"/>
    {arm}
    {scene}
  </worldbody>
  <sensor><force site="tool"/><torque site="tool"/></sensor>
  {sections}
</mujoco>
"""


class World:
    """The MuJoCo model and its state. Tasks read and change it, as docs/simulation.md describes.

    There are two frames with the same axes: the robot's base, and the scene, in which the base stands at `base`.
    `scene`, `held`, `sections` and `graspable` are the attributes of a `Task`. The arm starts at the pose `home`.
    """

    def __init__(
        self,
        arm: Arm,
        home: Pose,
        scene: str,
        held: str = "",
        sections: str = "",
        base: Triple = (0, 0, 0),
        graspable: Sequence[str] = (),
    ) -> None:
        sections += grasp_xml(graspable)
        xml = _MODEL_XML.format(step=PHYSICS_STEP_S, arm=arm_xml(arm, held, base), scene=scene, sections=sections)
        try:
            self.model = mujoco.MjModel.from_xml_string(xml)
        except ValueError as error:
            raise UserError(f"MuJoCo refuses the task's scene ({' '.join(str(error).split())}); correct it") from None
        self.data = mujoco.MjData(self.model)
        self.arm = arm
        # Simulated time, in ns.
        self.time = START_TIME_NS
        # The tool frame, which is the one that the driver reports, in the base frame. Each step makes a new array.
        self.pose: Pose = arrays.zeros(7)
        # The gripper's width, and the width that it moves toward, in m.
        self.width = 0.0
        self.width_target = 0.0
        self.grasp = Grasp(self.model, self.data, graspable)

        # The arm's joints come first in MuJoCo's arrays, and the task's follow.
        self._arm_joints = slice(len(arm.joints))
        self._full_jacobian = np.zeros((6, self.model.nv))
        # These are views, which change with each step.
        # From joint speeds to the tool's twist in base axes, shape (6, n).
        self.jacobian: Array = self._full_jacobian[:, self._arm_joints]
        self.angles: JointAngles = self.data.qpos[self._arm_joints]
        self.speeds: Array = self.data.qvel[self._arm_joints]
        self.coriolis: JointTorques = self.data.qfrc_bias[self._arm_joints]
        # Each joint's lowest and highest angle, shape (n, 2).
        self.ranges: Array = self.model.jnt_range[self._arm_joints]
        # The fingertip's position in the scene.
        self.tip: Vector3 = self.data.site("tip").xpos

        self._base_position = np.array(base)
        self._tool_site = self.model.site("tool").id
        self._tool_position = self.data.site_xpos[self._tool_site]
        self._tool_matrix = self.data.site_xmat[self._tool_site]
        self._tool_wxyz = np.zeros(4)
        self._motor_torques = self.data.qfrc_applied[self._arm_joints]
        self._linear_jacobian = self._full_jacobian[:3]
        self._angular_jacobian = self._full_jacobian[3:]
        self._joint_jacobians = np.zeros((len(arm.joints), 3, self.model.nv))
        self._renderers: dict[str, mujoco.Renderer] = {}
        # A second state, in which a past moment is rendered.
        self._render_data = mujoco.MjData(self.model)
        self._place_arm(home)

    @property
    def wrench(self) -> Wrench:
        """The true wrench that the robot exerts through its hand, about the tool frame and in its axes."""
        return np.array(self.data.sensordata)

    def wrench_in_base_axes(self) -> Wrench:
        """Return the true wrench that the robot exerts, about the tool frame but in the base's axes."""
        return poses.rotate_wrench(self.pose[3:], self.wrench)

    def joint_jacobians(self) -> Array:
        """Return the Jacobians from joint speeds to the linear velocity of each joint's origin, shape (3 n, n)."""
        bodies = self.model.jnt_bodyid[self._arm_joints].tolist()
        for body, jacobian in zip(bodies, self._joint_jacobians, strict=True):
            mujoco.mj_jacBody(self.model, self.data, jacobian, None, body)
        return self._joint_jacobians.reshape(-1, self.model.nv)[:, self._arm_joints]

    def switch_on_gravity(self) -> None:
        """Give their weight to all bodies but the robot's, which come first and end with the hand."""
        first = self.model.body("hand").id + 1
        self.data.xfrc_applied[first:, 2] = -GRAVITY_M_S2 * self.model.body_mass[first:]

    def push(self, force: Vector3) -> None:
        """Apply a force to the hand as a person would, in N and base axes. It lasts until the next call."""
        self.data.body("hand").xfrc_applied[:3] = force

    def step(self, torque: JointTorques) -> None:
        """Run the physics for one step with these motor torques."""
        self._motor_torques[:] = torque
        mujoco.mj_step2(self.model, self.data)
        self.time += PHYSICS_STEP_NS
        if self.width != self.width_target:
            self._move_fingers()
        self.update()

    def update(self) -> None:
        """Bring pose, Jacobian and contacts up to date with the joints."""
        mujoco.mj_step1(self.model, self.data)
        mujoco.mj_jacSite(self.model, self.data, self._linear_jacobian, self._angular_jacobian, self._tool_site)
        mujoco.mju_mat2Quat(self._tool_wxyz, self._tool_matrix)
        w, x, y, z = self._tool_wxyz.tolist()
        self.pose = np.array([*(self._tool_position - self._base_position).tolist(), x, y, z, w])

    def render(self, camera: str, positions: Array | None = None) -> Pixels:
        """Return a camera's image of the present, or of the moment at which `data.qpos` held `positions`.

        With positions it leaves `data` alone, so another thread than the physics' may call it.
        """
        if camera not in self._renderers:
            width, height = self.model.cam_resolution[self.model.camera(camera).id]
            self._renderers[camera] = mujoco.Renderer(self.model, height, width, max_geom=MAX_RENDERED_GEOMS)
        data = self.data
        if positions is not None:
            data = self._render_data
            data.qpos[:] = positions
            data.mocap_pos[:] = self.data.mocap_pos
            data.mocap_quat[:] = self.data.mocap_quat
            mujoco.mj_fwdPosition(self.model, data)
        self._renderers[camera].update_scene(data, camera)
        return np.asarray(self._renderers[camera].render())

    def close(self) -> None:
        """Free the renderers."""
        while self._renderers:
            _, renderer = self._renderers.popitem()
            renderer.close()

    def _move_fingers(self) -> None:
        """Move the fingers one step toward `width_target`. Closing ones stop at a body that they grasp."""
        if self.width_target > self.width:
            self.grasp.let_go()
        elif self.grasp.close():
            self.width_target = self.width
        max_change = GRIPPER_SPEED_M_S * PHYSICS_STEP_S
        self.width = min(max(self.width_target, self.width - max_change), self.width + max_change)
        for name, side in (("finger1", 1), ("finger2", -1)):
            self.model.geom(name).pos[1] = side * (FINGER_OFFSET_M + self.width / 2)

    def _place_arm(self, pose: Pose) -> None:
        """Set the joint angles that put the tool at a pose, by inverse kinematics."""
        self.angles[:] = self.arm.initial_angles
        for _ in range(IK_ITERATIONS):
            self.update()
            error = poses.difference(pose, self.pose)
            self.angles += np.linalg.pinv(self.jacobian) @ poses.clip_norm(error, IK_MAX_STEP)
        low, high = self.ranges.T
        within_limits = ((low < self.angles) & (self.angles < high)).all()
        if poses.length(error) > IK_TOLERANCE or not within_limits:
            raise UserError("the simulated arm cannot reach the profile's home; move it closer to the shipped one")

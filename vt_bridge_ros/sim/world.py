"""The physics: an arm at 1 kHz, in a task's scene."""

from collections.abc import Sequence

import mujoco
import numpy as np

from vt_bridge_ros.core.arrays import Array, Pixels
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.units import nanoseconds
from vt_bridge_ros.sim.arms import FINGER_OFFSET, Arm, Triple, arm_xml
from vt_bridge_ros.sim.grasp import Grasp, grasp_xml

PHYSICS_STEP_S = 0.001
PHYSICS_STEP = nanoseconds(PHYSICS_STEP_S)
CAMERAS = ("scene", "wrist")
FINGER_SPEED = 0.1
GRAVITY_M_S2 = 9.81
# Zero would read as a missing stamp.
START_TIME = nanoseconds(100)

# A `surface` is as soft as a real arm's structure makes any, about 20 kN/m.
# Both robots compensate their own weight, so gravity acts only where a task asks for it.
_MODEL = """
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
    """`pose` and `jacobian` are those of the frame that the driver reports, in the robot's base frame.

    `tip` is where the fingers end in the scene, whose axes are the base's and in which the robot stands at `base`.
    """

    def __init__(
        self,
        arm: Arm,
        home: Array,
        scene: str,
        held: str = "",
        sections: str = "",
        base: Triple = (0, 0, 0),
        graspable: Sequence[str] = (),
    ) -> None:
        sections += grasp_xml(graspable)
        xml = _MODEL.format(step=PHYSICS_STEP_S, arm=arm_xml(arm, held, base), scene=scene, sections=sections)
        try:
            self.model = mujoco.MjModel.from_xml_string(xml)
        except ValueError as error:
            raise UserError(f"MuJoCo refuses the task's scene ({' '.join(str(error).split())}); correct it") from None
        self.data, self._past = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self.arm, self.time = arm, START_TIME
        self._arm = slice(len(arm.joints))
        self._jacobian = np.zeros((6, self.model.nv))
        # Views, which follow the physics.
        self.jacobian: Array = self._jacobian[:, self._arm]
        self.angles: Array = self.data.qpos[self._arm]
        self.speeds: Array = self.data.qvel[self._arm]
        self.coriolis: Array = self.data.qfrc_bias[self._arm]
        self.ranges: Array = self.model.jnt_range[self._arm]
        self.tip: Array = self.data.site("tip").xpos
        self.pose = np.zeros(7)
        self.width = self.width_target = 0.0
        self._site = self.model.site("tool").id
        self._position, self._matrix = self.data.site_xpos[self._site], self.data.site_xmat[self._site]
        self._applied, self._base = self.data.qfrc_applied[self._arm], np.array(base)
        self._joint_jacobians = np.zeros((len(arm.joints), 3, self.model.nv))
        self._linear, self._angular = self._jacobian[:3], self._jacobian[3:]
        self._quaternion = np.zeros(4)
        self._renderers: dict[str, mujoco.Renderer] = {}
        self.grasp = Grasp(self.model, self.data, graspable)
        self._place_arm(arm, home)

    @property
    def wrench(self) -> Array:
        """The true wrench that the robot exerts through its hand, in tool axes."""
        return np.array(self.data.sensordata)

    def joint_jacobians(self) -> Array:
        """From joint speeds to the linear velocity of each joint's origin, stacked: shape (3 n, n)."""
        for body, jacobian in zip(self.model.jnt_bodyid[self._arm].tolist(), self._joint_jacobians, strict=True):
            mujoco.mj_jacBody(self.model, self.data, jacobian, None, body)
        return self._joint_jacobians.reshape(-1, self.model.nv)[:, self._arm]

    def switch_on_gravity(self) -> None:
        """Give their weight to all bodies but the robot's, which come first and end with the hand."""
        first = self.model.body("hand").id + 1
        self.data.xfrc_applied[first:, 2] = -GRAVITY_M_S2 * self.model.body_mass[first:]

    def push(self, force: Array) -> None:
        """A person's hand on the robot's, in base axes."""
        self.data.body("hand").xfrc_applied[:3] = force

    def step(self, torque: Array) -> None:
        self._applied[:] = torque
        mujoco.mj_step2(self.model, self.data)
        self.time += PHYSICS_STEP
        if self.width != self.width_target:
            self._move_fingers()
        self.update()

    def update(self) -> None:
        """Bring pose, Jacobian and contacts up to date with the joints."""
        mujoco.mj_step1(self.model, self.data)
        mujoco.mj_jacSite(self.model, self.data, self._linear, self._angular, self._site)
        mujoco.mju_mat2Quat(self._quaternion, self._matrix)
        w, x, y, z = self._quaternion.tolist()
        self.pose = np.array([*(self._position - self._base).tolist(), x, y, z, w])

    def render(self, camera: str, positions: Array | None = None) -> Pixels:
        """The present, or the moment at which `data.qpos` held these positions.

        With positions it leaves `data` alone, so another thread than the physics' may call it.
        """
        if camera not in self._renderers:
            width, height = self.model.cam_resolution[self.model.camera(camera).id]
            self._renderers[camera] = mujoco.Renderer(self.model, height, width, max_geom=200)
        data = self.data
        if positions is not None:
            data = self._past
            data.qpos[:], data.mocap_pos[:], data.mocap_quat[:] = positions, self.data.mocap_pos, self.data.mocap_quat
            mujoco.mj_fwdPosition(self.model, data)
        self._renderers[camera].update_scene(data, camera)
        return np.asarray(self._renderers[camera].render())

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _move_fingers(self) -> None:
        if self.width_target > self.width:
            self.grasp.let_go()
        elif self.grasp.close():
            self.width_target = self.width
        stride = FINGER_SPEED * PHYSICS_STEP_S
        self.width = min(max(self.width_target, self.width - stride), self.width + stride)
        for name, side in (("finger1", 1), ("finger2", -1)):
            self.model.geom(name).pos[1] = side * (FINGER_OFFSET + self.width / 2)

    def _place_arm(self, arm: Arm, pose: Array) -> None:
        self.angles[:] = arm.ready
        for _ in range(100):
            self.update()
            error = poses.difference(pose, self.pose)
            self.angles += np.linalg.pinv(self.jacobian) @ poses.shorten(error, 0.1)
        low, high = self.ranges.T
        if poses.length(error) > 1e-6 or not ((low < self.angles) & (self.angles < high)).all():
            raise UserError("the simulated arm cannot reach the profile's home; move it closer to the shipped one")

"""The physics: the arm under its 1 kHz controller, in a task's scene."""

import mujoco
import numpy as np

from vt_bridge_ros.core import poses
from vt_bridge_ros.core.errors import UserError
from vt_bridge_ros.core.profile import Profile
from vt_bridge_ros.core.units import Array, Pixels, nanoseconds, seconds
from vt_bridge_ros.sim import fr3
from vt_bridge_ros.sim.impedance import Impedance

PHYSICS_STEP = nanoseconds(0.001)
CAMERAS = ("scene", "wrist")
ARM = slice(0, 7)
FINGER_SPEED = 0.1
# Zero would read as a missing stamp.
START_TIME = nanoseconds(100)

# There is no gravity because a Franka compensates its own.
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
    <default class="object"><geom conaffinity="1" friction="0.8"/></default>
  </default>
  <worldbody>
    <light pos="1 0.5 2" dir="-0.4 -0.2 -1" directional="true" diffuse="0.5 0.5 0.5" castshadow="false"/>
    <geom class="object" type="plane" size="3 3 1" rgba="0.55 0.56 0.58 1"/>
    <camera name="scene" pos="0.95 0.26 0.45" xyaxes="-0.5 0.866 0 -0.38 -0.22 0.9" fovy="30" resolution="192 192"/>
    {arm}
    {scene}
  </worldbody>
  <sensor><force site="tcp"/><torque site="tcp"/></sensor>
</mujoco>
"""


class World:
    def __init__(self, profile: Profile, scene: str) -> None:
        xml = _MODEL.format(step=seconds(PHYSICS_STEP), arm=fr3.arm_xml(), scene=scene)
        self.model = mujoco.MjModel.from_xml_string(xml)
        self.data = mujoco.MjData(self.model)
        self.time = START_TIME
        self.jacobian = np.zeros((6, self.model.nv))
        self.pose = np.zeros(7)
        self.width = self.width_target = 0.0
        self._site = self.model.site("tcp").id
        self._quaternion = np.zeros(4)
        self._renderers: dict[str, mujoco.Renderer] = {}
        self._place_arm(profile.home.pose)
        self.controller = Impedance(profile.controller, self.pose, self.data.qpos[ARM].copy())

    @property
    def wrench(self) -> Array:
        """The true wrench that the robot exerts through its hand, in tool axes."""
        return np.array(self.data.sensordata)

    def step(self) -> None:
        data = self.data
        torque = self.controller.torque(self.pose, self.jacobian[:, ARM], data.qpos[ARM], data.qvel[ARM])
        data.qfrc_applied[ARM] = torque + data.qfrc_bias[ARM]
        mujoco.mj_step2(self.model, data)
        self.time += PHYSICS_STEP
        if self.width != self.width_target:
            self._move_fingers()
        self.update()

    def update(self) -> None:
        """Bring pose, Jacobian and contacts up to date with the joints."""
        mujoco.mj_step1(self.model, self.data)
        mujoco.mj_jacSite(self.model, self.data, self.jacobian[:3], self.jacobian[3:], self._site)
        mujoco.mju_mat2Quat(self._quaternion, self.data.site_xmat[self._site])
        w, x, y, z = self._quaternion.tolist()
        self.pose = np.array([*self.data.site_xpos[self._site].tolist(), x, y, z, w])

    def render(self, camera: str) -> Pixels:
        if camera not in self._renderers:
            width, height = self.model.cam_resolution[self.model.camera(camera).id]
            self._renderers[camera] = mujoco.Renderer(self.model, height, width, max_geom=200)
        self._renderers[camera].update_scene(self.data, camera)
        return np.asarray(self._renderers[camera].render())

    def close(self) -> None:
        while self._renderers:
            self._renderers.popitem()[1].close()

    def _move_fingers(self) -> None:
        stride = FINGER_SPEED * seconds(PHYSICS_STEP)
        self.width = min(max(self.width_target, self.width - stride), self.width + stride)
        for name, side in (("finger1", 1), ("finger2", -1)):
            self.model.geom(name).pos[1] = side * (fr3.FINGER_OFFSET + self.width / 2)

    def _place_arm(self, pose: Array) -> None:
        self.data.qpos[ARM] = fr3.READY
        for _ in range(100):
            self.update()
            error = poses.difference(pose, self.pose)
            self.data.qpos[ARM] += np.linalg.pinv(self.jacobian[:, ARM]) @ poses.shorten(error, 0.1)
        low, high = self.model.jnt_range[ARM].T
        if poses.length(error) > 1e-6 or not ((low < self.data.qpos[ARM]) & (self.data.qpos[ARM] < high)).all():
            raise UserError("the simulated arm cannot reach the profile's home; move it closer to the shipped one")

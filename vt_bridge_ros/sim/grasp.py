"""Grasping. Once both fingers touch a graspable body, it is welded to the hand until they open. It never slips."""

from collections.abc import Sequence
from xml.sax.saxutils import quoteattr

import mujoco
import numpy as np

FINGERS = ("finger1", "finger2")
# MuJoCo measures the distance between two geoms only up to a bound.
MAX_MEASURED_DISTANCE_M = 1


def grasp_xml(bodies: Sequence[str]) -> str:
    """Return an MJCF section with an inactive weld between the hand and each body."""
    welds = "".join(
        f'<weld name={quoteattr(_weld_name(body))} body1="hand" body2={quoteattr(body)} '
        'active="false" solref="0.004 1"/>'
        for body in bodies
    )
    return f"<equality>{welds}</equality>"


class Grasp:
    """Switches the welds of `grasp_xml` on and off. `body` is the name of the body that is held, or None."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, graspable: Sequence[str]) -> None:
        self.body: str | None = None
        self._model = model
        self._data = data
        self._graspable = graspable

    def close(self) -> bool:
        """Grasp a body that both fingers touch, and return whether one is held. Call it while the fingers close."""
        for body in self._graspable:
            if self.body is None and all(self._touches(finger, body) for finger in FINGERS):
                self._weld(body)
        return self.body is not None

    def let_go(self) -> None:
        if self.body is not None:
            self._data.eq_active[self._model.equality(_weld_name(self.body)).id] = False
            self.body = None

    def _touches(self, finger: str, body: str) -> bool:
        model = self._model
        finger_geom = model.geom(finger).id
        body_geoms = np.flatnonzero(model.geom_bodyid == model.body(body).id)
        return any(
            mujoco.mj_geomDistance(model, self._data, finger_geom, geom, MAX_MEASURED_DISTANCE_M, None) <= 0
            for geom in body_geoms
        )

    def _weld(self, body: str) -> None:
        """Fix a body to the hand, where it is now."""
        hand = self._data.body("hand")
        held = self._data.body(body)
        weld = self._model.equality(_weld_name(body))
        inverse_position = np.empty(3)
        inverse_rotation = np.empty(4)
        mujoco.mju_negPose(inverse_position, inverse_rotation, hand.xpos, hand.xquat)
        # A weld's data are its anchor in the second body, and then that body's position and rotation in the first.
        weld.data[:3] = 0
        mujoco.mju_mulPose(weld.data[3:6], weld.data[6:10], inverse_position, inverse_rotation, held.xpos, held.xquat)
        self._data.eq_active[weld.id] = True
        self.body = body


def _weld_name(body: str) -> str:
    return f"grasp {body}"

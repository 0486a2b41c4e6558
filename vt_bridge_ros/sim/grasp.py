"""Fingers that grasp. Once both touch a graspable body, it is welded to the hand until they open. It never slips."""

from collections.abc import Sequence
from xml.sax.saxutils import quoteattr

import mujoco
import numpy as np

FINGERS = ("finger1", "finger2")


def grasp_xml(bodies: Sequence[str]) -> str:
    """An MJCF section with an inactive weld for each body."""
    welds = "".join(
        f'<weld name={quoteattr(f"grasp {body}")} body1="hand" body2={quoteattr(body)} '
        'active="false" solref="0.004 1"/>'
        for body in bodies
    )
    return f"<equality>{welds}</equality>"


class Grasp:
    """`body` is the name of the one that is held, or None."""

    def __init__(self, model: mujoco.MjModel, data: mujoco.MjData, graspable: Sequence[str]) -> None:
        self.body: str | None = None
        self._model, self._data, self._graspable = model, data, graspable

    def close(self) -> bool:
        """Call it while the fingers close. Say whether they hold something."""
        for body in self._graspable:
            if self.body is None and all(self._touches(finger, body) for finger in FINGERS):
                self._weld(body)
        return self.body is not None

    def let_go(self) -> None:
        if self.body is not None:
            self._data.eq_active[self._model.equality(f"grasp {self.body}").id], self.body = False, None

    def _touches(self, finger: str, body: str) -> bool:
        model = self._model
        geoms = np.flatnonzero(model.geom_bodyid == model.body(body).id)
        return any(
            mujoco.mj_geomDistance(model, self._data, model.geom(finger).id, each, 1, None) <= 0 for each in geoms
        )

    def _weld(self, body: str) -> None:
        """A weld's data are its anchor in the second body, and that body's pose in the first."""
        hand, held, weld = self._data.body("hand"), self._data.body(body), self._model.equality(f"grasp {body}")
        position, turn = np.empty(3), np.empty(4)
        mujoco.mju_negPose(position, turn, hand.xpos, hand.xquat)
        weld.data[:3] = 0
        mujoco.mju_mulPose(weld.data[3:6], weld.data[6:10], position, turn, held.xpos, held.xquat)
        self._data.eq_active[weld.id], self.body = True, body

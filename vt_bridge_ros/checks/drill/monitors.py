"""Watching the true physics of a case of the sweep: the tool's state, its contacts, and the body that it carries."""

from collections import defaultdict

import mujoco
import numpy as np

from vt_bridge_ros.core.geometry import poses
from vt_bridge_ros.core.messages import Truth
from vt_bridge_ros.core.units import seconds
from vt_bridge_ros.sim.rig import Rig
from vt_bridge_ros.sim.world import World

# A plug rattles in its socket, so a contact that was closed within this time still counts as one.
RECENT_CONTACT_S = 0.5

# The ids of two geoms that touch.
type GeomPair = frozenset[int]


class History:
    """The tool's true state in each period of an episode so far, and when which geoms last touched."""

    def __init__(self, rig: Rig) -> None:
        self.truths: list[Truth] = []
        self._simulator = rig.simulator
        self._world = rig.simulator.world
        self._last_contact_times: dict[GeomPair, int] = {}

    def observe(self, *, detected: bool) -> None:
        """Record this period. The force is that of the contact alone: what a grasped body weighs does not count."""
        world = self._world
        truth = self._simulator.truth(detected)
        if world.grasp.body:
            force = world.wrench_in_base_axes()[:3]
            force[2] -= min(max(force[2], 0), _weight(world, world.grasp.body))
            truth = truth._replace(force=poses.length(force))
        self.truths.append(truth)
        if world.data.ncon:
            for pair in world.data.contact.geom.tolist():
                self._last_contact_times[frozenset(pair)] = world.time

    def recent_contacts(self) -> set[GeomPair]:
        now = self._world.time
        return {pair for pair, time in self._last_contact_times.items() if seconds(now - time) < RECENT_CONTACT_S}


class ResponseMonitor:
    """Watches for harm that the guard's response does: a new contact, or a grasped body that sinks.

    Make it in the period of the detection, with the contacts of that moment. Call `observe` then, and in each period
    after it.
    """

    def __init__(self, world: World, known_contacts: set[GeomPair]) -> None:
        # The largest force in any other contact than the known ones, in N.
        self.peak_new_contact_force = 0.0
        self._world = world
        self._known_contacts = known_contacts
        self._held_body = world.grasp.body
        self._held_heights: list[float] = []

    @property
    def sink_depth(self) -> float:
        """How far the grasped body has been below its height at the detection, in m."""
        if not self._held_heights:
            return 0.0
        return self._held_heights[0] - min(self._held_heights)

    def observe(self) -> None:
        # A body that comes to stand on something presses on it with its own weight, which is none of the arm's force.
        weight = _weight(self._world, self._held_body) if self._held_body else 0.0
        for pair, force in self._contact_forces().items():
            if pair not in self._known_contacts:
                self.peak_new_contact_force = max(self.peak_new_contact_force, force - weight)
        if self._held_body:
            self._held_heights.append(float(self._world.data.body(self._held_body).xpos[2]))

    def _contact_forces(self) -> dict[GeomPair, float]:
        """Return the force between each pair of geoms of which one moves with the hand, in N."""
        model = self._world.model
        data = self._world.data
        moving_roots = {model.body("hand").rootid[0], model.body(self._held_body or "hand").rootid[0]}
        if data.ncon:
            # Between two steps the contacts are new, and their forces not yet solved.
            mujoco.mj_forwardSkip(model, data, mujoco.mjtStage.mjSTAGE_VEL, 1)
        forces: dict[GeomPair, float] = defaultdict(float)
        wrench = np.empty(6)
        for index, pair in enumerate(data.contact.geom.tolist()):
            if moving_roots & set(model.body_rootid[model.geom_bodyid[pair]]):
                mujoco.mj_contactForce(model, data, index, wrench)
                forces[frozenset(pair)] += poses.length(wrench[:3])
        return forces


def _weight(world: World, body: str) -> float:
    """Return a body's weight in N, which is zero in a task without gravity."""
    return float(-world.data.body(body).xfrc_applied[2])

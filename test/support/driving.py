"""Driving the in-process rig. Forces and speeds here are the true ones, not the sensors'."""

import numpy as np
from support.profiles import changed

from vt_bridge_ros.core.messages import TELEOP, Command, FollowRequest
from vt_bridge_ros.sim.cell import PRESS_SCRIPT
from vt_bridge_ros.sim.rig import Rig

SEED = 3


def settled(profile, **changes):
    """With the fingers 3 cm above the pump."""
    with Rig(profile, SEED) as rig:
        position = rig.simulator.task.top + profile.home.position - rig.simulator.world.tip + np.array([0, 0, 0.03])
    rig = Rig(changed(profile, home={"position": position}, **changes), SEED)
    rig.settle()
    return rig


def force(rig):
    return np.linalg.norm(rig.simulator.world.wrench[:3])


def run(rig, until, source=lambda: None, longest=10):
    """Tick until the condition holds, and return the truth of each tick."""
    truths, deadline = [], rig.now.steady + longest * 1e9
    while not until():
        assert rig.now.steady < deadline, rig.guard.status
        rig.tick(source)
        truths.append(rig.simulator.truth(bool(rig.guard.status.reason)))
    return truths


def for_seconds(rig, duration):
    end = rig.now.steady + duration * 1e9
    return lambda: rig.now.steady >= end


def press(rig, newtons=39, **modes):
    """The scripted operator comes down on the pump."""
    rig.simulator.reset(rig.simulator.trial.seed, PRESS_SCRIPT)
    rig.guard.follow(FollowRequest(f"press {rig.now.ros}", TELEOP, **modes), rig.now)
    return run(rig, lambda: force(rig) > newtons or rig.guard.status.reason, rig.operator)


def deeper(rig, depth, episode=""):
    """A source that asks for the present target, that much lower."""
    space = rig.guard.space
    target = space.inverse_kinematics(space.pose(rig.guard.target) - depth * np.eye(7)[2], rig.guard.target)
    return lambda: Command(rig.now.ros, episode, target, None)


def peak(truths, field="force"):
    return max(getattr(each, field) for each in truths)

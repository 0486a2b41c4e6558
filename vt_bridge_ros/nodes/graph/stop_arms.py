"""`vt-bridge arm stop`: the guard on the user's own DDS domain, and those of all simulations on this computer.

A process binds its middleware once, so each simulation is stopped by this module as a program of its own.
"""

import os
import subprocess
import sys

from vt_bridge_ros.core.errors import UserError, explain
from vt_bridge_ros.nodes.graph.client import Client
from vt_bridge_ros.nodes.runtime import services
from vt_bridge_ros.system.isolation import DOMAIN_VARIABLE, isolated, running_simulations
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.resources import DEFAULT_PROFILE

# A driver announces itself every 3 s by default.
DISCOVERY_S = 5.0


def stop_arms(*, simulated_only: bool) -> None:
    chosen, own = os.environ.get(DOMAIN_VARIABLE), os.environ.get("ROS_DOMAIN_ID") or "0"
    domains = [each for each in running_simulations() if chosen in (None, "", str(each))]
    command = [sys.executable, "-P", "-m", __name__]
    helpers = [subprocess.Popen(command, env=isolated(os.environ, each)) for each in domains]
    try:
        asked = not simulated_only and own not in map(str, domains)
        stopped = asked and _stop_here("The arm")
    finally:
        statuses = [each.wait() for each in helpers]
    if not (stopped or domains):
        place = f"answers on ROS domain {own}, and no simulation runs" if asked else "runs in a simulation"
        raise UserError(f"nothing was stopped, since no guard {place}; use the robot's own stop if it moves")
    if asked and not stopped:
        print(f"No real arm was stopped: no guard answers on ROS domain {own}.")
    if any(statuses):
        raise UserError("a simulation was not stopped; end it with Ctrl-C")


def _stop_here(arm: str) -> bool:
    """Say whether a guard answered. No setting of a profile matters for that."""
    with Client(load_profile(DEFAULT_PROFILE).model_copy(update={"sim": None})) as client:
        if not client.within(DISCOVERY_S, lambda: client.serves(services.STOP)):
            return False
        client.command(services.STOP)
        client.wait(lambda: client.status.at_rest)
        print(f"{arm} is {client.describe_arm()}", flush=True)
        return True


if __name__ == "__main__":
    try:
        sys.exit(not _stop_here("The simulated arm"))
    except UserError as error:
        sys.exit(f"error: {explain(error)}")

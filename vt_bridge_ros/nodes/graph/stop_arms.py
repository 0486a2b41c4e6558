"""`vt-bridge arm stop`, which stops the guard on the user's DDS domain and those of all simulations on this computer.

A process can bind its middleware only once. So this module runs as a child process for each simulation.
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
DISCOVERY_TIMEOUT_S = 5.0


def stop_arms(*, simulated_only: bool) -> None:
    """Stop the arm of every simulation, or of the one that the environment names, and the real arm too.

    With `simulated_only`, the real arm is left alone. Raise a UserError if nothing was stopped.
    """
    chosen_domain = os.environ.get(DOMAIN_VARIABLE)
    own_domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    sim_domains = [domain for domain in running_simulations() if not chosen_domain or chosen_domain == str(domain)]
    try_real_arm = not simulated_only and own_domain not in map(str, sim_domains)

    command = [sys.executable, "-P", "-m", __name__]
    children = [subprocess.Popen(command, env=isolated(os.environ, domain)) for domain in sim_domains]
    real_arm_stopped = False
    try:
        if try_real_arm:
            real_arm_stopped = _stop_guard("The arm")
    finally:
        statuses = [child.wait() for child in children]

    if not (real_arm_stopped or sim_domains):
        if try_real_arm:
            place = f"answers on ROS domain {own_domain}, and no simulation runs"
        else:
            place = "runs in a simulation"
        raise UserError(f"nothing was stopped, since no guard {place}; use the robot's own stop if it moves")
    if try_real_arm and not real_arm_stopped:
        print(f"No real arm was stopped: no guard answers on ROS domain {own_domain}.")
    if any(statuses):
        raise UserError("a simulation was not stopped; end it with Ctrl-C")


def _stop_guard(arm: str) -> bool:
    """Stop the guard on this process's DDS domain, print its state, and return whether it answered."""
    # Any profile will do. Without its `sim` section, the client stays on this domain.
    with Client(load_profile(DEFAULT_PROFILE).model_copy(update={"sim": None})) as client:
        if not client.wait_until(DISCOVERY_TIMEOUT_S, lambda: client.serves(services.STOP)):
            return False
        client.command(services.STOP)
        client.wait(lambda: client.status.at_rest)
        print(f"{arm} is {client.describe_arm()}", flush=True)
        return True


if __name__ == "__main__":
    try:
        sys.exit(0 if _stop_guard("The simulated arm") else 1)
    except UserError as error:
        sys.exit(f"error: {explain(error)}")

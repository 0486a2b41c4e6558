import os

import pytest
from hypothesis import settings
from support.commands import succeed

from vt_bridge_ros.evaluation.offline import record_in_process
from vt_bridge_ros.evaluation.plans import demonstration_plan
from vt_bridge_ros.system.profiles import load_profile

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Simulations choose their own domain. This covers any other ROS process that a test might start.
os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID="214", HF_HUB_OFFLINE="1")
for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "VT_BRIDGE_PROFILE", "VT_BRIDGE_SIM_DOMAIN"):
    os.environ.pop(name, None)


@pytest.fixture(scope="session")
def profile():
    return load_profile("fr3_demo")


@pytest.fixture(scope="session")
def demonstrations(profile, tmp_path_factory):
    """Ten scripted bags. Copy one before changing it."""
    plan = demonstration_plan(tmp_path_factory.mktemp("demonstrations"), 10, seed=7)
    record_in_process(profile, plan)
    return plan


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A whole demo with barely trained models, and the arguments that made it."""
    out = tmp_path_factory.mktemp("demo") / "a folder: #1"
    sizes = ("--demonstrations", 3, "--backbone-steps", 20, "--corrector-steps", 20, "--trials", 1)
    succeed("demo", "--out", out, *sizes, timeout=400)
    return out, sizes

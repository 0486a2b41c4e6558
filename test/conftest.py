import os

import pytest
from hypothesis import settings
from support.profiles import changed

from vt_bridge_ros.data.datasets.lerobot_export import export
from vt_bridge_ros.data.episodes import read_episode
from vt_bridge_ros.data.provenance import Poses
from vt_bridge_ros.evaluation.trials.offline import record_in_process
from vt_bridge_ros.evaluation.trials.plans import demonstration_plan
from vt_bridge_ros.system.profiles import load_profile
from vt_bridge_ros.system.workers import prepare_for_torch

prepare_for_torch()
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
def joint_profile():
    return load_profile("fr3_joint_demo")


@pytest.fixture(scope="session")
def ur_profile():
    return load_profile("ur5e_demo")


@pytest.fixture(scope="session", params=["fr3_demo", "fr3_joint_demo", "ur5e_demo"])
def each_robot(request):
    """Each mock and action space, without images."""
    return changed(load_profile(request.param), sim={"image_rate": 0.001})


@pytest.fixture(autouse=True)
def _keep_environment(tmp_path_factory):
    """A client in this process joins its simulation by changing the environment. No test sees the user's state."""
    before = dict(os.environ)
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.getbasetemp() / "state")
    yield
    os.environ.clear()
    os.environ.update(before)


@pytest.fixture(scope="session")
def demonstrations(profile, tmp_path_factory):
    """Ten scripted bags. Copy one before changing it."""
    plan = demonstration_plan(tmp_path_factory.mktemp("demonstrations"), 10, seed=7)
    record_in_process(profile, plan)
    return plan


@pytest.fixture(scope="session")
def episodes(demonstrations, profile):
    return [read_episode(each.path, profile) for each in demonstrations]


@pytest.fixture(scope="session")
def dataset(demonstrations, profile, tmp_path_factory):
    out = tmp_path_factory.mktemp("export") / "dataset"
    export([each.path for each in demonstrations[:2]], profile, out, Poses.EXECUTED, "")
    return out

"""The drill, on the real drivers."""

import json

import pytest
from support.commands import run
from support.rehearsing import rehearsal_profile

pytestmark = pytest.mark.drivers


@pytest.mark.timeout(1200)
@pytest.mark.parametrize("robot", ["fr3", "ur5e"])
def test_every_response_is_safe_on_the_real_drivers(robot, tmp_path):
    result = run("drill", "--json", "--profile", rehearsal_profile(tmp_path, robot), timeout=1100)
    print(result.stderr)
    assert result.returncode == 0
    assert len(json.loads(result.stdout)["faults"]) >= 21
    assert "Not run" in result.stderr

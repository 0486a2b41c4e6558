import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.profiles import changed

from vt_bridge_ros.checks.push import diagnose

TOOL, PUSHED = Rotation.from_euler("xz", [180, 90], degrees=True), np.eye(3)[[2, 0, 1]]
POSE = np.append([0.5, 0, 0.3], TOOL.as_quat())


@pytest.mark.parametrize(
    ("axes", "felt", "remedy"),
    [
        ("tool", Rotation.from_euler("x", 25, degrees=True).apply(PUSHED), ""),
        ("tool", -PUSHED, "set wrench.sign to on_robot"),
        ("tool", TOOL.apply(PUSHED), "set wrench.axes to base"),
        ("tool", -TOOL.apply(PUSHED), "set wrench.axes to base and set wrench.sign to on_robot"),
        ("base", TOOL.inv().apply(PUSHED), "set wrench.axes to tool"),
        (
            "tool",
            Rotation.from_euler("z", 90, degrees=True).apply(PUSHED),
            "push again with care, then check the robot's TCP setting",
        ),
    ],
)
def test_three_pushes_tell_a_wrong_sign_from_wrong_axes(profile, axes, felt, remedy):
    assert diagnose(PUSHED, felt, POSE, changed(profile, wrench={"axes": axes})).partition("; ")[2] == remedy

"""Build a wheel from the CMakeLists.txt that colcon uses, against the ROS wheels."""

import os
import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

from skbuild import setup

HERE = Path(__file__).parent.resolve()
# pip installs build requirements under a prefix of their own, which is not sys.prefix.
ROS_PREFIX = Path(str(distribution("ros-ament-package").locate_file(""))).parents[2]

os.environ["AMENT_PREFIX_PATH"] = os.environ["CMAKE_PREFIX_PATH"] = str(ROS_PREFIX)
# An earlier build's cache points into a build environment that is gone.
shutil.rmtree(HERE / "_skbuild", ignore_errors=True)

setup(
    packages=[],
    cmake_args=[
        f"-DCMAKE_PROJECT_INCLUDE={HERE / 'cmake' / 'ros_wheels.cmake'}",
        f"-DPython3_EXECUTABLE={sys.executable}",
        "-DBUILD_TESTING=OFF",
    ],
)

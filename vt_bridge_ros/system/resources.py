"""Files that the build installs beside the code."""

from importlib.util import find_spec
from pathlib import Path

from vt_bridge_ros.core.errors import UserError

DEFAULT_PROFILE = "fr3_sim"


def share_directory() -> Path:
    """share/vt_bridge under the prefix that holds the generated messages: a virtual environment or a colcon install."""
    spec = find_spec("vt_bridge")
    for prefix in Path(spec.origin).parents if spec and spec.origin else ():
        if (prefix / "share" / "vt_bridge").is_dir():
            return prefix / "share" / "vt_bridge"
    raise UserError("the vt_bridge messages are not built; run `make install`, or source the colcon workspace")

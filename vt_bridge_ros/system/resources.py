"""Where the build installs our data files, and where we keep what we remember for a user."""

import hashlib
import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from vt_bridge_ros.core.errors import UserError

DEFAULT_PROFILE = "fr3_sim"


def share_directory() -> Path:
    """Return share/vt_bridge under the prefix that holds the generated messages: a venv or a colcon install."""
    spec = find_spec("vt_bridge")
    for prefix in Path(spec.origin).parents if spec and spec.origin else ():
        if (prefix / "share" / "vt_bridge").is_dir():
            return prefix / "share" / "vt_bridge"
    raise UserError("the vt_bridge messages are not built; run `make install`, or source the colcon workspace")


def state_directory() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "vt-bridge"


@cache
def code_digest() -> str:
    """Return a checksum of the installed code and configuration, which changes with every upgrade."""
    package = Path(__file__).parents[1]
    files = [*sorted(package.rglob("*.py")), *sorted((share_directory() / "config").rglob("*.yaml"))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()

import re

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.system.resources import share_directory


def changed(profile, **changes):
    """A validated copy. A dict changes those keys of a section."""
    settings = profile.model_dump()
    for key, value in changes.items():
        settings[key] = (settings[key] or {}) | value if isinstance(value, dict) else value
    return Profile.model_validate(settings)


def example(robot):
    return (share_directory() / "config" / "examples" / f"lab_{robot}.yaml").read_text()


def lab_profile(folder, robot, changes=""):
    """The shipped example with its values filled in, as a lab would, and then these changes."""
    filled = re.sub(r"(?m)^( +)# (\w+:)", r"\1\2", example(robot))
    (calibration := folder / "my arm.yaml").touch()
    (folder / "example.yaml").write_text(filled.replace("/etc/ur5e_calibration.yaml", f'"{calibration}"'))
    (folder / "lab.yaml").write_text(f"extends: example.yaml\n{changes}")
    return str(folder / "lab.yaml")

"""A node's part of the profile, as described, read-only ROS parameters."""

from collections.abc import Collection, Iterator
from typing import Any

from pydantic import BaseModel
from rcl_interfaces.msg import ParameterDescriptor

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError


def declare_settings(node: Any, profile: Profile, keys: Collection[str]) -> None:
    for name, value, description in _leaves(profile, ""):
        if name.partition(".")[0] in keys:
            declare(node, name, value, description)


def declare(node: Any, name: str, value: object, description: str) -> None:
    """Bags and checkpoints are checked against the profile, so no parameter may differ from it."""
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    if (given := node.declare_parameter(name, value, descriptor).value) != value:
        raise UserError(f"the ROS parameter {name} is {given!r}, not the profile's {value!r}; set it in the profile")


def _leaves(section: BaseModel, prefix: str) -> Iterator[tuple[str, object, str]]:
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        entries = {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
        for key, each in entries.items():
            if isinstance(each, BaseModel):
                yield from _leaves(each, f"{prefix}{key}.")
            elif isinstance(each, tuple) and each:
                yield prefix + key, [x if isinstance(x, str) else float(x) for x in each], field.description or ""
            elif each not in (None, ()):
                yield prefix + key, each, field.description or ""

"""Declaring a node's part of the profile as read-only ROS parameters, with their descriptions."""

from collections.abc import Collection, Iterator
from typing import Any

from pydantic import BaseModel
from rcl_interfaces.msg import ParameterDescriptor

from vt_bridge_ros.core.config.profile import Profile
from vt_bridge_ros.core.errors import UserError


def declare_settings(node: Any, profile: Profile, keys: Collection[str]) -> None:
    """Declare every value under the profile's top-level `keys` on an rclpy node, with names such as `limits.force`."""
    for name, value, description in _parameters_of(profile, prefix=""):
        if name.partition(".")[0] in keys:
            declare(node, name, value, description)


def declare(node: Any, name: str, value: object, description: str) -> None:
    """Declare a read-only parameter, and raise a UserError if the command line gives it another value.

    Bags and checkpoints are checked against the profile, so no parameter may differ from it.
    """
    descriptor = ParameterDescriptor(description=description, read_only=True, dynamic_typing=True)
    given = node.declare_parameter(name, value, descriptor).value
    if given != value:
        raise UserError(f"the ROS parameter {name} is {given!r}, not the profile's {value!r}; set it in the profile")


def _parameters_of(section: BaseModel, prefix: str) -> Iterator[tuple[str, object, str]]:
    """Yield the dotted name, value and description of each value in a section, except those that are unset or empty."""
    for name, field in type(section).model_fields.items():
        content = getattr(section, name)
        description = field.description or ""
        if isinstance(content, dict):
            values = {f"{prefix}{name}.{key}": value for key, value in content.items()}
        else:
            values = {f"{prefix}{name}": content}
        for dotted_name, value in values.items():
            if isinstance(value, BaseModel):
                yield from _parameters_of(value, f"{dotted_name}.")
            elif isinstance(value, tuple) and value:
                # A ROS array has one type, so all numbers become floats.
                yield dotted_name, [item if isinstance(item, str) else float(item) for item in value], description
            elif value not in (None, ()):
                yield dotted_name, value, description

"""The parts of a launch, as data that JSON can carry from the environment's Python to the system's."""

from typing import Any, NamedTuple, NotRequired, TypedDict


class File(NamedTuple):
    """A file in a ROS package's share folder."""

    package: str
    path: str


class Include(TypedDict):
    """A launch file to include. Its nodes get `parameters` and `remappings` in addition to their own.

    Each entry of `parameter_files` is written to a file, whose path becomes the launch argument of that name.
    """

    file: File
    arguments: dict[str, str]
    parameters: NotRequired[dict[str, Any]]
    parameter_files: NotRequired[dict[str, dict[str, Any]]]
    remappings: NotRequired[dict[str, str]]


class Spawn(TypedDict):
    """Controllers to load into a controller manager. `parameters` belong to the first of them."""

    names: list[str]
    active: bool
    parameters: NotRequired[dict[str, Any]]
    remappings: NotRequired[dict[str, str]]


class TopicHardware(TypedDict):
    """The topic-based hardware that replaces the hardware plug-ins of a URDF in a rehearsal.

    The joints use the topics `commands` and `states`, and get `unused_commands` as further command interfaces. Sensors
    and GPIOs go into a component named `other_states`, or are left out without one.
    """

    commands: str
    states: str
    other_states: str
    unused_commands: list[str]


class Manager(TypedDict):
    """A controller manager that we start ourselves, with the URDF that `xacro` gives for the arguments `mappings`.

    It loads the driver's own `stock_parameters` first, and then our `parameters`.
    """

    namespace: str
    xacro: File
    mappings: dict[str, str]
    simulated: TopicHardware | None
    stock_parameters: list[File]
    parameters: dict[str, Any]
    spawns: list[Spawn]


class Program(TypedDict):
    """A single ROS node to start."""

    package: str
    executable: str
    parameters: dict[str, Any]


class Hardware(TypedDict):
    """All the drivers of one launch.

    The arm's `controller` is loaded inactive, and the driver node activates it. `highest_priority` and `cores` limit
    the real-time threads of every controller manager, as `run_manager` describes.
    """

    includes: list[Include]
    managers: list[Manager]
    programs: list[Program]
    controller: Spawn
    highest_priority: int
    cores: list[int]

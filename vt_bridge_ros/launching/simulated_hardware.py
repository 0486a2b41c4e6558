"""Rewriting a URDF for a rehearsal, with ros2_control's topic-based hardware in place of the real hardware."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from vt_bridge_ros.launching.parts import TopicHardware

JOINTS_PLUGIN = "joint_state_topic_hardware_interface/JointStateTopicSystem"
STATES_PLUGIN = "cm_topic_hardware_component/CMTopicSystem"


def replace_hardware(urdf: str, topics: TopicHardware) -> tuple[str, list[str]]:
    """Return the URDF with all its hardware plug-ins replaced, and the ROS packages of the new plug-ins."""
    robot = ElementTree.fromstring(urdf)
    originals = robot.findall("ros2_control")
    for original in originals:
        robot.remove(original)
    parts = [part for original in originals for part in original]

    parameters = {
        "joint_commands_topic": topics["commands"],
        "joint_states_topic": topics["states"],
        # This makes the plug-in publish a command in every cycle, which paces the simulated robot.
        "trigger_joint_command_threshold": "-1",
    }
    joints = _add_component(robot, originals[0].attrib["name"], JOINTS_PLUGIN, parameters)
    joint_names = [part.attrib["name"] for part in parts if part.tag == "joint"]
    for name in joint_names:
        joint = SubElement(joints, "joint", name=name)
        for interface in ("position", *topics["unused_commands"]):
            SubElement(joint, "command_interface", name=interface)
        for interface in ("position", "velocity"):
            SubElement(joint, "state_interface", name=interface)

    plugins = [JOINTS_PLUGIN]
    if topics["other_states"]:
        others = _add_component(robot, topics["other_states"], STATES_PLUGIN, {})
        others.extend(part for part in parts if part.tag in ("sensor", "gpio"))
        plugins.append(STATES_PLUGIN)
    return ElementTree.tostring(robot, "unicode"), [plugin.partition("/")[0] for plugin in plugins]


def _add_component(robot: Element, name: str, plugin: str, parameters: dict[str, str]) -> Element:
    """Add a ros2_control component with one hardware plug-in to the URDF, and return it."""
    component = SubElement(robot, "ros2_control", name=name, type="system")
    hardware = SubElement(component, "hardware")
    SubElement(hardware, "plugin").text = plugin
    for key, value in parameters.items():
        SubElement(hardware, "param", name=key).text = value
    return component

"""The topics that connect ros2_control's topic-based hardware to the simulated robot in a rehearsal."""

from vt_bridge_ros.wire.topics import JOINTS, Delivery, Topic

ARM_COMMANDS = Topic("/sim/arm/commands", JOINTS, Delivery.BEST_EFFORT)
ARM_STATES = Topic("/sim/arm/states", JOINTS, Delivery.BEST_EFFORT)
GRIPPER_COMMANDS = Topic("/sim/gripper/commands", JOINTS, Delivery.BEST_EFFORT)
GRIPPER_STATES = Topic("/sim/gripper/states", JOINTS, Delivery.BEST_EFFORT)
# The hardware component that receives all of a UR's state except the joints. Its topics are under its own name.
STATE_COMPONENT = "sim_state"
STATE_NAMES = Topic(f"/{STATE_COMPONENT}/names", "pal_statistics_msgs/msg/StatisticsNames", Delivery.BEST_EFFORT)
STATE_VALUES = Topic(f"/{STATE_COMPONENT}/values", "pal_statistics_msgs/msg/StatisticsValues", Delivery.BEST_EFFORT)
# The state interfaces of ur_robot_driver's description that the simulated robot fills, in the order of STATE_VALUES.
UR_STATE_INTERFACES = (
    *(f"tcp_pose/position.{axis}" for axis in "xyz"),
    *(f"tcp_pose/orientation.{axis}" for axis in "xyzw"),
    *(f"tcp_fts_sensor/{kind}.{axis}" for kind in ("force", "torque") for axis in "xyz"),
    "gpio/robot_mode",
    "gpio/safety_mode",
    "gpio/program_running",
    "system_interface/initialized",
    "speed_scaling/speed_scaling_factor",
)

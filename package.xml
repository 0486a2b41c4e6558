<?xml version="1.0"?>
<package format="3">
  <name>vt_bridge</name>
  <version>0.1.0</version>
  <description>A sense of touch for unmodified vision-language-action policies.</description>
  <maintainer email="maintainers@vt-bridge.example">VT-Bridge maintainers</maintainer>
  <license>Apache-2.0</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>ament_cmake_python</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>

  <depend>builtin_interfaces</depend>
  <depend>geometry_msgs</depend>
  <depend>std_msgs</depend>

  <exec_depend>action_msgs</exec_depend>
  <exec_depend>control_msgs</exec_depend>
  <exec_depend>controller_manager</exec_depend>
  <exec_depend>controller_manager_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>joy</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>lifecycle_msgs</exec_depend>
  <!-- Optional: the backbone node uses it where it is installed. -->
  <exec_depend>message_filters</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>realsense2_camera</exec_depend>
  <exec_depend>rmw_fastrtps_cpp</exec_depend>
  <exec_depend>robot_state_publisher</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>rosidl_default_runtime</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>spacenav</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>xacro</exec_depend>

  <!-- A lab needs only its own arm's drivers, and some are built from source.
       For rosdep to install them, set VT_BRIDGE_DRIVER to franka or ur. -->
  <exec_depend condition="$VT_BRIDGE_DRIVER == franka">crisp_controllers</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == franka">franka_bringup</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == franka">franka_gripper</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == franka">franka_msgs</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == ur">cartesian_compliance_controller</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == ur">cm_topic_hardware_component</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == ur">joint_state_topic_hardware_interface</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == ur">ur_dashboard_msgs</exec_depend>
  <exec_depend condition="$VT_BRIDGE_DRIVER == ur">ur_robot_driver</exec_depend>

  <test_depend>ament_cmake_pytest</test_depend>
  <test_depend>launch_pytest</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest-timeout</test_depend>

  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>

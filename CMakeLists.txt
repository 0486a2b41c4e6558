# One build for colcon and for pip (through setup.py).
cmake_minimum_required(VERSION 3.20)
project(vt_bridge)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces}
  DEPENDENCIES builtin_interfaces geometry_msgs std_msgs)

# The generated messages own the Python package vt_bridge, so the code is vt_bridge_ros.
ament_get_python_install_dir(python_dir)
install(DIRECTORY vt_bridge_ros DESTINATION "${python_dir}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)
install(PROGRAMS scripts/vt-bridge scripts/ros2_control_after_guard DESTINATION lib/${PROJECT_NAME})
if(NOT SKBUILD)
  # pip writes this command itself, from the entry point in pyproject.toml.
  install(PROGRAMS scripts/vt-bridge DESTINATION bin)
endif()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(launch_tests test/launching TIMEOUT 1200 WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()

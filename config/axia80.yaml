# An ATI Axia80, or another external force/torque sensor behind a force_torque_sensor_broadcaster.
# List it in `extends` after a robot.
# Add wrench.mount and wrench.payload, and confirm sign and axes with `vt-bridge doctor`.
# With wrench.address, the launch files start ros2_net_ft_driver for it. Without it, you start the driver.
topics:
  wrench: /fts_broadcaster/wrench

wrench:
  frame: ati/tool_link
  axes: sensor
  sign: on_robot
  # These depend on the model and its calibration. Add yours from its data sheet.
  range: null
  torque_range: null
  precision: null

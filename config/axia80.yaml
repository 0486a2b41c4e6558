# After a robot: an ATI Axia80, or another external sensor, behind a force_torque_sensor_broadcaster that you start.
# Add wrench.mount and wrench.payload, and confirm sign and axes with `vt-bridge doctor`.
topics:
  wrench: /fts_broadcaster/wrench

wrench:
  frame: ati/tool_link
  axes: sensor
  sign: on_robot

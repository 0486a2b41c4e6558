# The parameters of the separate controller manager that runs an ATI Axia.
# The launch files add the rate and the frame from the profile.
/**/controller_manager:
  ros__parameters:
    wrench_broadcaster: {type: force_torque_sensor_broadcaster/ForceTorqueSensorBroadcaster}

/**/wrench_broadcaster:
  ros__parameters:
    sensor_name: tcp_fts_sensor

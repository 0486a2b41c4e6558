# The parameters of the FR3's controller manager. This file replaces franka_bringup's, and has the same values.
# The launch files add the rate of the two broadcasters, which is the profile's state_rate.
/**:
  controller_manager:
    ros__parameters:
      update_rate: 1000
      thread_priority: 98
      overruns: {manage: false, print_warnings: false}
      joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
      franka_robot_state_broadcaster: {type: franka_robot_state_broadcaster/FrankaRobotStateBroadcaster}

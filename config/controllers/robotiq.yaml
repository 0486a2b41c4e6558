# The parameters of the separate controller manager that runs a Robotiq 2F-85.
/**/controller_manager:
  ros__parameters:
    update_rate: 50
    # Lower than the guard's priority.
    thread_priority: 20
    # Activation closes and opens the fingers, so it waits for `vt-bridge arm reset`.
    hardware_components_initial_state:
      inactive: [RobotiqGripperHardwareInterface]
    joint_state_broadcaster: {type: joint_state_broadcaster/JointStateBroadcaster}
    robotiq_gripper_controller: {type: parallel_gripper_action_controller/GripperActionController}

/**/robotiq_gripper_controller:
  ros__parameters:
    joint: robotiq_85_left_knuckle_joint
    # The interface that the driver really exports. The driver's own file names another, and so never activates.
    max_effort_interface: robotiq_85_left_knuckle_joint/set_gripper_max_effort
    max_effort: 40.0
    goal_tolerance: 0.02
    # Fingers that stop on an object have grasped it.
    allow_stalling: true
    stall_timeout: 0.5

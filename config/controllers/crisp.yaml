# crisp_controllers 2.1 on the FR3. The launch files add joints, tool link, stiffness, damping and error clip from the
# profile. The mock reads this file too.
cartesian_impedance_controller:
  ros__parameters:
    type: crisp_controllers/CartesianController
    # Stiffness and error clip are in the tool's axes.
    use_local_jacobian: true
    use_operational_space: false
    use_coriolis_compensation: true
    use_friction: false
    # The robot compensates gravity itself.
    use_gravity_compensation: false
    limit_error: true
    limit_torques: true
    # The maximum change of torque in one cycle, in Nm. The filter on the output torque halves it.
    max_delta_tau: 1.0
    # Each low-pass filter keeps this fraction of its previous value, and CRISP's default of 0.5 adds lag. target_pose
    # cannot go below 0.1. output_torque works the other way round, so 0 would give no torque at all. At 0.5 the two
    # conventions agree.
    filter: {target_pose: 0.1, q: 0.0, dq: 0.0, q_ref: 0.0, output_torque: 0.5}
    joint_limit_repulsion: {enabled: true, safe_range: 0.1, max_torque: 5.0}
    task:
      error_clip: {rx: 0.5, ry: 0.5, rz: 0.5}
    nullspace:
      projector_type: kinematic
      stiffness: 5.0
      # This must be set: CRISP takes its default of -1 literally, which drives the elbow instead of damping it.
      damping: 4.5
      max_tau: 5.0

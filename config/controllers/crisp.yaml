# crisp_controllers on the FR3. The launch files add joints, tool link, stiffness and error clip from the profile.
cartesian_impedance_controller:
  ros__parameters:
    type: crisp_controllers/CartesianController
    # Without this, CRISP takes its Jacobian about the world's origin instead of the tool.
    use_local_jacobian: true
    use_operational_space: false
    use_coriolis_compensation: true
    use_friction: false
    # The robot compensates gravity itself.
    use_gravity_compensation: false
    limit_error: true
    limit_torques: true
    max_delta_tau: 0.5
    nullspace:
      projector_type: kinematic
      stiffness: 5.0
      # CRISP uses its default of -1 as it stands, which drives the elbow instead of damping it.
      damping: 4.5
      max_tau: 5.0

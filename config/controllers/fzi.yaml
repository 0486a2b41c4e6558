# FZI's compliance controller on the UR5e. The launch files add joints, links and stiffness from the profile.
# The mock reads the gains from here. They have never run on a robot.
cartesian_compliance_controller:
  ros__parameters:
    type: cartesian_compliance_controller/CartesianComplianceController
    command_interfaces: [position]
    solver:
      error_scale: 1.0
      iterations: 1
    # These make the arm yield at 1.5 mm/s for each newton, and settle on a rigid stop with 8 ms of added delay. With a
    # higher p, or a d far from this one, it chatters on the stop. With a lower p, it releases a force too slowly.
    pd_gains:
      trans_x: {p: 0.016, d: 0.0015}
      trans_y: {p: 0.016, d: 0.0015}
      trans_z: {p: 0.016, d: 0.0015}
      rot_x: {p: 0.4, d: 0.0}
      rot_y: {p: 0.4, d: 0.0}
      rot_z: {p: 0.4, d: 0.0}

# Copy this file, and fill in the values that are commented out. docs/robot.md has the steps.
# In `extends`, list your other hardware after ur5e:
# gamepad or spacemouse; robotiq_2f85; axia80.
extends: [ur5e, gamepad]

# Two RealSense D435i cameras. `rs-enumerate-devices -s` lists their serial numbers.
cameras:
  scene:
    topic: /camera/scene/color/image_raw
    # serial: "012345678901"
  wrist:
    topic: /camera/wrist/color/image_raw
    # serial: "012345678902"

# The box that the target of the flange stays in, in metres in the frame base_link.
# A target lies up to 5 cm below a surface that the tool presses on, so put the floor of the box that much lower.
limits:
  # workspace_min: [0.3, -0.25, 0.15]
  # workspace_max: [0.7, 0.25, 0.6]
  # Copy the force limit, in N, that is set under Safety on the pendant.
  # robot_stop_force: 100

# The file that ur_calibration extracts from your robot.
driver:
  # arguments: {kinematics_params_file: /etc/ur5e_calibration.yaml}

# `vt-bridge arm status` prints the current pose in this form.
home:
  # position: [0.5, 0.0, 0.4]
  # orientation: [1.0, 0.0, 0.0, 0.0]

# Copy this file, and fill in the values that are commented out. docs/robot.md has the steps.
# In `extends`, list your other hardware after fr3:
# gamepad, spacemouse or gello; joint_space; robotiq_2f85 or no_hand; axia80.
extends: [fr3, gamepad]

# Two RealSense D435i cameras. `rs-enumerate-devices -s` lists their serial numbers.
cameras:
  scene:
    topic: /camera/scene/color/image_raw
    # serial: "012345678901"
  wrist:
    topic: /camera/wrist/color/image_raw
    # serial: "012345678902"

# The box that the target of the fingertips stays in, in metres in the frame base.
# A target lies up to 5 cm below a surface that the tool presses on, so put the floor of the box that much lower.
limits:
  # workspace_min: [0.3, -0.25, 0.15]
  # workspace_max: [0.7, 0.25, 0.6]

# `vt-bridge arm status` prints the current pose in this form.
home:
  # position: [0.5, 0.0, 0.4]
  # orientation: [1.0, 0.0, 0.0, 0.0]

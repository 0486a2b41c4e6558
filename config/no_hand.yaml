# An FR3 without the Franka Hand. List it in `extends` after fr3.
# The tool is then the flange, so the end effector's offset in Franka Desk must be zero.
tool:
  link: fr3_link8
  position: [0.0, 0.0, 0.0]
  orientation: [0.0, 0.0, 0.0, 1.0]

topics:
  gripper: null

wrench:
  # The driver then labels the wrench at the flange with some other link, which depends on franka_description.
  frame: any

gripper:
  kind: other

# A Robotiq 2F-85 under ros2_robotiq_gripper. List it in `extends` after a robot.
# On an FR3 it replaces the Franka Hand, so the tool becomes the flange, as in no_hand.yaml.
# With gripper.port, the launch files start its driver. Without it, you start the driver, in a namespace of its own.
topics:
  gripper: /joint_states

gripper:
  kind: robotiq_2f85
  force: 40

limits:
  gripper_width: 0.085

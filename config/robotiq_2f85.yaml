# After a robot: a Robotiq 2F-85 under ros2_robotiq_gripper, which you start.
topics:
  gripper: /joint_states

gripper:
  kind: robotiq_2f85
  force: 40

limits:
  gripper_width: 0.085

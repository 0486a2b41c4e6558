# Joint targets under CRISP's joint impedance, corrected from the external joint torques.
# List it in `extends` after fr3.
action_space: joint

topics:
  target: /target_joint

controller:
  joint_stiffness: [600, 600, 600, 600, 250, 150, 50]

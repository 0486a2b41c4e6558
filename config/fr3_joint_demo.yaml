# The demo's FR3 in joint space.
extends: [fr3_demo, joint_space]

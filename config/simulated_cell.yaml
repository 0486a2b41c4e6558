# Replaces a robot with its simulation, in a cell with two cameras. List it in `extends` after a robot.
time_limit: 15

cameras:
  scene:
    topic: /camera/scene/color/image_raw
  wrist:
    topic: /camera/wrist/color/image_raw

home:
  position: [0.5, 0.0, 0.27]
  orientation: [1.0, 0.0, 0.0, 0.0]

limits:
  workspace_min: [0.3, -0.25, 0.03]
  workspace_max: [0.7, 0.25, 0.6]
  # Simulated time waits for a busy computer, so a stall is no fault.
  guard_silence: 10

policy:
  image_size: [64, 64]
  # The simulated cameras share their stamps.
  image_sync: null
  image_delay: 0.05
  # The inference time for one chunk that the paper measured for its backbones.
  latency: 0.16

sim:
  task: pump

# A rehearsal: the real drivers and controllers, against a simulated robot on this computer.
# List it in `extends` after your own profile. docs/rehearsal.md has the steps.
sim:
  drivers: real
  task: pump
  # Rendering shares the computer with the control loop.
  image_rate: 10

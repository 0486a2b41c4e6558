"""What the launch files start. Only this package imports ROS 2's launch packages.

A launch file runs in the system's Python, which lacks our dependencies. So `descriptions` runs `plan` as a program in
the Python of our own environment, and turns the JSON that it prints into launch actions. For the drivers, `hardware`
makes that data, `parts` gives its types, and `drivers` makes the actions.
"""

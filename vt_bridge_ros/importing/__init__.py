"""Tables, arrays and LeRobot datasets into episodes."""

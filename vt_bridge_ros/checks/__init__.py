"""The doctor, which checks a live graph, and the drill, which injects faults into the mock robots."""

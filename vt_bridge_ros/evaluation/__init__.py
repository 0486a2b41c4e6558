"""Episodes and trials on a live graph, and what they add up to."""

"""Recording demonstrations and running trials, on a live graph or in process."""

"""Recording episodes and running trials on a live graph, and the pages that report on them."""

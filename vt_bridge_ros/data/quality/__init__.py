"""The checks that decide whether a recording is fit to learn from."""

"""Bags, episodes and the datasets made from them."""

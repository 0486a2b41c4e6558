"""The page that explains one recorded episode."""

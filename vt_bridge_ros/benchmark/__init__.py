"""Every method on every simulated task, from nothing to a report."""

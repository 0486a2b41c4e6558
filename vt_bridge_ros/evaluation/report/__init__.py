"""From judged trials to results.json and report.html."""

"""Self-contained HTML pages about a training and about a scan."""

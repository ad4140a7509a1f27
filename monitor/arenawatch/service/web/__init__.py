"""The HTTP server: the page, its JSON and the metrics."""

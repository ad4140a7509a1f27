"""The long-running monitor: workers, journal, ZeroMQ, metrics, evidence and the page."""

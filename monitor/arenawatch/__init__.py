"""Arenawatch: a streaming anomaly monitor for many small things moving under a fixed camera."""

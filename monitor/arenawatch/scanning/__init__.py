"""Recordings through the pipeline, at full speed and on all cores."""

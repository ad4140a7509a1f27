"""Frames to positions and camera faults."""

"""Frames to ticks, and ticks to the features, the count and the jitter of a group."""

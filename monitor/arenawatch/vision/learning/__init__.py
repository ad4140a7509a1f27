"""Learning a scene model from footage."""

"""Fitting the slow model. Start at `training`."""

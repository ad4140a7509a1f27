"""The default method: from normal footage to a calibrated model."""

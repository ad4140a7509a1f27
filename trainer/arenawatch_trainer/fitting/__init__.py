"""Fitting the encoder, the equation and the decoder."""

"""Positions to group state, latent, forecast, score and incidents."""

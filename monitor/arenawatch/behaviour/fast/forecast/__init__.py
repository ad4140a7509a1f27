"""Features to a latent, its forecast, and what came less that forecast."""

"""The scorer of seconds: ticks → features → latent → forecast → residuals → channels → a score."""

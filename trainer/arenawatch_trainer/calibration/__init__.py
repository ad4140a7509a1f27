"""From held-out residuals to the channels that are watched, and their scales."""

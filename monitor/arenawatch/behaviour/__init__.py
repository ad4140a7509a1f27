"""Positions to scores, by one scorer for each time scale, and scores to incidents."""

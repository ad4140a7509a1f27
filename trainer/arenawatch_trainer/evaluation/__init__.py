"""Measuring what a model catches."""

"""Reading references."""

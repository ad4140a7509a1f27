"""Learning a scene from reference footage: its background, its objects, its region and its landmarks."""

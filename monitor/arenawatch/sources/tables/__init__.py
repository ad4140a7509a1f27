"""Tables of tracks, ours and other trackers'."""

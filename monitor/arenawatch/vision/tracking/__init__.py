"""Following bodies through the blobs of successive frames. Start at `tracker`."""

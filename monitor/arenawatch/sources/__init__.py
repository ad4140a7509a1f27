"""Files, cameras, streams and track tables, read as timed frames or positions."""

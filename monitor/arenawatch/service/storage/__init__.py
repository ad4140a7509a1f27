"""The state folder: the journal of events, and the snapshots and clips."""

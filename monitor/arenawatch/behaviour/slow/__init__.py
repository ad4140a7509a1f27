"""Minutes to weeks: lasting departures from the usual level or the daily rhythm."""

"""Giving a recording the date and time at which it began."""

from contextlib import closing
from dataclasses import replace

from arenawatch.observations import Activity, Tracks
from arenawatch.sources.footage import Bursts, Footage, Frames


def dated_table(table: Tracks | Activity, local_s: float) -> Tracks | Activity:
    """Put the first row at `local_s`, whatever dates the table has."""
    return replace(table, local_s=local_s + (table.times_s - table.times_s[0]))


class DatedFootage:
    """Footage whose first frame was filmed at `local_s`."""

    def __init__(self, footage: Footage, local_s: float) -> None:
        self.name, self.live = footage.name, footage.live
        self.duration_s, self.frame_count = footage.duration_s, footage.frame_count
        self._footage, self._local_s = footage, local_s

    def frames(self) -> Frames:
        with closing(self._footage.frames()) as frames:
            for frame in frames:
                yield replace(frame, local_s=self._local_s + frame.time_s)

    def bursts(self, count: int, length: int) -> Bursts:
        return self._footage.bursts(count, length)

"""Arenawatch's own table of tracks: `frame,time_s,id,x,y`."""

from collections.abc import Iterable
from pathlib import Path

from arenawatch.core.errors import EndedEarlyError, SourceLostError
from arenawatch.core.outputs import replacing
from arenawatch.observations import Positions

HEADER = "frame,time_s,id,x,y\n"


def write_tracks(path: Path, positions: Iterable[Positions]) -> int:
    """Write frames as they come, and return how many there were.

    The file takes the place of `path` at the end. If the source gives out part-way, it does so too, and
    EndedEarlyError follows.
    """
    count, ended = 0, None
    with replacing(path) as scratch, scratch.open("w", encoding="ascii", newline="") as table:
        table.write(HEADER)
        try:
            for seen in positions:
                table.write(_rows(seen))
                count += 1
        except (EndedEarlyError, SourceLostError) as error:
            if not count:
                raise
            ended = error
    if ended:
        raise EndedEarlyError(f"{ended} The tracks so far are in {path}.") from ended
    return count


def _rows(seen: Positions) -> str:
    start = f"{seen.frame},{seen.time_s:.6f},"
    if not len(seen.ids):
        return f"{start},,\n"
    values: list[float] = [0] * (3 * len(seen.ids))
    values[0::3] = seen.ids.tolist()
    values[1::3], values[2::3] = seen.xy.T.tolist()
    return f"{start}%d,%.2f,%.2f\n" * len(seen.ids) % tuple(values)

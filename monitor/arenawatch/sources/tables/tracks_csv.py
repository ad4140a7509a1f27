"""Arenawatch's own table of tracks: `frame,time_s,id,x,y`, and `arena` if there are arenas."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from arenawatch.core.errors import EndedEarlyError, SourceLostError
from arenawatch.core.outputs import replacing
from arenawatch.core.spreadsheets import as_cell
from arenawatch.observations import Positions

HEADER = "frame,time_s,id,x,y"


def write_tracks(path: Path, positions: Iterable[Positions], names: Sequence[str] = ()) -> int:
    """Write frames as they come, and return how many there were. `names` are those of the arenas.

    The file takes the place of `path` at the end. If the source gives out part-way, it does so too, and
    EndedEarlyError follows.
    """
    count, ended, cells = 0, None, [as_cell(name) for name in names]
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as table:
        table.write(f"{HEADER},arena\n" if cells else f"{HEADER}\n")
        try:
            for seen in positions:
                table.write(_rows(seen, cells))
                count += 1
        except (EndedEarlyError, SourceLostError) as error:
            if not count:
                raise
            ended = error
    if ended:
        raise EndedEarlyError(f"{ended} The tracks so far are in {path}.") from ended
    return count


def _rows(seen: Positions, arenas: list[str]) -> str:
    start, width = f"{seen.frame},{seen.time_s:.6f},", 4 if arenas else 3
    if not len(seen.ids):
        return f"{start}{',' * (width - 1)}\n"
    values: list[object] = [0] * (width * len(seen.ids))
    values[0::width] = seen.ids.tolist()
    values[1::width], values[2::width] = seen.xy.T.tolist()
    if arenas:
        values[3::width] = [arenas[i] for i in ([0] * len(seen.ids) if seen.arenas is None else seen.arenas)]
    return f"{start}%d,%.2f,%.2f{',%s' if arenas else ''}\n" * len(seen.ids) % tuple(values)

"""Arenawatch's own table of tracks: `frame,time_s,id,x,y`."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from arenawatch.errors import EndedEarlyError, SourceLostError
from arenawatch.observations import Positions
from arenawatch.outputs import replacing
from arenawatch.sources.rows import Rows

HEADER = "frame,time_s,id,x,y\n"
# Up to this size, importing pandas would take longer than parsing the file.
SHORT_BYTES = 16 * 2**20
LARGEST_ID = 1e9  # read as floats, far larger ids would run together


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


def read_own_rows(path: Path) -> Rows | None:
    """Read a short table that is as `write_tracks` leaves it, without pandas. Return None for any other."""
    if path.stat().st_size > SHORT_BYTES:
        return None
    text = path.read_bytes()
    if not text.startswith(HEADER.encode()) or not text[len(HEADER) : len(HEADER) + 1].isdigit():
        return None
    filled = io.BytesIO(text.replace(b",,,\n", b",nan,nan,nan\n"))
    try:
        frames, times_s, ids, x, y = np.loadtxt(filled, delimiter=",", comments=None, skiprows=1, ndmin=2).T
    except ValueError:
        return None
    numbers, codes = np.unique(ids, return_inverse=True)
    given = numbers[~np.isnan(numbers)]
    if (given != given.round()).any() or (abs(given) > LARGEST_ID).any():
        return None
    labels = [*map(str, given.astype(int).tolist()), ""]  # NaN sorts last
    return Rows(frames, times_s, labels, codes, np.column_stack([x, y]))


def _rows(seen: Positions) -> str:
    start = f"{seen.frame},{seen.time_s:.6f},"
    if not len(seen.ids):
        return f"{start},,\n"
    values: list[float] = [0] * (3 * len(seen.ids))
    values[0::3] = seen.ids.tolist()
    values[1::3], values[2::3] = seen.xy.T.tolist()
    return f"{start}%d,%.2f,%.2f\n" * len(seen.ids) % tuple(values)

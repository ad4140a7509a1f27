"""What flows from a source: pictures, and the positions of the objects in them.

`time_s` is on the source's own clock. `local_s` is the date and time on the wall of the room, where that is
known, in seconds since 1970: its remainder by a day is the time of day, and it steps with summer time.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arenawatch.core.arrays import Floats, Ints, Picture


@dataclass(frozen=True, slots=True)
class Frame:
    """One upright grey picture, (height, width), in its source's own levels from `black` to `white`.

    `luma` has 8 or 16 bits, and may be a decoder's own buffer: read only.
    """

    index: int
    time_s: float
    luma: NDArray[Any]
    black: float = 0
    white: float = 255
    local_s: float = math.nan

    @property
    def shape(self) -> tuple[int, ...]:
        return self.luma.shape

    @property
    def pixels(self) -> Picture:
        """The picture from 0 to 255. Each call may convert all of it."""
        from arenawatch.core.grey import stretch  # OpenCV is not loaded for tracks

        return stretch(self.luma, self.black, self.white)


@dataclass(frozen=True, slots=True)
class Positions:
    """The objects seen in one frame: `ids` (n,) and body centres `xy` (n, 2). An unseen object has no row."""

    frame: int
    time_s: float
    ids: Ints
    xy: Floats
    local_s: float = math.nan
    arenas: NDArray[np.int16] | None = None  # one a row


@dataclass(frozen=True)
class Legend:
    """What a table calls things. Ids and arenas are indices into these names, where there are any."""

    ids: tuple[str, ...] = ()
    arenas: tuple[str, ...] = ()
    unit: str = ""  # of length, if the source says


@dataclass(frozen=True, slots=True)
class Tracks:
    """The positions of many frames, in rising time, stored compactly enough to hold a day.

    Frame `i` owns the rows `offsets[i]:offsets[i + 1]` of `ids` and `xy`; a frame in which nothing was
    seen owns none. Coordinates are finite, and an id occurs at most once in a frame and belongs to
    one arena.
    """

    frames: Ints
    times_s: Floats
    offsets: Ints
    ids: NDArray[np.int32]
    xy: NDArray[np.float32]
    local_s: Floats | None = None  # one a frame
    arenas: NDArray[np.int16] | None = None  # one a row; without them there is one arena
    scene: int | None = None  # the scene model with which a picture was tracked
    legend: Legend = Legend()

    @classmethod
    def from_positions(cls, positions: Iterable[Positions], scene: int | None = None) -> Self:
        rows = list(positions)
        arenas = [row.arenas for row in rows if row.arenas is not None]
        dated = rows and not math.isnan(rows[0].local_s)
        return cls(
            np.array([row.frame for row in rows], np.int64),
            np.array([row.time_s for row in rows], np.float64),
            np.array([0, *accumulate(len(row.ids) for row in rows)], np.int64),
            np.concatenate([np.empty(0, np.int32), *(row.ids for row in rows)], dtype=np.int32),
            np.concatenate([np.empty((0, 2)), *(row.xy for row in rows)], dtype=np.float32),
            np.array([row.local_s for row in rows]) if dated else None,
            np.concatenate(arenas, dtype=np.int16) if arenas else None,
            scene,
        )

    @classmethod
    def from_paths(cls, times_s: Floats, paths: Floats) -> Self:
        """Build from `paths` (frames, objects, 2), in which NaN is a gap."""
        seen = np.isfinite(paths).all(axis=2)
        return cls(
            np.arange(len(times_s)),
            times_s,
            np.concatenate([[0], np.cumsum(seen.sum(axis=1))]),
            np.nonzero(seen)[1].astype(np.int32),
            paths[seen].astype(np.float32),
        )

    @classmethod
    def joined(cls, parts: Sequence["Tracks"]) -> Self:
        """Put consecutive runs of frames end to end."""
        parts = [part for part in parts if len(part)] or parts
        local_s = [part.local_s for part in parts if part.local_s is not None]
        arenas = [part.arenas for part in parts if part.arenas is not None]  # an empty frame may have none
        return cls(
            np.concatenate([part.frames for part in parts]),
            np.concatenate([part.times_s for part in parts]),
            np.cumsum(np.concatenate([[0], *(part.counts for part in parts)])),
            np.concatenate([part.ids for part in parts]),
            np.concatenate([part.xy for part in parts]),
            np.concatenate(local_s) if len(local_s) == len(parts) else None,
            np.concatenate(arenas) if arenas else None,
            parts[-1].scene,
            parts[-1].legend,
        )

    def to_paths(self) -> Floats:
        """Return (frames, ids, 2) with NaN in the gaps, ids in rising order. Its size is frames × all ids."""
        ids, columns = np.unique(self.ids, return_inverse=True)
        paths = np.full((len(self), len(ids), 2), np.nan)
        paths[np.repeat(np.arange(len(self)), self.counts), columns] = self.xy
        return paths

    @property
    def counts(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] - self.times_s[0]) if len(self) else 0.0

    def cut(self, start: int, stop: int) -> Self:
        """Return the frames at the places `start:stop`, without copying rows."""
        offsets = self.offsets[start : stop + 1]
        rows = slice(offsets[0], offsets[-1])
        return type(self)(
            self.frames[start:stop],
            self.times_s[start:stop],
            offsets - offsets[0],
            self.ids[rows],
            self.xy[rows],
            None if self.local_s is None else self.local_s[start:stop],
            None if self.arenas is None else self.arenas[rows],
            self.scene,
            self.legend,
        )

    def between(self, start_s: float, end_s: float) -> Self:
        start, stop = np.searchsorted(self.times_s, [start_s, end_s])
        return self.cut(int(start), int(max(start, stop)))

    def of_rows(self, rows: Ints) -> Self:
        """Return all the frames, with only these rows, which rise."""
        arenas = None if self.arenas is None else self.arenas[rows]
        return replace(
            self, offsets=rows.searchsorted(self.offsets), ids=self.ids[rows], xy=self.xy[rows], arenas=arenas
        )

    def __len__(self) -> int:
        return len(self.frames)

    def __iter__(self) -> Iterator[Positions]:
        for i in range(len(self)):
            rows = slice(self.offsets[i], self.offsets[i + 1])
            ids, xy = self.ids[rows].astype(np.int64), self.xy[rows].astype(np.float64)
            local_s = math.nan if self.local_s is None else float(self.local_s[i])
            arenas = None if self.arenas is None else self.arenas[rows]
            yield Positions(int(self.frames[i]), float(self.times_s[i]), ids, xy, local_s, arenas)


@dataclass(frozen=True, slots=True)
class Activity:
    """An activity table: how much each animal moved in each bin. Bins may be uneven, and have gaps."""

    times_s: Floats  # (bins,): the start of each, from the first
    widths_s: Floats
    local_s: Floats  # NaN if unknown
    amounts: Floats  # (bins, animals); NaN where the table has no row
    arenas: Ints  # (animals,)
    legend: Legend = Legend()  # without ids, a column is the mean of an arena's animals

    @property
    def duration_s(self) -> float:
        return float(self.times_s[-1] + self.widths_s[-1] - self.times_s[0]) if len(self) else 0.0

    def cut(self, start: int, stop: int) -> Self:
        columns = self.times_s, self.widths_s, self.local_s, self.amounts
        times_s, widths_s, local_s, amounts = (column[start:stop] for column in columns)
        return type(self)(times_s, widths_s, local_s, amounts, self.arenas, self.legend)

    def between(self, start_s: float, end_s: float) -> Self:
        start, stop = np.searchsorted(self.times_s, [start_s, end_s])
        return self.cut(int(start), int(max(start, stop)))

    def __len__(self) -> int:
        return len(self.times_s)

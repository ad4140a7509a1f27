"""Gathering rows of any table, a chunk at a time, into compact tracks."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_IDS, MAX_OBJECTS, MAX_TABLE_ROWS
from arenawatch.observations import Legend, Tracks
from arenawatch.sources.tables.clock import Timing, frames_and_times, group_runs
from arenawatch.sources.tables.legends import number_arenas, ranks

log = logging.getLogger(__name__)

# Rows worked on at once: enough to hide Python's overhead, and a few megabytes of scratch arrays.
CHUNK_ROWS = 200_000


@dataclass(frozen=True)
class Rows:
    """A chunk of a table. Row `i` is the object `labels[codes[i]]`. NaN, and a code of -1, mean not given."""

    frames: Floats
    times_s: Floats
    labels: Sequence[str]
    codes: NDArray[np.signedinteger[Any]]
    xy: Floats
    homes: Sequence[str] = ()  # the arena of each of `labels`
    unit: str = ""


def rows_of_paths(frames: Floats, times_s: Floats, labels: Sequence[str], paths: Floats) -> Rows:
    """Flatten `paths` (frames, objects, 2)."""
    count = len(labels)
    codes = np.tile(np.arange(count), len(paths))
    return Rows(frames.repeat(count), times_s.repeat(count), labels, codes, paths.reshape(-1, 2))


def check_row_count(name: str, count: int) -> None:
    if count > MAX_TABLE_ROWS:
        raise InputError(f"{name} is over the limit of {MAX_TABLE_ROWS:,} rows; split it into shorter files.")


def assemble(chunks: Iterable[Rows], name: str, timing: Timing, *, tracks_branch: bool = False) -> Tracks:
    """Rows that come in order are stored once and never moved; others are sorted.

    With `tracks_branch`, a second object under one id is a daughter and gets an id of its own.
    """
    store = _Store(name)
    with np.errstate(all="ignore"):  # a number too large to hold becomes a gap, or is refused later
        for rows in chunks:
            store.add(rows)
        if not len(store.counts):
            raise InputError(f"{name} has no rows with a frame or a time; export the tracks again.")
        if store.unplaced and not len(store.ids):
            raise InputError(f"No position in {name} has an id; link the detections into tracks first.")
        if store.unplaced:
            log.warning(
                "%s: left out %d positions that have no id, or no frame or time.", name, store.unplaced
            )
        order, starts = group_runs(store.frames, store.times_s, name, timing)
        frames, times_s, local_s = frames_and_times(store.frames, store.times_s, order, starts, name, timing)
    if not len(store.ids):
        log.warning("%s: nothing was seen in any frame.", name)
    labels, homes, legend = store.number_objects()
    offsets = store.put_in_order(order, starts)
    tracks = Tracks(frames, times_s, offsets, store.ids, store.xy, local_s, legend=legend)
    tracks = _without_repeats(tracks, name, labels, tracks_branch)
    _check_crowding(name, tracks.counts.max(), MAX_OBJECTS)
    first, stride = min(labels, default=0), _stride(labels)
    if legend.ids and (ranks_used := int(tracks.ids.max(initial=0)) // stride + 1) > 1:
        daughters = (f"{label}.{rank}" for rank in range(1, ranks_used) for label in legend.ids)
        tracks = replace(tracks, legend=replace(legend, ids=(*legend.ids, *daughters)))
    if legend.arenas:
        mothers = first + (tracks.ids - first) % stride if tracks_branch else tracks.ids
        numbers = np.array(list(labels), np.int32)
        order = np.argsort(numbers)
        tracks = replace(tracks, arenas=homes[order].astype(np.int16)[numbers[order].searchsorted(mothers)])
    return tracks


def _stride(labels: dict[int, str]) -> int:
    """How far above its mother's a daughter's id is."""
    return max(labels, default=0) - min(labels, default=0) + 1


def _check_crowding(name: str, count: int, allowed: int) -> None:
    if count > allowed:
        raise InputError(
            f"{name} is over the limit of {MAX_OBJECTS:,} objects in one frame; keep fewer tracks."
        )


class _Store:
    """The positions, and the frame, time and number of positions of each run of rows from one frame."""

    def __init__(self, name: str) -> None:
        self.ids, self.xy = np.empty(0, np.int32), np.empty((0, 2), np.float32)
        self.frames, self.times_s, self.counts = np.empty(0), np.empty(0), np.empty(0, np.int32)
        self.unplaced = 0
        self._name, self._rows, self._merged_runs = name, 0, 0
        self._codes: dict[str | tuple[str, str], int] = {}  # by label, or by arena and label
        self._unit = ""

    def add(self, rows: Rows) -> None:
        self._rows += len(rows.codes)
        check_row_count(self._name, self._rows)
        frames, times_s, xy = rows.frames, rows.times_s, rows.xy.astype(np.float32)
        keys: Sequence[str | tuple[str, str]] = rows.labels
        if rows.homes:
            keys = list(zip(rows.homes, rows.labels, strict=True))
        known = [
            self._codes.setdefault(key, len(self._codes)) if label else -1
            for key, label in zip(keys, rows.labels, strict=True)
        ]
        self._unit = rows.unit
        ids = np.array([*known, -1], np.int32)[rows.codes]
        timed = np.isfinite(frames) | np.isfinite(times_s)
        placed = np.isfinite(xy[:, 0]) & np.isfinite(xy[:, 1])
        seen = placed & timed & (ids >= 0)
        self.unplaced += int(np.count_nonzero(placed) - np.count_nonzero(seen))
        _extend(self.ids, ids[seen])
        _extend(self.xy, xy.compress(seen, axis=0))
        frames, times_s, seen = frames[timed], times_s[timed], seen[timed]
        if len(seen):
            starts = np.flatnonzero(_changes(frames) | _changes(times_s))
            _extend(self.frames, frames[starts])
            _extend(self.times_s, times_s[starts])
            _extend(self.counts, np.add.reduceat(seen, starts, dtype=np.int32))
            # Rows may yet turn out to be repeats, so only a gross excess is refused this early.
            _check_crowding(self._name, self.counts[-len(starts) :].max(), 10 * MAX_OBJECTS)
        if len(self._codes) > MAX_IDS:
            raise InputError(
                f"{self._name} is over the limit of {MAX_IDS:,} ids; split it into shorter files."
            )
        # Waiting for this many runs keeps the work of all merges in proportion to the rows.
        if len(self.counts) > 2 * self._merged_runs + len(self.ids) // 4 + CHUNK_ROWS:
            self._merge_runs()
            self._merged_runs = len(self.counts)

    def _merge_runs(self) -> None:
        """Join the runs of each frame. Sorted by id, each row is a run, which outweighs its position."""
        if ((self.frames[1:] >= self.frames[:-1]) | (self.times_s[1:] >= self.times_s[:-1])).all():
            return
        order = np.lexsort((self.times_s, self.frames))
        changes = _changes(self.frames[order]) | _changes(self.times_s[order])
        if 2 * np.count_nonzero(changes) > len(order):  # too few would join to repay moving the rows
            return
        starts = np.flatnonzero(changes)
        frames, times_s = self.frames[order[starts]], self.times_s[order[starts]]
        counts = np.diff(self.put_in_order(order, starts)).astype(np.int32)
        self.frames, self.times_s, self.counts = frames, times_s, counts

    def number_objects(self) -> tuple[dict[int, str], Ints, Legend]:
        """Keep ids that are distinct whole numbers, and number any others in natural order.

        Return each number's label, each one's arena in the same order, and the legend.
        """
        labels = [key if isinstance(key, str) else key[1] for key in self._codes]
        homes, arenas = number_arenas(
            self._name, ["" if isinstance(key, str) else key[0] for key in self._codes]
        )
        whole = all(label.removeprefix("-").isdecimal() and len(label) < 10 for label in labels)
        kept = whole and len(set(map(int, labels))) == len(labels)
        lookup = np.array(list(map(int, labels)) if kept else ranks(labels, homes), np.int32)
        legend = Legend(() if kept else tuple(labels[i] for i in np.argsort(lookup)), arenas, self._unit)
        for start in range(0, len(self.ids), CHUNK_ROWS):
            self.ids[start : start + CHUNK_ROWS] = lookup[self.ids[start : start + CHUNK_ROWS]]
        return dict(zip(lookup.tolist(), labels, strict=True)), homes, legend

    def put_in_order(self, order: Ints | None, starts: Ints) -> Ints:
        """Arrange the runs in `order`, and return the offsets of the frames that begin at `starts`."""
        self.frames = self.times_s = np.empty(0)
        if order is not None:
            firsts = np.cumsum(self.counts, dtype=np.int32) - self.counts
            ids, xy, done = np.empty_like(self.ids), np.empty_like(self.xy), 0
            step = _runs_in_chunk(self.counts)
            for start in range(0, len(order), step):
                runs = order[start : start + step]
                counts = self.counts[runs]
                shifts = firsts[runs] - (np.cumsum(counts) - counts)
                rows = np.repeat(shifts, counts) + np.arange(counts.sum())
                ids[done : done + len(rows)] = self.ids[rows]
                xy[done : done + len(rows)] = self.xy.take(rows, axis=0)
                done += len(rows)
            self.ids, self.xy, self.counts = ids, xy, self.counts[order]
        return np.concatenate([[0], np.cumsum(np.add.reduceat(self.counts, starts, dtype=np.int32))])


def _changes(values: Floats) -> Bools:
    """Mark the first value, and each that differs from the one before. NaN equals NaN."""
    given = ~np.isnan(values)
    return np.append(True, (values[1:] != values[:-1]) & (given[1:] | given[:-1]))


def _runs_in_chunk(counts: NDArray[np.signedinteger[Any]]) -> int:
    return max(1, CHUNK_ROWS // max(1, int(counts.max())))


def _extend(array: NDArray[Any], more: NDArray[Any]) -> None:
    """Grow in place: the allocator remaps a large array, where concatenating would hold it twice."""
    start = len(array)
    array.resize((start + len(more), *array.shape[1:]), refcheck=False)
    array[start:] = more


def _repeats(keys: Ints, xy: NDArray[np.float32]) -> Ints:
    """Return the rows that have the key and the position of an earlier row."""
    order = np.lexsort((*xy.T, keys))
    later, earlier = order[1:], order[:-1]
    repeats: Ints = later[(keys[later] == keys[earlier]) & (xy[later] == xy[earlier]).all(axis=1)]
    return repeats


def _without_repeats(tracks: Tracks, name: str, labels: dict[int, str], tracks_branch: bool) -> Tracks:
    """Order each frame's rows by id, drop rows that are given twice, and refuse an object in two places."""
    keep: Bools | None = None
    stride = _stride(labels)
    step = _runs_in_chunk(tracks.counts)
    for start in range(0, len(tracks), step):
        part = tracks.cut(start, start + step)
        places = np.repeat(np.arange(len(part)), part.counts)
        keys = (places << 32) + part.ids
        if (keys[1:] > keys[:-1]).all():
            continue
        order = np.argsort(keys, kind="stable")
        keys, part.ids[:], part.xy[:] = keys[order], part.ids[order], part.xy[order]
        if (keys[1:] > keys[:-1]).all():
            continue
        repeats = _repeats(keys, part.xy)
        if len(repeats):
            keep = np.ones(len(tracks.ids), bool) if keep is None else keep
            keep[tracks.offsets[start] + repeats] = False
        rows, keys = np.delete(np.arange(len(keys)), repeats), np.delete(keys, repeats)
        rank = np.arange(len(keys)) - np.searchsorted(keys, keys)  # among the places of one id in one frame
        if rank.any() and not tracks_branch:
            row = rows[rank > 0][0]
            raise InputError(
                f"{name} puts id {labels[part.ids[row]][:40]!r} in two places in frame "
                f"{part.frames[places[row]]}; give each object its own id, in a column named id, and keep "
                "one recording to a file."
            )
        part.ids[rows] += stride * rank
    if keep is None:
        return tracks
    offsets = tracks.offsets - np.searchsorted(np.flatnonzero(~keep), tracks.offsets)
    return replace(tracks, offsets=offsets, ids=tracks.ids[keep], xy=tracks.xy[keep])

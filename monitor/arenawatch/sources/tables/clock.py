"""Which rows of a table make a frame, and when it was."""

from dataclasses import dataclass, field

import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.core.durations import DAY_S
from arenawatch.core.errors import InputError
from arenawatch.sources.footage import no_clock
from arenawatch.sources.tables.summer_time import HOUR_S, repeated_hours, unfolded

# A time column with no unit and longer steps than this more likely counts milliseconds.
LONGEST_UNITLESS_STEP_S = 5.0
# Beyond these, a number is a misread and floats no longer tell frames apart.
LARGEST_FRAME, LARGEST_TIME_S = 1e15, 1e11
NEAR_MIDNIGHT_S = 3600  # the longest gap across midnight after which a recording goes on
LATE_START_S = 60  # in a table sorted by id, the first object may appear this late


@dataclass
class Timing:
    """What is known about a table's clock. Readers may fill it in as they learn more."""

    fps: float | None = None  # the user's, which wins over all else
    unitless: bool = False  # the time column does not say that it is in seconds
    first_clock_s: float | None = None  # the first row's time, if times are written h:mm:ss with no date
    # If the times are dates: from each of these on, how far the clock on the wall is ahead of them.
    offsets_s: dict[float, float] = field(default_factory=dict)

    @property
    def dated(self) -> bool:
        return bool(self.offsets_s)

    def note_dates(self, times_s: Floats, wall_s: Floats) -> None:
        known = np.isfinite(times_s)
        times_s, firsts = np.unique(times_s[known], return_index=True)
        offsets_s = (wall_s[known][firsts] - times_s).round()
        changes = np.diff(offsets_s, prepend=np.inf) != 0
        self.offsets_s.update(zip(times_s[changes], offsets_s[changes], strict=True))

    def local_s(self, times_s: Floats) -> Floats:
        since_s, offsets_s = np.array(sorted(self.offsets_s.items())).T
        local_s: Floats = times_s + offsets_s[(np.searchsorted(since_s, times_s, "right") - 1).clip(0)]
        return local_s


def group_runs(frames: Floats, times_s: Floats, name: str, timing: Timing) -> tuple[Ints | None, Ints]:
    """Return the order of the runs of rows (None if they are in order) and where in it each frame starts.

    Runs are grouped by frame number while the times agree with that, and otherwise by time, which wins.
    """
    numbered, timed = np.isfinite(frames), np.isfinite(times_s)
    if timing.first_clock_s is not None:
        carry_past_midnight(times_s, frames, timing.first_clock_s, name)
    if timing.dated and timed.all() and not any(timing.offsets_s.values()):
        _undo_summer_time(times_s, timing)
    if numbered.any() and timed.any() and not (numbered.all() and timed.all()):
        _fill_in(frames, times_s, name)
    if numbered.any():
        order, starts = _group(frames)
        if not timed.any():
            return order, starts
        ordered = times_s if order is None else times_s[order]
        rising = np.minimum.reduceat(ordered, starts)[1:] > np.maximum.reduceat(ordered, starts)[:-1]
        if rising.all():
            return order, starts
        by_frame = order, starts
    order, starts = _group(times_s)
    if numbered.any():
        ordered = frames if order is None else frames[order]
        shared = np.minimum.reduceat(ordered, starts) != np.maximum.reduceat(ordered, starts)
        if shared.any() and timing.fps:
            return by_frame
        if shared.any():
            raise InputError(
                f"In {name} several frames have the time {_firsts(times_s, order, starts)[shared][0]:g}, "
                "as if the times had been rounded; export them in full, or give --fps."
            )
    return order, starts


def frames_and_times(
    frames: Floats, times_s: Floats, order: Ints | None, starts: Ints, name: str, timing: Timing
) -> tuple[Ints, Floats, Floats | None]:
    """Return each frame's number and time, working out whichever the table lacks, and any local times."""
    frames = _firsts(frames, order, starts)
    times_s = np.minimum.reduceat(times_s if order is None else times_s[order], starts)
    numbered, timed = np.isfinite(frames[0]), np.isfinite(times_s[0])
    local_s = timing.local_s(times_s) if timing.dated and timed else None
    if numbered and (odd := (frames != frames.round()) | (abs(frames) > LARGEST_FRAME)).any():
        raise InputError(f"{name} has the frame number {frames[odd][0]:g}; frames must be whole numbers.")
    if not numbered or (timing.fps and (np.diff(frames) <= 0).any()):
        frames = _count_frames(times_s)
    if timing.fps:
        times_s = frames / timing.fps
        local_s = None if local_s is None else local_s[0] + (times_s - times_s[0])
    elif not timed:
        raise no_clock(name)
    elif timing.dated:
        times_s = (times_s - times_s[0]).round(6)
    elif timing.unitless and len(steps := np.diff(times_s)):
        whole = (steps == steps.round()).all()
        if whole or np.median(steps) > LONGEST_UNITLESS_STEP_S:
            raise InputError(
                f"The times in {name} go up by {np.median(steps):g}, which may not be seconds; "
                "give --fps, or name the column time_s or time_ms."
            )
    sane = (abs(times_s) < LARGEST_TIME_S).all() and (abs(frames) <= LARGEST_FRAME).all()
    if not sane or (np.diff(times_s) <= 0).any():
        raise InputError(f"The times in {name} are too large to be seconds; check their unit, or give --fps.")
    return frames.astype(np.int64), times_s, local_s


def carry_past_midnight(times_s: Floats, frames: Floats, first_s: float, name: str) -> None:
    if _passes_midnight(times_s[np.isfinite(times_s)], first_s):
        _count_days(frames, times_s, name)


def _undo_summer_time(times_s: Floats, timing: Timing) -> None:
    """Keep the times of rows that are in order rising through an hour that the clock showed twice."""
    again = times_s < np.maximum.accumulate(times_s)
    if len(starts_s := repeated_hours(times_s, again)):
        for start_s in starts_s:  # the second pass ends by catching up with the first
            hour = (times_s >= start_s) & (times_s < start_s + HOUR_S)
            again[hour] = np.maximum.accumulate(again[hour])
        times_s[:] = unfolded(times_s, again, starts_s)
        timing.offsets_s = {-np.inf: 0.0} | {
            start_s + HOUR_S * count: -HOUR_S * count for count, start_s in enumerate(starts_s, 1)
        }


def _passes_midnight(times_s: Floats, first_s: float) -> bool:
    """Whether times of day lie on both sides of midnight. Elapsed times would begin with their lowest."""
    low, high = times_s.min(), times_s.max()
    return bool(high < DAY_S < high - low + NEAR_MIDNIGHT_S and first_s > low + LATE_START_S)


def _count_days(frames: Floats, times_s: Floats, name: str) -> None:
    """Add a day at each midnight, going by the frame numbers or else by the order of the rows."""
    order = np.flatnonzero(np.isfinite(times_s))
    order = order[np.argsort(frames[order], kind="stable")]
    counted = np.unwrap(times_s[order], period=DAY_S)
    if counted[-1] < DAY_S or (np.diff(counted) < 0).any():
        raise InputError(
            f"The times in {name} pass midnight and its rows are not in order of time; add the date, or a "
            "column of frame numbers."
        )
    times_s[order] = counted


def _group(keys: Floats) -> tuple[Ints | None, Ints]:
    order = None if (keys[1:] >= keys[:-1]).all() else np.argsort(keys, kind="stable")
    ordered = keys if order is None else keys[order]
    return order, np.flatnonzero(np.r_[True, ordered[1:] != ordered[:-1]])


def _firsts(values: Floats, order: Ints | None, starts: Ints) -> Floats:
    return values[starts if order is None else order[starts]]


def _fill_in(frames: Floats, times_s: Floats, name: str) -> None:
    """Give the rows that lack a frame or a time the one that the other implies."""
    both = np.isfinite(frames) & np.isfinite(times_s)
    known_frames, first = np.unique(frames[both], return_index=True)
    known_s = times_s[both][first]
    if len(first) < 2 or (np.diff(known_s) <= 0).any():
        raise InputError(f"Some rows of {name} lack a frame or a time; fill them in, or delete that column.")
    lacking = ~np.isfinite(times_s)
    times_s[lacking] = _along(frames[lacking], known_frames, known_s)
    lacking = ~np.isfinite(frames)
    frames[lacking] = _along(times_s[lacking], known_s, known_frames).round()


def _along(at: Floats, x: Floats, y: Floats) -> Floats:
    """Interpolate, and carry on at the mean slope beyond the ends."""
    beyond: Floats = (at - at.clip(x[0], x[-1])) * (y[-1] - y[0]) / (x[-1] - x[0])
    return np.interp(at, x, y) + beyond


def _count_frames(times_s: Floats) -> Floats:
    """Number frames from their times, leaving room for those that are missing."""
    steps = np.diff(times_s)
    if not len(steps):
        return np.zeros(1)
    # Rounded times make the median a little wrong, and the mean of the steps near it right.
    usual = steps[steps < 1.5 * np.median(steps)].mean() if np.isfinite(steps).all() else np.nan
    return np.concatenate([[0], np.cumsum(np.maximum(1, (steps / usual).round()))])

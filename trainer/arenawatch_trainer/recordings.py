"""The tracks of a recording, as the monitor's own code sees them."""

import math
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from tqdm import tqdm

from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.names import printable
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.scanning import sights_of
from arenawatch.sources.footage import Footage
from arenawatch.sources.opening import is_live, open_source
from arenawatch.tracking.learning import learn_looks
from arenawatch.tracking.look import Look
from arenawatch.tracking.vision import Sight

LATE_FRAMES = 1.5  # a moment may lie this far past the last frame, so that a recording's length names its end


def tracked(
    footage: Footage, looks: Sequence[Look], label: str = "Tracking", *, whole: bool = False
) -> Iterator[tuple[Frame, Sight]]:
    """Give what `sights_of` does, and show progress."""
    with closing(sights_of(footage, looks, whole)) as seen:
        yield from tqdm(seen, label, footage.frame_count, leave=False, unit="frame", disable=None)


@contextmanager
def recording(
    source: str,
    fps: float | None = None,
    looks: Sequence[Look] | None = None,
    start_s: float | None = None,
    end_s: float | None = None,
) -> Iterator[Tracks]:
    """Yield a span's tracks. A video is tracked with a model's `looks`, or with its own if they are None.

    Of a damaged video the readable part is yielded, and EndedEarlyError follows the block.
    """
    if is_live(source):
        raise InputError("This needs a recording; save one from the camera with `arenawatch record`.")
    start_s, end_s = -math.inf if start_s is None else start_s, math.inf if end_s is None else end_s
    opened, ended = open_source(source, fps=fps), None
    if isinstance(opened, Tracks):
        tracks = opened
    else:
        looks, seen = learn_looks([opened]) if looks is None else looks, list[Positions]()
        try:
            for frame, sight in tracked(opened, looks):
                if frame.time_s >= end_s:
                    break
                seen.append(sight.positions)
        except EndedEarlyError as error:
            ended = error
        tracks = Tracks.from_positions(seen)
    tracks = tracks.between(start_s, end_s)
    if len(tracks) < 2 or not len(tracks.ids):
        raise ended or InputError(
            f"{printable(source)} shows no objects at the chosen times; check the times."
        )
    yield tracks
    if ended:
        raise ended


def check_moment(source: str, tracks: Tracks, time_s: float) -> None:
    step_s = tracks.duration_s / (len(tracks) - 1)
    if not tracks.times_s[0] <= time_s <= tracks.times_s[-1] + LATE_FRAMES * step_s:
        raise InputError(f"{printable(source)} has no frame at {time_s:g} s; choose a moment inside it.")

"""From a simulation's fixed ticks to frames, so that one seed gives the same motion at any frame rate."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from arenawatch.core.arrays import Floats

Chunk = tuple[Floats, Floats]  # times in seconds (frames,), and paths in pixels (frames, objects, 2)


def sample_frames(blocks: Iterable[Floats], tick_s: float, duration_s: float, fps: float) -> Iterator[Chunk]:
    """Read `blocks` of consecutive ticks (ticks, objects, 2) at the frame times.

    A quadratic B-spline joins the ticks: its velocity has no steps, and it never overshoots a wall.
    """
    total, done, first_tick = max(1, round(duration_s * fps)), 0, 0
    ticks: Floats | None = None
    for block in blocks:
        if ticks is not None:
            first_tick += len(ticks) - 2
        ticks = block if ticks is None else np.concatenate([ticks[-2:], block])
        stop = min(total, math.ceil((first_tick + len(ticks) - 2) * tick_s * fps - 1e-6))
        if stop > done:
            times_s = np.arange(done, stop) / fps
            place = times_s / tick_s - first_tick
            before = np.clip(place.astype(int), 0, len(ticks) - 3)
            u = (place - before)[:, None, None]
            paths = ticks[before] * ((1 - u) ** 2 / 2) + ticks[before + 1] * (0.5 + u - u * u)
            paths += ticks[before + 2] * (u * u / 2)
            yield times_s, paths
            done = stop
        if done == total:
            return


def joined(chunks: Iterable[Chunk]) -> Chunk:
    times_s, paths = zip(*chunks, strict=True)
    return np.concatenate(times_s), np.concatenate(paths)

"""Frames that only repeat the last, as when a camera stalls or its video was padded to a constant rate.

Encoding makes such a repeat inexact, so it is told by the objects: a group never stops within one frame.
"""

import numpy as np

from arenawatch.core.arrays import Bools, Floats
from arenawatch.vision.tracking.tracks import CANDIDATE

LEFT = 0.25  # of a mover's step: what encoding can add to a repeat
JITTER_CELLS, MOVING_CELLS = 0.1, 0.18  # steps: the most of a still body, and the least of a mover
LEAST_MOVERS = 3  # fewer may well stop together
# Once a stall has proved to be one, the next may last this many times as long, up to this time.
LONGER, LONGEST_S = 2.0, 10.0
# A stall of this many frames ends in a jump of at least this share of the way that was missed. Without
# one the group did stop, and is believed when it does so again within this time.
TELLING_FRAMES, CAUGHT_UP, DOUBT_S = 4.5, 0.3, 60.0


class Stalls:
    def __init__(self, longest_s: float) -> None:
        """After `longest_s`, the objects may really have stopped."""
        self._longest_s = longest_s
        self.stalled = False
        self._moved_s = self._stopped_s = -np.inf

    def update(self, tracks: np.ndarray, steps: Floats, step_s: float, time_s: float) -> None:
        """Judge a frame by each track's step, and note their paces unless it is stalled."""
        elapsed_s, paces = max(time_s - self._moved_s, step_s), tracks["pace"]
        was_stalled, moved, pace = self.stalled, steps.sum(), paces.sum()
        slowed = (
            moved < pace * step_s / 2 and elapsed_s <= self._longest_s and time_s > self._stopped_s + DOUBT_S
        )
        self.stalled = bool(slowed and _have_stopped(steps, paces * step_s, tracks["id"] != CANDIDATE))
        if not self.stalled:
            if was_stalled and elapsed_s > TELLING_FRAMES * step_s and moved < CAUGHT_UP * pace * elapsed_s:
                self._stopped_s = time_s
            elif was_stalled and elapsed_s > TELLING_FRAMES * step_s:
                self._longest_s = max(self._longest_s, min(LONGER * elapsed_s, LONGEST_S))
            paces[:] = steps / elapsed_s if elapsed_s > self._longest_s else (paces + steps / elapsed_s) / 2
            self._moved_s = time_s


def _have_stopped(steps: Floats, expected: Floats, named: Bools) -> bool:
    """A quarter as many as were moving may still shift: bodies that touch are fitted anew."""
    movers = np.sort(expected[named & (expected > MOVING_CELLS)])
    if len(movers) < LEAST_MOVERS:
        return False
    most = max(LEFT * movers[(len(movers) - 1) // 2], JITTER_CELLS)
    return bool(np.count_nonzero(steps[named] > most) <= len(movers) // 4)

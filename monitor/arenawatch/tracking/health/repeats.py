"""Telling a frozen camera from a still scene, where the picture repeats exactly."""

import numpy as np

from arenawatch.arrays import Picture

FROZEN_S, FROZEN_FRAMES = 0.5, 3  # cameras and converters repeat a frame now and then, but not for so long
BLOCK = 8  # cells; sensor noise changes something in every block of this size


def all_changed(first: Picture, second: Picture) -> bool:
    """Whether noise has changed every part of the picture. Video codecs copy the parts that are still."""
    rows, columns = (size // BLOCK for size in first.shape)
    changed = (first != second)[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns * BLOCK)
    blocks = changed.any(axis=1).reshape(rows, columns, BLOCK).any(axis=2)
    return bool(blocks.size and blocks.mean() > 0.98)


class Repeats:
    def __init__(self) -> None:
        self._last = self._before = np.zeros((0, 0), np.uint8)  # the last two pictures that differed
        self._changed_s = 0.0
        self._count = 0

    def push(self, picture: Picture, time_s: float, never_repeats: bool) -> tuple[bool, bool]:
        """Return whether the picture repeats the last, and whether that can only be a frozen camera.

        It can if the reference `never_repeats`, and this source was as noisy up to the moment it stopped.
        """
        last, middle = self._last, len(picture) // 2
        row = np.s_[middle : middle + 1]  # one row settles most frames at little cost
        if picture[row].tobytes() != last[row].tobytes() or not np.array_equal(picture, last):
            self._before, self._last, self._changed_s, self._count = last, picture, time_s, 0
            return False, False
        self._count += 1
        if not never_repeats or self._count < FROZEN_FRAMES or time_s - self._changed_s < FROZEN_S:
            return True, False
        return True, self._before.shape != last.shape or all_changed(self._before, last)

"""A simulated grid of arenas: a plate of round wells, a tray of tubes or a rack of tanks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_ARENAS
from arenawatch.vision.arenas.grid import arena_name
from arenawatch.vision.arenas.shapes import circle
from arenawatch_trainer.simulation import swarm

Shape = Literal["well", "tube", "tank"]
FILL = 0.86  # of the picture's sides that the grid may take
INNER = {"well": 0.84, "tube": 0.65, "tank": 0.92}  # of the shorter pitch; the rest is wall
BODIES_ACROSS = {"well": 6.0, "tube": 1.6, "tank": 12.0}  # of an arena's shorter side
TUBE_ASPECT = 4  # a tube's pitch is at least this many times as long as it is wide
BETWEEN, RIM = 0.8, 0.6  # shares of the light between the arenas, and at their walls
FINE = 4  # bits of sub-pixel precision in OpenCV's drawing


@dataclass(frozen=True)
class Plate:
    rows: int
    columns: int
    shape: Shape = "well"
    empty: tuple[str, ...] = ()
    turn_deg: float = 0.0

    def __post_init__(self) -> None:
        if not 0 < self.rows * self.columns <= MAX_ARENAS:
            raise InputError(f"{self.rows}x{self.columns} is not 1 to {MAX_ARENAS} arenas; give fewer.")
        if len(set(self.indices(self.empty))) == len(self.names):
            raise InputError("Every arena is empty; leave animals in at least one.")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(arena_name(row, column) for row, column in np.ndindex(self.rows, self.columns))

    @property
    def stocked(self) -> list[int]:
        return [index for index, name in enumerate(self.names) if name not in self.empty]

    def indices(self, names: tuple[str, ...]) -> list[int]:
        known = self.names
        if unknown := [name for name in names if name not in known]:
            raise InputError(f"There is no arena {unknown[0]!r}; choose from A1 to {known[-1]}.")
        return [known.index(name) for name in names]

    def fitting_body_px(self, size: tuple[int, int], objects: int) -> float:
        """Return a body's length that leaves so many objects in each arena room to move."""
        across = max(BODIES_ACROSS[self.shape], 0 if self.shape == "tube" else 3 * objects**0.5)
        return float(self._inner(size).min() / across)

    def walk(
        self, objects: int, size: tuple[int, int], body_px: float, rng: np.random.Generator
    ) -> Iterator[Floats]:
        """Yield blocks (ticks, objects, 2) of pixels from each animal's arena's centre, arena after arena."""
        room = self._inner(size) / body_px
        if room.min() < 2 * swarm.WALL_GAP:
            raise InputError("The bodies do not fit in the arenas; use smaller ones or a larger size.")
        # Animals walk in a box that is wide enough to steer in, which is then squeezed into the arena.
        box = np.maximum(room, 2 * swarm.WALL_REACH)
        for block in swarm.walk(objects, box, rng, len(self.stocked)):
            unit = (block - box / 2) / (box / 2 - swarm.WALL_GAP)
            if self.shape == "well":
                unit *= np.sqrt(1 - unit[..., ::-1] ** 2 / 2)
            yield unit * (room / 2 - swarm.WALL_GAP) * body_px

    def placed(self, points: Floats, arenas: np.ndarray, size: tuple[int, int]) -> Floats:
        """Take points (…, n, 2) from the centres of their `arenas` (n,) to the picture."""
        cells = (
            np.column_stack(np.divmod(arenas, self.columns)[::-1])
            - np.array([self.columns - 1, self.rows - 1]) / 2
        )
        cos, sin = np.cos(np.radians(self.turn_deg)), np.sin(np.radians(self.turn_deg))
        return np.asarray(
            (points + cells * self._pitch(size)) @ [[cos, sin], [-sin, cos]] + np.divide(size, 2)
        )

    def outlines(self, size: tuple[int, int]) -> Floats:
        """(arenas, corners, 2)"""
        unit = circle() if self.shape == "well" else np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        return self.placed(unit[:, None] * self._inner(size) / 2, np.arange(len(self.names)), size).swapaxes(
            0, 1
        )

    def shading(self, size: tuple[int, int]) -> Floats:
        """Return the share of the light that each pixel keeps."""
        shade = np.full(size[::-1], round(255 * BETWEEN), np.uint8)
        polygons = list(np.rint(self.outlines(size) * 2**FINE).astype(np.int32, order="C"))
        cv2.polylines(shade, polygons, True, round(255 * RIM), 3, cv2.LINE_AA, FINE)
        cv2.fillPoly(shade, polygons, 255, cv2.LINE_8, FINE)
        return shade / 255

    def _pitch(self, size: tuple[int, int]) -> Floats:
        turn = np.radians(abs(self.turn_deg))
        pitch = (
            FILL
            * np.divide(size, (self.columns, self.rows))
            / (np.cos(turn) + np.sin(turn) * max(size) / min(size))
        )
        if self.shape == "tube":
            pitch[pitch.argmin()] = min(pitch.min(), pitch.max() / TUBE_ASPECT)
        return np.full(2, pitch.min()) if self.shape == "well" else np.asarray(pitch)

    def _inner(self, size: tuple[int, int]) -> Floats:
        pitch = self._pitch(size)
        return np.asarray(pitch - (1 - INNER[self.shape]) * pitch.min())

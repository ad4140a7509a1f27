"""Where tracks are drawn on a plain picture, since they have none of their own."""

import math
from dataclasses import dataclass

import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.observations import Tracks
from arenawatch.vision.scene.layout import Layout

CANVAS_PX, CANVAS_FILL = np.array([720, 480]), 0.9
SAMPLE_ROWS = 100_000  # positions that are enough to find the arenas' extents
SHARED = 0.3  # if this share of the arenas have their centres inside another, each has its own coordinates
BORDER = 0.06  # of an arena's size, drawn around its animals' extent


@dataclass(frozen=True)
class Placement:
    """All arenas have one scale, and each has its own offset."""

    zoom: float
    offsets: Floats  # (arenas, 2)
    layout: Layout  # on the canvas
    ids: tuple[str, ...]  # the table's own names for them, if it has any

    def place(self, xy: Floats, arenas: np.ndarray | None) -> Floats:
        return np.clip(
            xy * self.zoom + self.offsets.take(0 if arenas is None else arenas, 0, mode="clip"), -1e4, 1e4
        )


def placement_of(tracks: Tracks) -> Placement:
    rows, names = slice(None, None, len(tracks.xy) // SAMPLE_ROWS | 1), tracks.legend.arenas
    points = tracks.xy[rows].astype(np.float64) if len(tracks.xy) else np.zeros((1, 2))
    whole = np.quantile(points, [0.001, 0.999], axis=0)
    if tracks.arenas is None or not names or not len(tracks.xy):
        zoom, offset = _fitted(*whole)
        return Placement(zoom, offset[None], Layout(), tracks.legend.ids)
    owners = tracks.arenas[rows]
    parts = [points[owners == index] for index in range(len(names))]
    bounds = np.array(
        [np.quantile(part, [0.001, 0.999], axis=0) if len(part) else whole[[0, 0]] for part in parts]
    )
    moves = np.zeros((len(names), 2))
    if _overlap(bounds):
        bounds[:] = whole
        moves = _side_by_side(len(names), (whole[1] - whole[0]) * (1 + 4 * BORDER) + 1e-9)
    border = BORDER * (bounds[:, 1] - bounds[:, 0]).max(axis=0).min()
    bounds += moves[:, None] + np.array([[-border], [border]])
    zoom, offset = _fitted(bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0))
    outlines = tuple(((a, b), (c, b), (c, d), (a, d)) for (a, b), (c, d) in (bounds * zoom + offset).tolist())
    return Placement(zoom, moves * zoom + offset, Layout.of(names, outlines), tracks.legend.ids)


def _fitted(low: Floats, high: Floats) -> tuple[float, Floats]:
    zoom = CANVAS_FILL / (float(((high - low) / CANVAS_PX).max()) or 1.0)
    return zoom, CANVAS_PX / 2 - (low + high) / 2 * zoom


def _overlap(bounds: Floats) -> bool:
    centres = bounds.mean(axis=1)[:, None]
    inside = ((bounds[:, 0] <= centres) & (centres <= bounds[:, 1])).all(axis=2)
    return bool(np.mean(inside.sum(axis=1) > 1) > SHARED)


def _side_by_side(count: int, size: Floats) -> Floats:
    """Return each arena's corner, row by row, in the grid that can be drawn largest."""
    columns = min(range(1, count + 1), key=lambda n: (size * (n, math.ceil(count / n)) / CANVAS_PX).max())
    return np.asarray(np.column_stack(np.divmod(np.arange(count), columns)[::-1]) * size)

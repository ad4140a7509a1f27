"""How far a grid reaches, and exactly where each of its cells is. Cells are indexed by (column, row)."""

from collections.abc import Callable

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.vision.arenas.cell import Cell, tiles
from arenawatch.vision.arenas.evidence import Evidence
from arenawatch.vision.arenas.spacing import Spacing

BUSY = 0.12  # of the sightings of a typical cell with animals: fewer are strays
ALIKE = 0.35  # the correlation of a line of cells with the others, above which the walls can be relied on
SAME, EXPECTED = 0.62, 0.4  # of that: a further line belongs to the grid, or does if the user counts it in
SEARCH = 0.1  # of an arena's size: how far the lens or a slant may have moved it off the lattice
RIM = 0.08  # of an arena's size: this much around it is compared too, for the wall's outer side


class Lattice:
    def __init__(self, evidence: Evidence, spacings: list[Spacing]) -> None:
        self._edges, self._spacings = evidence.edges, spacings
        cells = np.column_stack([each.cells(evidence.places[:, axis]) for axis, each in enumerate(spacings)])
        cells, counts = np.unique(cells, axis=0, return_counts=True)
        typical = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
        self.busy: Ints = cells[counts > BUSY * typical]  # the cells in which animals move
        self.alike = False  # whether the cells look alike; known after `extent`
        self._bend = np.zeros((_terms(cells).shape[1], 2))
        self._low, self._high = self.busy.min(axis=0), self.busy.max(axis=0)

    def centres(self, cells: Ints) -> Floats:
        origin, pitch = np.array([(each.origin, each.pitch) for each in self._spacings]).T
        return np.asarray(origin + cells * pitch + self._terms(cells) @ self._bend)

    def extent(self, cell: Cell, shows: Callable[[Floats], bool], size: tuple[int, int] | None) -> Ints:
        """Return the indices (rows, columns, 2) of all cells that belong to the grid."""
        self._middle, sides = (cell.low + cell.high) / 2, cell.high - cell.low
        self._half, self._search = sides / 2 + RIM * sides.min() + 2, int(SEARCH * sides.min()) + 2
        for _ in range(2):
            self._fit(self.busy)
        low, high = self.busy.min(axis=0), self.busy.max(axis=0)
        bounds = np.array([low, high])
        axes = [axis for axis in (0, 1) if self._spacings[axis].repeats]
        usual = {
            axis: np.median(
                [self._likeness(_line(bounds, axis, at), axis) for at in np.unique(self.busy[:, axis])[:8]]
            )
            for axis in axes
        }
        self.alike = bool(min(usual.values(), default=0) > ALIKE) and all(cell.walled[axis] for axis in axes)
        for axis in axes * self.alike:
            # What moves beside the grid, such as a clock or a reflection, is not in a cell like the others.
            for side, step in enumerate((1, -1)):
                while bounds[0, axis] < bounds[1, axis] and (
                    self._likeness(_line(bounds, axis, bounds[side, axis]), axis) < EXPECTED * usual[axis]
                ):
                    bounds[side, axis] += step
        for axis in axes:
            wanted = size[1 - axis] if size else 0
            while self.alike or np.ptp(bounds[:, axis]) + 1 < wanted:
                lines = [_line(bounds, axis, bounds[side, axis] + 2 * side - 1) for side in (0, 1)]
                visible = [shows(self.centres(line) + self._middle) for line in lines]
                likeness = [self._likeness(lines[side], axis) if visible[side] else -1 for side in (0, 1)]
                side, short = int(np.argmax(likeness)), np.ptp(bounds[:, axis]) + 1 < wanted
                if size and not short:
                    break
                # Without walls to go by, a missing line is certain only if the picture has room on one side alone.
                if not (
                    likeness[side] > (EXPECTED if short else SAME) * usual[axis]
                    if self.alike
                    else sum(visible) == 1
                ):
                    break
                bounds[side, axis] += 2 * side - 1
                if self.alike:
                    self._fit(_block(bounds).reshape(-1, 2))
        if not self.alike:
            self._bend[:] = 0
        return _block(bounds)

    def _terms(self, cells: Ints) -> Floats:
        """The terms of the bend, up to the third power. It does not grow past the cells that it was fitted to."""
        span = np.maximum(self._high - self._low, 1)
        return _terms((2 * cells.clip(self._low, self._high) - self._low - self._high) / span)

    def _fit(self, cells: Ints) -> None:
        """Take the mean picture of these cells, and bend the lattice smoothly to where each matches it best."""
        centres, reach = self.centres(cells) + self._middle, self._search
        wide = tiles(self._edges, centres, self._half + reach)
        self._own = dict(zip(map(tuple, cells.tolist()), wide[:, reach:-reach, reach:-reach], strict=True))
        self._sum = wide[:, reach:-reach, reach:-reach].sum(axis=0)
        found = []
        for tile, own in zip(wide, self._own.values(), strict=True):
            _, match, _, (x, y) = cv2.minMaxLoc(
                cv2.matchTemplate(tile, self._sum - own / 2, cv2.TM_CCOEFF_NORMED)
            )
            found.append((x - reach, y - reach, max(match, 0.01)))
        shifts, weights = np.split(np.array(found), [2], axis=1)
        shifts += self._terms(cells) @ self._bend
        self._low, self._high = cells.min(axis=0), cells.max(axis=0)
        terms, trust = self._terms(cells), weights / weights.max()
        for _ in range(3):  # a cell that disagrees with the rest counts less each time
            # The ridge keeps a few cells from bending the lattice far.
            self._bend = np.linalg.solve(
                terms.T @ (terms * trust) + 0.05 * np.eye(terms.shape[1]), terms.T @ (shifts * trust)
            )
            trust = (
                weights
                / weights.max()
                / (1 + np.square(shifts - terms @ self._bend).sum(axis=1, keepdims=True) / 4)
            )

    def _likeness(self, line: Ints, axis: int) -> float:
        """The correlation of a line of cells with the others, in the worse of its two halves.

        One half of a line beyond the grid may hold the wall of the last one, or the plate's edge.
        """
        own = [self._own[cell] for cell in map(tuple, line.tolist()) if cell in self._own]
        others = self._sum - np.sum(own, axis=0, dtype=np.float32)
        reach = self._search // 2
        mean = tiles(self._edges, self.centres(line) + self._middle, self._half + reach).mean(axis=0)
        mean, others = (mean, others) if axis else (mean.swapaxes(0, 1), others.swapaxes(0, 1))
        cut = len(others) // 2
        halves = [
            cv2.matchTemplate(mean[half].copy(), others[half].copy(), cv2.TM_CCOEFF_NORMED)
            for half in (slice(cut, None), slice(-cut))
        ]
        return float(np.min(halves, axis=0).max())


def _terms(places: np.ndarray) -> Floats:
    x, y = places.T
    return np.column_stack([x**i * y**j for i in range(4) for j in range(4 - i)]).astype(np.float64)


def _block(bounds: Ints) -> Ints:
    columns, rows = (np.arange(low, high + 1) for low, high in bounds.T)
    return np.dstack(np.meshgrid(columns, rows))


def _line(bounds: Ints, axis: int, at: int) -> Ints:
    bounds = bounds.copy()
    bounds[:, axis] = at
    return _block(bounds).reshape(-1, 2)

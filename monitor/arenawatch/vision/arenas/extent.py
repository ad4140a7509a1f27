"""How far a grid reaches, and exactly where each of its cells is. Cells are indexed by (column, row)."""

from collections.abc import Callable

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints
from arenawatch.vision.arenas.cell import find_cell, tiles
from arenawatch.vision.arenas.evidence import Evidence
from arenawatch.vision.arenas.spacing import Spacing

BUSY = 0.12  # of the sightings of a typical cell with animals: fewer are strays
ALIKE = 0.35  # the correlation of a line of cells with the others, above which the walls can be relied on
SAME, EXPECTED = 0.62, 0.4  # of that: a further line belongs to the grid, or does if the user counts it in
SEARCH = 0.1  # of an arena's size: how far the lens or a slant may have moved it off the lattice
RIM = 0.08  # of an arena's size: this much around it is compared too, for the wall's outer side
UNLIKE = 0.3  # of that: a line with sightings is still no part of the grid
SAMPLE_LINES = 8

Shows = Callable[[Floats], bool]  # whether these places are in the picture


class Lattice:
    def __init__(self, evidence: Evidence, spacings: list[Spacing]) -> None:
        self._edges, self._spacings = evidence.edges, spacings
        cells = np.column_stack([each.cells(evidence.places[:, axis]) for axis, each in enumerate(spacings)])
        cells, counts = np.unique(cells, axis=0, return_counts=True)
        typical = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
        self.busy: Ints = cells[counts > BUSY * typical]  # the cells in which animals move
        self._bend = np.zeros((_terms(cells).shape[1], 2))
        self._low, self._high = self.busy.min(axis=0), self.busy.max(axis=0)
        self._bounds = np.array([self._low, self._high])
        self._axes = [axis for axis in (0, 1) if spacings[axis].repeats]
        cell = find_cell(evidence, self.centres(self.busy), spacings)
        self._middle, sides = (cell.low + cell.high) / 2, cell.high - cell.low
        self._half, self._search = sides / 2 + RIM * sides.min() + 2, int(SEARCH * sides.min()) + 2
        for _ in range(2):
            self._fit(self.busy)
        self._usual = self._usual_likeness()
        self.alike = self._usual > ALIKE and any(cell.walled[axis] for axis in self._axes)
        self._bend *= self.alike

    def centres(self, cells: Ints) -> Floats:
        origin, pitch = np.array([(each.origin, each.pitch) for each in self._spacings]).T
        return np.asarray(origin + cells * pitch + self._terms(cells) @ self._bend)

    def extent(self, shows: Shows, size: tuple[int, int] | None) -> Ints:
        """Return the indices (rows, columns, 2) of all cells that belong to the grid."""
        for axis in self._axes:
            if self.alike:
                self._trim(axis)
            wanted = size[1 - axis] if size else None
            while (wanted is None or np.ptp(self._bounds[:, axis]) + 1 < wanted) and self._grow(
                axis, shows, SAME if wanted is None else EXPECTED
            ):
                pass
        return _block(self._bounds)

    def _usual_likeness(self) -> float:
        lines = [(axis, np.unique(self.busy[:, axis])) for axis in self._axes]
        medians = [
            np.median([self._likeness(axis, at) for at in ats[:SAMPLE_LINES]])
            for axis, ats in lines
            if len(ats) > 1
        ]
        return float(min(medians, default=0))

    def _trim(self, axis: int) -> None:
        """What moves beside the grid, such as a clock or a reflection, is in no cell like the others."""
        ends = self._bounds[:, axis]
        for side, step in enumerate((1, -1)):
            while ends[0] < ends[1] and self._likeness(axis, ends[side]) < UNLIKE * self._usual:
                ends[side] += step

    def _grow(self, axis: int, shows: Shows, least: float) -> bool:
        """Add the next line on one side, if it has the `least` share of the usual likeness."""
        beyond = np.add(self._bounds[:, axis], (-1, 1))
        sides = [
            side for side in (0, 1) if shows(self.centres(self._line(axis, beyond[side])) + self._middle)
        ]
        if self.alike:
            likeness = {side: self._likeness(axis, beyond[side]) for side in sides}
            sides = sorted(
                (side for side in sides if likeness[side] > least * self._usual), key=likeness.__getitem__
            )
        elif least == SAME or len(sides) > 1:
            return False  # without walls, a missing line is certain only if there is room on one side alone
        if sides:
            self._bounds[sides[-1], axis] = beyond[sides[-1]]
            if self.alike:
                self._fit(_block(self._bounds).reshape(-1, 2))
        return bool(sides)

    def _line(self, axis: int, at: int) -> Ints:
        bounds = self._bounds.copy()
        bounds[:, axis] = at
        return _block(bounds).reshape(-1, 2)

    def _terms(self, cells: Ints) -> Floats:
        """The terms of the bend, up to the third power. It is level past the cells it was fitted to."""
        span = np.maximum(self._high - self._low, 1)
        return _terms((2 * cells.clip(self._low, self._high) - self._low - self._high) / span)

    def _fit(self, cells: Ints) -> None:
        """Bend the lattice smoothly to where each of these cells best matches their mean picture."""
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

    def _likeness(self, axis: int, at: int) -> float:
        """The correlation of a line of cells with the others, in the worse of its two halves.

        One half of a line beyond the grid may hold the wall of the last one, or the plate's edge.
        """
        line = self._line(axis, at)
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

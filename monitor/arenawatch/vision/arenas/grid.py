"""Finding a grid of like arenas.

The picture is straightened (`perspective`), and the pitch of its rows and columns is found (`spacing`).
The cells in which animals move give a mean picture, and the grid goes on for as long as cells look like
that. Their mean also gives the arenas' outline (`cell`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from string import ascii_uppercase

import numpy as np

from arenawatch.core.arrays import Floats, Picture
from arenawatch.core.limits import MAX_ARENAS
from arenawatch.vision.arenas.cell import find_cell
from arenawatch.vision.arenas.evidence import Evidence, gather, projected, reduction
from arenawatch.vision.arenas.extent import Lattice
from arenawatch.vision.arenas.perspective import straightened
from arenawatch.vision.arenas.shapes import outline_of
from arenawatch.vision.arenas.spacing import Spacing, find_spacing
from arenawatch.vision.scene.layout import OUTSIDE, Layout

LEAST_SIGHTINGS = 12
PLAIN_ARENAS = 3  # with animals in fewer, what repeats may be furniture
APART = 0.25  # without walls or a given size, this share of each pitch must be free of animals
COMPLETE = 0.97
MARGIN = 0.12  # of an arena's shorter side; it covers the wall, and errors of the outline

Size = tuple[int, int]  # rows, columns


@dataclass(frozen=True)
class Grid:
    size: Size
    stocked: Size  # how many of those have animals
    layout: Layout
    plain: bool  # its walls and its animals agree, which leaves no doubt
    measurable: bool  # the left and right walls show, so the outlines have the arenas' true width
    complete: bool  # nearly all sightings are in its arenas
    crowding: float  # how much more densely the sightings lie than if there were no walls, as a logarithm


def find_grid(pictures: Sequence[Picture], roi: Picture, size: Size | None = None) -> Grid | None:
    """Return the grid that the picture holds, which may have another `size` than the one expected."""
    evidence = gather(pictures, roi)
    if len(evidence.places) < LEAST_SIGHTINGS:
        return None
    grids: list[Grid] = []
    straight = cache(partial(straightened, evidence))
    for upright_by_walls, spaced_by_walls in ((True, True), (True, False), (False, True), (False, False)):
        upright, back = straight(upright_by_walls)
        for hint in dict.fromkeys([None, size]):
            if grid := _grid(upright, _spacings(upright, hint, spaced_by_walls), back, roi, size):
                if (
                    grid.plain
                    and grid.complete
                    and (size in (None, grid.size) or np.greater(grid.stocked, size or 0).any())
                ):
                    return grid
                grids.append(grid)
    return max(
        grids, key=lambda grid: (grid.size == size, grid.plain, grid.complete, grid.crowding), default=None
    )


def plain_grid_size(pictures: Sequence[Picture], roi: Picture) -> Size | None:
    """Return the size of a grid that is beyond doubt. This is quicker than `find_grid` if there is none."""
    evidence = gather(pictures, roi)
    if len(evidence.places) < LEAST_SIGHTINGS:
        return None
    upright, back = straightened(evidence, True)
    grid = _grid(upright, _spacings(upright, None, True), back, roi, None)
    return grid.size if grid and grid.plain and np.prod(grid.stocked) >= PLAIN_ARENAS else None


def arena_name(row: int, column: int) -> str:
    """A1 is at the top left. After row Z come AA, AB and so on, as on a plate of 1536 wells."""
    letters, row = "", row + 1
    while row:
        row, last = divmod(row - 1, len(ascii_uppercase))
        letters = ascii_uppercase[last] + letters
    return f"{letters}{column + 1}"


def _spacings(upright: Evidence, most: Size | None, by_walls: bool) -> list[Spacing]:
    return [find_spacing(upright, axis, most[1 - axis] if most else None, by_walls) for axis in (0, 1)]


def _grid(
    upright: Evidence, spacings: list[Spacing], back: Floats, roi: Picture, size: Size | None
) -> Grid | None:
    """`back` leads to the picture before it was straightened. The grid is extended toward `size`."""
    if not any(spacing.repeats for spacing in spacings) and size != (1, 1):
        return None
    scale = reduction(roi.shape)
    to_picture = np.array([[scale, 0, scale / 2 - 0.5], [0, scale, scale / 2 - 0.5], [0, 0, 1]]) @ back

    def shows(centres: Floats) -> bool:
        x, y = np.rint(projected(centres, to_picture)).astype(int).T
        inside = (x >= 0) & (x < roi.shape[1]) & (y >= 0) & (y < roi.shape[0])
        return bool(inside.all() and np.mean(roi[y, x] > 0) > 0.5)

    lattice = Lattice(upright, spacings)
    indices = lattice.extent(shows, size)
    rows, columns = indices.shape[:2]
    for axis, lines in enumerate((columns, rows)):
        if spacings[axis].repeats and lines == 1:  # what seemed to repeat was the two walls of one line
            single = Spacing(
                spacings[axis].origin, upright.still.shape[1 - axis], spacings[axis].reach, repeats=False
            )
            return _grid(
                upright, [single if each is spacings[axis] else each for each in spacings], back, roi, size
            )
    if not (1 if size else 2) <= rows * columns <= MAX_ARENAS:
        return None
    centres = lattice.centres(indices.reshape(-1, 2))
    cell = find_cell(upright, centres, spacings)
    outlines = projected(centres[:, None] + cell.corners, to_picture)
    names = tuple(arena_name(row, column) for row, column in np.ndindex(rows, columns))
    margin_px = round(float(MARGIN * (cell.high - cell.low).min() * scale), 1)
    layout = replace(Layout.of(names, list(map(outline_of, outlines))), margin_px=margin_px)
    x, y = np.rint(projected(upright.places, to_picture)).astype(int).T
    inside = layout.chart(roi.shape, 1).take(np.ravel_multi_index((y, x), roi.shape, "clip")) != OUTSIDE
    repeating = [axis for axis in (0, 1) if spacings[axis].repeats]
    plain = lattice.alike and all(spacings[axis].by_walls for axis in repeating)
    crowding = -sum(np.log(2 * spacings[axis].reach / spacings[axis].pitch) for axis in repeating)
    walled = lattice.alike or all(cell.walled[axis] and spacings[axis].by_walls for axis in repeating)
    apart = crowding > APART * len(repeating) and len(lattice.busy) >= max(PLAIN_ARENAS, len(names) / 2)
    if not (size or walled or apart):
        return None
    return Grid(
        (rows, columns),
        (len(set(lattice.busy[:, 1])), len(set(lattice.busy[:, 0]))),
        layout,
        plain,
        cell.walled[0] and lattice.alike,
        bool(inside.mean() > COMPLETE),
        float(crowding),
    )

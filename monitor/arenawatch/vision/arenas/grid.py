"""Finding a grid of like arenas.

The picture is straightened (`perspective`), and the pitch of its rows and columns is found (`spacing`).
The cells in which animals move give a mean picture, and the grid goes on for as long as cells look like
that. Their mean also gives the arenas' outline (`cell`).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np

from arenawatch.core.arrays import Floats, Picture
from arenawatch.core.limits import MAX_ARENAS
from arenawatch.vision.arenas.cell import find_cell
from arenawatch.vision.arenas.evidence import Evidence, gather, projected
from arenawatch.vision.arenas.extent import Lattice
from arenawatch.vision.arenas.perspective import straightened
from arenawatch.vision.arenas.shapes import outline_of
from arenawatch.vision.arenas.spacing import find_spacing
from arenawatch.vision.scene.layout import Layout

LEAST_SIGHTINGS = 12
PLAIN_ARENAS = 3  # with animals in fewer, what repeats may be furniture
APART = 0.25  # without walls or a given size, this share of each pitch must be free of animals
MARGIN = 0.12  # of an arena's shorter side; it covers the wall, and errors of the outline

Size = tuple[int, int]  # rows, columns


@dataclass(frozen=True)
class Grid:
    size: Size
    stocked: Size  # how many of those have animals
    layout: Layout
    plain: bool  # its walls and its animals agree, which leaves no doubt
    measurable: bool  # the left and right walls show, so the outlines have the arenas' true width
    crowding: float  # how much more densely the sightings lie than if there were no walls, as a logarithm


def find_grid(pictures: Sequence[Picture], roi: Picture, size: Size | None = None) -> Grid | None:
    """Return the grid that the picture holds, which may have another `size` than the one expected."""
    evidence = gather(pictures, roi)
    if len(evidence.places) < LEAST_SIGHTINGS:
        return None
    grids: list[Grid] = []
    for by_walls in (True, False):
        upright, back = straightened(evidence, by_walls)
        for hint in dict.fromkeys([None, size]):
            if grid := _grid(upright, back, roi, evidence.still.shape[1], size, hint):
                if grid.plain and (size in (None, grid.size) or (np.greater(grid.stocked, size or 0).any())):
                    return grid
                grids.append(grid)
    return max(grids, key=lambda grid: (grid.size == size, grid.plain, grid.crowding), default=None)


def plain_grid_size(pictures: Sequence[Picture], roi: Picture) -> Size | None:
    """Return the size of a grid that is beyond doubt. This is quicker than `find_grid` if there is none."""
    evidence = gather(pictures, roi)
    if len(evidence.places) < LEAST_SIGHTINGS:
        return None
    grid = _grid(*straightened(evidence, True), roi, evidence.still.shape[1], None, None)
    return grid.size if grid and grid.plain else None


def arena_name(row: int, column: int) -> str:
    """A1 is at the top left. After row Z come AA, AB and so on, as on a plate of 1536 wells."""
    letters, row = "", row + 1
    while row:
        row, last = divmod(row - 1, len(ascii_uppercase))
        letters = ascii_uppercase[last] + letters
    return f"{letters}{column + 1}"


def _grid(
    upright: Evidence, back: Floats, roi: Picture, width: int, size: Size | None, hint: Size | None
) -> Grid | None:
    """`back` leads to a picture `width` wide. The grid is extended toward `size`; a `hint` also bounds it."""
    spacings = [find_spacing(upright, axis, hint[1 - axis] if hint else None) for axis in (0, 1)]
    if not any(spacing.repeats for spacing in spacings) and hint != (1, 1):
        return None
    scale = roi.shape[1] / width
    back = np.array([[scale, 0, scale - 1], [0, scale, scale - 1], [0, 0, 1]]) @ back

    def shows(centres: Floats) -> bool:
        x, y = np.rint(projected(centres, back)).astype(int).T
        inside = (x >= 0) & (x < roi.shape[1]) & (y >= 0) & (y < roi.shape[0])
        return bool(inside.all() and np.mean(roi[y, x] > 0) > 0.5)

    lattice = Lattice(upright, spacings)
    cell = find_cell(upright, lattice.centres(lattice.busy), spacings)
    indices = lattice.extent(cell, shows, size)
    rows, columns = indices.shape[:2]
    if not (1 if hint else 2) <= rows * columns <= MAX_ARENAS:
        return None
    centres = lattice.centres(indices.reshape(-1, 2))
    cell = find_cell(upright, centres, spacings)
    outlines = projected(centres[:, None] + cell.corners, back)
    names = tuple(arena_name(row, column) for row, column in np.ndindex(rows, columns))
    margin_px = round(float(MARGIN * (cell.high - cell.low).min() * scale), 1)
    layout = Layout(
        names, ("",) * len(names), tuple(map(outline_of, outlines)), (0,) * len(names), None, margin_px
    )
    repeating = [axis for axis in (0, 1) if spacings[axis].repeats]
    plain = lattice.alike and len(lattice.busy) >= PLAIN_ARENAS
    plain &= all(spacings[axis].by_walls for axis in repeating)
    crowding = -sum(np.log(2 * spacings[axis].reach / spacings[axis].pitch) for axis in repeating)
    walled = all(cell.walled[axis] for axis in repeating) and any(each.by_walls for each in spacings)
    if not (size or walled or (crowding > APART * len(repeating) and len(lattice.busy) >= PLAIN_ARENAS)):
        return None
    return Grid(
        (rows, columns),
        (len(set(lattice.busy[:, 1])), len(set(lattice.busy[:, 0]))),
        layout,
        plain,
        cell.walled[0],
        float(crowding),
    )

"""The outline of an arena, from the mean picture of all cells, in which even a faint wall shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.vision.arenas.crossing import PHASES
from arenawatch.vision.arenas.evidence import Evidence
from arenawatch.vision.arenas.shapes import circle
from arenawatch.vision.arenas.spacing import Spacing

WINDOW = 0.9  # pitches to each side of the animals' centre, which may be far from the arena's
BAND = 0.2  # of the animals' reach: a wall is looked for this far to each side of the centre line
FIRST_WALL = 0.3  # of the strongest edge in a direction: the first so strong is the wall's inner side
CLEAR = 4.0  # times the floor's median slope
FAINTEST = 0.06  # of a plain edge
MOST_TILES = 47
UNSEEN = 0.48  # pitches from the centre to a wall that does not show


@dataclass(frozen=True)
class Cell:
    """An arena's bounds, from the centre of its cell."""

    low: Floats
    high: Floats
    round: bool
    walled: tuple[bool, bool]  # whether both walls showed, across and down

    @property
    def corners(self) -> Floats:
        unit = circle() if self.round else np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
        return np.asarray((self.low + self.high + unit * (self.high - self.low)) / 2)


def tiles(picture: np.ndarray, centres: Floats, half: Floats) -> np.ndarray:
    """Return the parts of a picture that reach `half` a size from each of the `centres`."""
    width, height = (2 * half.astype(int) + 1).tolist()
    moves = (np.array([[1, 0, width // 2 - x], [0, 1, height // 2 - y]]) for x, y in centres.tolist())
    return np.stack(
        [cv2.warpAffine(picture, move, (width, height), borderMode=cv2.BORDER_REPLICATE) for move in moves]
    )


def find_cell(evidence: Evidence, centres: Floats, spacings: list[Spacing]) -> Cell:
    pitch, reach = np.array([(each.pitch, each.reach) for each in spacings]).T
    repeats = np.array([each.repeats for each in spacings])
    half = np.where(repeats, WINDOW * pitch, np.minimum(2 * reach + pitch.min(), pitch)).astype(int)
    across, down = np.moveaxis(
        _trimmed_mean(tiles(evidence.edges, centres[:: 1 + len(centres) // MOST_TILES], half)), 2, 0
    )
    unseen = np.where(repeats, UNSEEN * pitch, 1.3 * reach + 4)
    bounds, seen = np.array([-unseen, unseen]), np.zeros((2, 2), np.bool_)
    for axis in (0, 1, 0):  # a chord of a round well leads to its centre
        band = round(BAND * reach[1 - axis]) + 1
        line = max(band, round(half[1 - axis] + bounds[:, 1 - axis].mean()))
        profile = (across, down.T)[axis][line - band : line + band + 1].mean(axis=0)
        profile = np.abs(profile - np.median(profile))
        for side, sign in enumerate((-1, 1)):
            outward = profile[half[axis] :: sign]
            furthest = pitch[axis] - reach[axis] if repeats[axis] else len(outward)
            wall = _first_wall(
                outward[: int(furthest) + 2],
                reach[axis] - repeats[axis] * pitch[axis] / PHASES,
                np.median(profile),
            )
            bounds[side, axis], seen[side, axis] = sign * (wall or unseen[axis]), bool(wall)
    walled = bool(seen[:, 0].all()), bool(seen[:, 1].all())
    return Cell(bounds[0], bounds[1], all(walled) and _is_round(across, down, bounds + half), walled)


def _trimmed_mean(tiles: np.ndarray) -> np.ndarray:
    """Without each pixel's extremes, where there are enough, so that a stone or a sleeper is no wall."""
    cut = len(tiles) // 4
    return np.asarray(np.sort(tiles, axis=0)[cut : len(tiles) - cut].mean(axis=0))


def _first_wall(outward: Floats, reach: float, median_slope: float) -> float | None:
    """Return how far the first clear edge past the animals is."""
    start = max(1, int(reach - min(0.08 * reach, 6)) - 1)  # some climb the wall
    floor = min(median_slope, np.median(outward[:start]))
    least = max(FIRST_WALL * outward[start:].max(initial=0), CLEAR * floor, FAINTEST)
    for at in range(start, len(outward) - 1):
        before, peak, after = outward[at - 1 : at + 2]
        if peak > max(least, before) and peak >= after:
            return float(at + (after - before) / (2 * (2 * peak - before - after)))  # a parabola's top
    return None


def _is_round(across: np.ndarray, down: np.ndarray, bounds: Floats) -> bool:
    """Whether the wall runs along the ellipse within the bounds more than along their rectangle."""
    centre, radii = bounds.mean(axis=0), (bounds[1] - bounds[0]) / 2
    if radii.max() > 1.5 * radii.min():
        return False
    ring = circle()
    ring = ring[np.abs(ring).min(axis=1) > 0.5]  # the two differ most about the diagonals
    longer = np.abs(ring).max(axis=1, keepdims=True)

    def strength(points: Floats, normals: Floats) -> float:
        x, y = np.moveaxis(np.rint(centre + points * radii * np.linspace(0.95, 1.05, 7)[:, None, None]), 2, 0)
        at = np.ravel_multi_index((y.astype(int), x.astype(int)), across.shape, "clip")
        return float(
            np.abs(across.take(at) * normals[:, 0] + down.take(at) * normals[:, 1]).max(axis=0).mean()
        )

    return strength(ring, ring) > strength(ring / longer, np.trunc(ring / longer))

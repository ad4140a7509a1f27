"""What changes between two pictures, found without a background, a threshold or tracks.

It is the check on all three: wherever something moves, a body should have been found.
"""

from typing import cast

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.vision.scene.levels import noise_floor, quantile
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import grown, relief, surroundings

PLAIN = 2.0  # noise floors; a smaller change may be compression, or a faint shadow
SHAKE = 0.5  # cells; a change that so small a shift would make is not motion
WIDEST = 0.03  # of the picture; with larger patches, a clump taken for a body would explain everything


def difference(picture: Picture, other: Picture) -> Picture:
    """Return how far each cell is from the other picture's, either way, once the light is taken out."""
    signed = cast(Picture, cv2.addWeighted(picture, 0.5, other, -0.5, 128))
    half = cv2.absdiff(signed, surroundings(signed))
    return cast(Picture, cv2.add(half, half))


def moving_cells(before: Picture, after: Picture, empty: Picture) -> Picture:
    """Return a mask of what plainly moved. The `empty` scene tells which edges a shake would stir."""
    change = difference(before, after)
    floor = PLAIN * noise_floor(quantile(change.ravel()[::37], 0.75) / 1.15)
    edges = relief(empty)
    return cast(Picture, cv2.compare(change, cv2.addWeighted(edges, SHAKE / 2, edges, 0, floor), cv2.CMP_GT))


def explained(moving: Picture, bodies: Picture, scene: SceneModel, speck: float = 1) -> tuple[int, int]:
    """Return how much of what is `moving` lies by the `bodies`, and how much there is.

    Both are counted in patches of half a body, so that a faint animal weighs as much as a bold one. A
    patch in which no more cells than a `speck` move is noise.
    """
    side = max(2, round(min(scene.body.length / 2, WIDEST * max(moving.shape))))
    counted = scene.roi if scene.clutter is None else scene.roi * (scene.clutter == 100)
    y, x = np.divmod(np.flatnonzero(moving & counted > 0), moving.shape[1])
    patch = y // side * (moving.shape[1] // side + 1) + x // side
    moved = np.bincount(patch) > min(speck, side**2 / 4)
    near = np.bincount(patch, grown(bodies, side)[y, x]) > 0
    return int(np.count_nonzero(moved & near)), int(np.count_nonzero(moved))

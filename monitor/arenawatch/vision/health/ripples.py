"""The bends that rippling water puts into a picture, measured on the floor below it."""

import cv2
import numpy as np

from arenawatch.core.arrays import Ints, Picture
from arenawatch.vision.health.scene_check import best_shift, detail
from arenawatch.vision.scene.levels import middle_means, quantile
from arenawatch.vision.scene.pictures import resized

BLOCK, WINDOW, WIDE = 4, 1.0, 4.0  # cells in a block; blocks over which displacement, and light, are smooth
ROUNDS = 3
KEPT = 0.7  # of the last frame's bends, as the first guess
STIFFNESS = 0.01  # squared grey levels a cell: where the floor is plainer, its displacement is not believed
ALONG_EDGE = 0.03  # of an edge's own strength, added since it shows no displacement along itself
BENT_CELLS = 0.35  # unevenness of the displacement; less is within the tracker's own jitter
MENDED = 0.85  # true ripples leave less than this share of the difference once they are undone
SHAKE_CELLS = 5  # the largest shift of the whole picture that is allowed for
MISFIT = 1 / 16  # of the bodies' threshold: a cell that differs by more, on a plain floor, is no part of it


class Ripples:
    def __init__(self, empty: Picture, threshold: float) -> None:
        self._empty = cv2.GaussianBlur(empty.astype(np.float32), (0, 0), 1)
        self._dx, self._dy = (cv2.Sobel(self._empty, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        self._sharp, self._detail = empty, detail(empty)
        self._usual = 2 * cv2.magnitude(self._dx, self._dy) + np.float32(max(2, MISFIT * threshold))
        self._cells = np.dstack([*np.indices(empty.shape, np.float32)][::-1])
        self.bends: np.ndarray = np.zeros((*empty.shape, 2), np.float32)  # how far each cell is displaced

    def measurable_in(self, roi: Picture) -> bool:
        """Whether most of the floor has a pattern that shows a displacement in any direction."""
        dx, dy = self._dx, self._dy
        xx, xy, yy = (pooled(each, WINDOW / 2) for each in (dx * dx, dx * dy, dy * dy))
        weakest = (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
        inside = resized(roi, weakest.shape)
        return quantile(weakest[inside >= inside.max() / 2], 0.4) > STIFFNESS

    def show_in(self, earlier: Picture, later: Picture, light: float, edges: Ints) -> bool:
        """Whether the scene's `edges` have moved each their own way. A camera shifts or turns them as one."""
        self.undone(self._steadied(earlier), light)
        were, bent = self.bends, self._steadied(later)
        # All are softened alike, since undoing a bend blurs a sharp edge.
        *seen, empty = (
            cv2.blur(each, (3, 3)).take(edges) for each in (bent, self.undone(bent, light), self._sharp)
        )
        misfit, left = middle_means(np.abs(np.array(seen) / light - empty))
        moves = (self.bends - were).reshape(-1, 2)[edges]
        places = np.column_stack([self._cells.reshape(-1, 2)[edges], np.ones(len(edges))])
        together = np.median(moves, axis=0), places @ np.linalg.lstsq(places, moves, rcond=None)[0]
        uneven = min(np.median(np.hypot(*(moves - each).T)) for each in together)
        return bool(left < MENDED * misfit and uneven > BENT_CELLS)

    def _steadied(self, picture: Picture) -> Picture:
        learnt = self._detail
        shift = best_shift(learnt, detail(picture).clip(learnt.min(), learnt.max()), SHAKE_CELLS)
        return self._unbent(picture, np.array([shift.real, shift.imag], np.float32))

    def undone(self, picture: Picture, light: float) -> Picture:
        """Fit the bends by Lucas and Kanade's method in every block, and return the picture without them."""
        soft = cv2.GaussianBlur(picture / np.float32(light), (0, 0), 1)
        dx, dy, bends = self._dx, self._dy, self.bends * np.float32(KEPT)
        for _ in range(ROUNDS):
            gap = self._empty - self._unbent(soft, bends)
            weight = 1 / np.square(1 + np.square(gap / self._usual))
            lamp = pooled(gap * weight, WIDE) / (pooled(weight, WIDE) + np.float32(1e-6))
            gap += dx * bends[..., 0] + dy * bends[..., 1] - cv2.resize(lamp, soft.shape[::-1])
            wx, wy = weight * dx, weight * dy
            xx, xy, yy, x, y = (
                pooled(each, WINDOW) for each in (wx * dx, wx * dy, wy * dy, wx * gap, wy * gap)
            )
            stiffness = np.float32(STIFFNESS) + ALONG_EDGE * (xx + yy)
            xx, yy = xx + stiffness, yy + stiffness
            coarse = (
                np.dstack([yy * x - xy * y, xx * y - xy * x])
                / np.maximum(xx * yy - xy * xy, STIFFNESS**2)[..., None]
            )
            bends = cv2.resize(coarse.clip(-BLOCK, BLOCK), soft.shape[::-1])
        self.bends = bends
        return self._unbent(picture, bends)

    def _unbent(self, picture: np.ndarray, bends: np.ndarray) -> np.ndarray:
        x, y = cv2.split(bends + self._cells)
        return np.asarray(cv2.remap(picture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def pooled(values: np.ndarray, blocks: float) -> np.ndarray:
    rows, columns = (max(1, size // BLOCK) for size in values.shape)
    return np.asarray(cv2.GaussianBlur(resized(values, (rows, columns)), (0, 0), blocks))

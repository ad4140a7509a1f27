"""Whether the camera still shows the scene that was learnt.

Counting the landmarks that hold is nearly free; the costlier search for a cause runs only when many fail.
"""

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.vision.scene.levels import BLACK, noise_floor, quantile
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import probes, resized, rise, sharpness

DOUBT = 0.8  # when a smaller share of the landmarks is in place, the cause is searched for
FAULT, FAINT_FAULT = 0.55, 0.35  # of the usual share: fewer is a fault. Faint ones fail more easily
WEAR = 1e-3  # how far the usual share follows at each check, since bedding changes over many minutes
BUMP, FAR = 0.01, 0.25  # shares of the longer side: a smaller shift is followed, a larger is another scene
DARK = 0.1  # of the learnt light; switched lamps stay above it
COVERED = 0.25  # share of the region that is that dark, or washed out, when the lens is partly covered
# A black floor gets little darker without its lamp: by this share, with no grey level above this one.
DIM, UNLIT = 0.85, 64
CRISP = 20  # grey levels; a smaller rise may be noise
BLURRED = 0.55  # of the learnt sharpness


class SceneCheck:
    def __init__(self, scene: SceneModel) -> None:
        self._scene = scene
        self._shift = 0j  # in cells of the landmarks' view
        self._cleared = 1.0  # the share of landmarks that held when a closer look last found nothing
        self._usual = 1.0  # the share that has held lately
        self._inside = probes(scene.roi, 600)
        self._learnt = scene.background.take(self._inside).astype(np.float64)
        floor = noise_floor(scene.noise)
        self._too_dark = np.maximum(DARK * self._learnt, floor) * (self._learnt > 3 * floor)
        self._scene_rises = rise(scene.background, 2), rise(scene.background, 8)

    @property
    def shift(self) -> complex:
        """How far the picture has crept from the learnt background, in cells."""
        return complex(self._shift * self._scene.background.shape[1] / self._scene.landmarks.view.shape[1])

    def check(self, picture: Picture, source_pixels: int) -> str | None:
        """Return a fault's code. A picture enlarged from fewer `source_pixels` has a right to look soft."""
        scene, seen = self._scene, picture.take(self._inside)
        dark = np.count_nonzero(seen < self._too_dark)
        if dark > max(0.8 * np.count_nonzero(self._too_dark), 0.1 * len(seen)):
            return "dark"
        if dark > COVERED * len(seen):
            return "covered"
        darkest, brightest = cv2.minMaxLoc(picture)[:2]
        if brightest - darkest < min(2 * noise_floor(scene.noise), scene.body.threshold):
            return "dark" if brightest < 40 else "glare" if darkest > 230 else "covered"
        light = quantile((seen + BLACK) / (self._learnt + BLACK), 0.5)
        code = self._moved(picture, source_pixels) if len(scene.landmarks) else self._busy(picture, light)
        if code:
            unlit = light < DIM and brightest < UNLIT
            return "glare" if quantile(seen, 0.5) >= 250 > scene.level else "dark" if unlit else code
        return "defocused" if 1.5 * source_pixels > picture.size and self._blurred(picture, light) else None

    def _blurred(self, picture: Picture, light: float) -> bool:
        """Coarse landmarks outlast a blur, so also go by the strongest edges, which may be the objects'."""
        fine, coarse = rise(picture, 2), rise(picture, 8)
        scene_fine, scene_coarse = (light * each for each in self._scene_rises)
        # An arena whose objects have all left is soft too, but no softer than the empty scene.
        telling = coarse > 1.5 * scene_coarse or CRISP < BLURRED * scene_fine > fine
        return telling and fine / coarse < BLURRED * self._scene.sharpness

    def _moved(self, picture: Picture, source_pixels: int) -> str | None:
        landmarks = self._scene.landmarks
        view = resized(picture, landmarks.view.shape)
        held = np.count_nonzero(landmarks.holding(view, self._shift)) / len(landmarks)
        if held >= min(DOUBT, self._cleared - 0.1):
            self._cleared = max(self._cleared, held)
            self._usual += (held - self._usual) * WEAR
            return None
        self._cleared = 1.0
        learnt, seen = detail(landmarks.view), detail(view)
        # The objects are not in the learnt view, and must not drown a faint scene.
        seen = np.clip(seen, learnt.min(), learnt.max())
        # A small shift is tried first, because on a tiled floor a large one fits too.
        near, far = (best_shift(learnt, seen, int(share * max(view.shape)) + 1) for share in (BUMP, FAR))
        held_near, held_far = (landmarks.holding(view, shift).mean() for shift in (near, far))
        if abs(near) <= BUMP * max(view.shape) and held_near > max(held + 0.1, FAULT):
            self._shift, held = near, held_near
        if abs(far) > BUMP * max(view.shape) and held_far > max(held + 0.15, FAULT):
            return "bumped"
        if landmarks.side_is_blank(view, self._shift):
            return "covered"
        if held < self._usual * (FAINT_FAULT if landmarks.faint else FAULT):
            enlarged = view.size > 1.5 * source_pixels
            softness = sharpness(view) / sharpness(landmarks.view), sharpness(picture) / self._scene.sharpness
            if not ((enlarged or min(softness) < 0.8) and _same_outlines(landmarks.view, view)):
                flat = quantile(np.abs(seen), 0.95) < 0.3 * quantile(np.abs(learnt), 0.95)
                return "covered" if flat else "wrong_scene"
            if not enlarged:
                return "defocused"
        self._cleared = held
        return None

    def _busy(self, picture: Picture, light: float) -> str | None:
        """A featureless scene is the wrong one if it has far more edges than its objects could make."""
        scene = self._scene
        edges = cv2.absdiff(picture[:, 4:], picture[:, :-4]) > scene.body.threshold * max(light, 1)
        usual = scene.count * scene.body.area * 4 / picture.size
        busy = np.count_nonzero(edges) / edges.size > 0.05 + 4 * usual
        return "wrong_scene" if busy and not scene.motion_only else None


def detail(picture: Picture) -> np.ndarray:
    """Keep the edges and drop the lighting."""
    level = np.log(picture + np.float32(4 * BLACK))
    return np.asarray(cv2.GaussianBlur(level, (0, 0), 1) - cv2.blur(level, (21, 21)))


def best_shift(learnt: np.ndarray, seen: np.ndarray, reach: int) -> complex:
    """Return the shift, of up to `reach` cells, at which the two agree best."""
    agreement = cv2.matchTemplate(np.pad(seen, reach + 1), learnt, cv2.TM_CCORR)
    x, y = cv2.minMaxLoc(agreement[1:-1, 1:-1])[3]
    peak = agreement[y : y + 3, x : x + 3]
    # The top of a parabola through the peak gives the fraction of a cell.
    dx, dy = ((c - a) / (2 * (2 * b - a - c) + 1e-9) for a, b, c in (peak[1], peak[:, 1]))
    return complex(x - reach + np.clip(dx, -1, 1), y - reach + np.clip(dy, -1, 1))


def _same_outlines(first: Picture, second: Picture) -> bool:
    """Whether two pictures agree in what is too large for a blur to erase."""
    a, b = (np.log(resized(each, (12, 12)) + BLACK) for each in (first, second))
    return bool(np.std(a - b) < max(0.04, 0.4 * np.std(a)))

"""Whether the camera still shows the scene that was learnt.

Counting the landmarks that hold is nearly free; the costlier search for a cause runs only when many fail.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from arenawatch.arrays import Picture
from arenawatch.tracking.background import noise_floor
from arenawatch.tracking.look import Look
from arenawatch.tracking.pictures import BLACK, quantile, resized, rise, sharpness

DOUBT, FAULT = 0.8, 0.55  # shares of landmarks holding: below the first we look closer
BUMP = 0.01  # of the picture's longer side; a smaller shift is followed
DARK = 0.1  # of the learnt light; switched lamps stay above it
COVERED = 0.25  # share of the region that is that dark, or washed out, when the lens is partly covered
BLURRED = 0.55  # of the learnt sharpness


REASONS = {
    "dark": "The picture is too dark to see the objects; check the lights and the lens.",
    "glare": "The picture is washed out; check the lights and the camera's exposure.",
    "covered": "Something covers the camera's view; check the lens.",
    "defocused": "The picture is blurred; check the focus, and the lens for mist or dirt.",
    "bumped": "The camera or the arena has moved; put it back, or train again for the new view.",
    "wrong_scene": "The picture is not the scene that the model learnt; check the camera and where it points.",
    "frozen": "The picture has frozen: even its noise has stopped; restart the camera.",
    "crowded": "The picture is full of far more specks than there are objects; check for noise, spray or dirt.",
}


@dataclass(frozen=True, slots=True)
class Fault:
    """Why the camera cannot be trusted."""

    code: str
    reason: str

    @classmethod
    def of(cls, code: str) -> "Fault":
        return cls(code, REASONS[code])


class Health:
    def __init__(self, look: Look) -> None:
        self._look = look
        self._shift = 0j  # in cells of the landmarks' view
        self._cleared = 1.0  # the share of landmarks that held when a closer look last found nothing
        self._inside = np.flatnonzero(look.roi)[:: max(1, np.count_nonzero(look.roi) // 1000) | 1]
        self._learnt = look.background.take(self._inside).astype(np.float64)
        self._floor = noise_floor(look.noise)
        self._lit = self._learnt > 3 * self._floor
        self._scene_rise = rise(look.background, 8)

    @property
    def shift(self) -> complex:
        """How far the picture has crept from the learnt background, in cells."""
        return complex(self._shift * self._look.background.shape[1] / self._look.landmarks.view.shape[1])

    def check(self, picture: Picture, source_pixels: int) -> str | None:
        """Return a fault's code. A picture enlarged from fewer `source_pixels` has a right to look soft."""
        look, seen = self._look, picture.take(self._inside)
        dark = np.count_nonzero(self._lit & (seen < np.maximum(DARK * self._learnt, self._floor)))
        if dark > max(0.8 * np.count_nonzero(self._lit), 0.1 * len(seen)):
            return "dark"
        if dark > COVERED * len(seen):
            return "covered"
        darkest, brightest, _, _ = cv2.minMaxLoc(picture)
        if brightest - darkest < min(2 * self._floor, look.body.threshold):
            return "dark" if brightest < 40 else "glare" if darkest > 230 else "covered"
        light = quantile((seen + BLACK) / (self._learnt + BLACK), 0.5)
        code = self._moved(picture, source_pixels) if len(look.landmarks) else self._busy(picture, light)
        if code:
            return "glare" if quantile(seen, 0.5) >= 250 > look.level else code
        # Faint landmarks are too coarse to show a blur, but the objects' own edges do.
        if (
            1.5 * source_pixels > picture.size
            and (coarse := rise(picture, 8)) > 1.5 * light * self._scene_rise
        ):
            return "defocused" if rise(picture, 2) / coarse < BLURRED * look.sharpness else None
        return None

    def _moved(self, picture: Picture, source_pixels: int) -> str | None:
        landmarks = self._look.landmarks
        view = resized(picture, landmarks.view.shape)
        held = landmarks.holding(view, self._shift).mean()
        if held >= min(DOUBT, self._cleared - 0.1):
            self._cleared = max(self._cleared, held)
            return None
        self._cleared = 1.0
        learnt, seen = _detail(landmarks.view), _detail(view)
        # The objects are not in the learnt view, and must not drown a faint scene.
        seen = np.clip(seen, learnt.min(), learnt.max())
        window = cv2.createHanningWindow(view.shape[::-1], cv2.CV_32F) ** 0.25
        shift = complex(*cv2.phaseCorrelate(learnt * window, seen * window)[0])
        if (moved := landmarks.holding(view, shift).mean()) > max(held + 0.1, FAULT):
            if abs(shift) > BUMP * max(view.shape):
                return "bumped"
            self._shift, held = shift, moved
        if held < FAULT:
            enlarged = view.size > 1.5 * source_pixels
            blurs = (cv2.GaussianBlur(learnt, (0, 0), sigma) for sigma in (1, 2, 4, 8))
            soft = enlarged or sharpness(picture) < 0.8 * self._look.sharpness
            if not (soft and max(_correlation(blurred, seen) for blurred in blurs) > 0.4):
                flat = quantile(np.abs(seen), 0.95) < 0.3 * quantile(np.abs(learnt), 0.95)
                return "covered" if flat or held > 0.35 else "wrong_scene"
            if not enlarged:
                return "defocused"
        self._cleared = held
        return None

    def _busy(self, picture: Picture, light: float) -> str | None:
        """A featureless scene is the wrong one if it has far more edges than its objects could make."""
        look = self._look
        edges = cv2.absdiff(picture[:, 4:], picture[:, :-4]) > look.body.threshold * max(light, 1)
        usual = look.count * look.body.area * 4 / picture.size
        return "wrong_scene" if edges.mean() > 0.05 + 4 * usual else None


def _detail(picture: Picture) -> np.ndarray:
    """Keep the edges and drop the lighting."""
    level = np.log(picture + np.float32(4 * BLACK))
    return np.asarray(cv2.GaussianBlur(level, (0, 0), 1) - cv2.blur(level, (21, 21)))


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float((first * second).sum() / (cv2.norm(first) * cv2.norm(second) + 1e-9))

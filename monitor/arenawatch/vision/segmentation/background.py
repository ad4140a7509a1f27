"""Background subtraction, against the empty scene as it looks under today's light and debris.

Three corrections lie on the learnt background, each measured against it afresh so that none can drift:
one gain for each frame (flicker, exposure), a smooth field (a lamp, a soft shadow) and, slowly and never
under an object, a remainder for each cell (debris, the place that a sleeper has left).
"""

import math

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.vision.scene.levels import BLACK, noise_floor, quantile
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import NEXT_CELLS, probes, relief
from arenawatch.vision.segmentation.blobs import find_blobs
from arenawatch.vision.segmentation.foreground import EitherWay, Foreground, Limit, greys

REFIT_S = 1.0  # between fits of the light, while the picture is steady
SUDDEN = 1.3  # a change of the gain or of the foreground's area by this factor calls for a fit at once
PROBES = 400  # cells that measure the gain
GAIN_STEP = 0.03  # a finer change of gain is not worth new limits
UNEVEN = 0.08  # a rise in the scatter of the probes' gains that calls for a new field
WAVERING = 1.25  # that scatter varies by this factor from noise alone, which counts on a black floor
FIELD_BODIES = 1.2  # a tile of the field, in body lengths; the median of 5×5 tiles ignores a group
SLACK, FADED = 0.75, 0.6  # of the learnt contrast: the thresholds follow below the first; the second is haze
FEW, MOST_CELLS = 10, 200_000  # bodies enough to measure it, and a foreground too large to be bodies
GRAIN_MARGIN = 3.5  # standard deviations of noise that the reference lacked; what passes is mere specks
ABSORB_S = 5.0  # the remainder moves by at most one threshold in this time; slower in time-lapse


class BackgroundSubtractor:
    def __init__(self, scene: SceneModel) -> None:
        self._scene = scene
        rows, columns = scene.background.shape
        tile = max(4.0, min(FIELD_BODIES * scene.body.length, max(rows, columns) / 12))
        self._tiles = (max(1, round(columns / tile)), max(1, round(rows / tile)))
        self._probes = probes(scene.roi, PROBES)
        self._caption: Picture | None = None
        self._noise = 0.0
        self._contrast = 1.0  # the share of the learnt thresholds that applies
        self._ranks = (PROBES // 10, PROBES // 2, PROBES - PROBES // 10)
        self._align(0j)
        self._fitted_s, self._fitted_area = -math.inf, 0
        self._remainder = np.ones_like(self._learnt)
        self._field = np.ones(self._tiles[::-1], np.float32)

    @property
    def faded(self) -> bool:
        return self._contrast < FADED

    def allow_for(self, noise: float, caption: Picture | None) -> None:
        self._noise, self._caption = noise, caption

    def segment(self, view: Frame) -> Foreground | None:
        if abs(view.time_s - self._fitted_s) >= REFIT_S:
            return None
        seen = greys(view.black, view.white).take(view.luma.take(self._probes))
        gains = (seen + BLACK) / self._expected_probes
        gains.sort()
        low, gain, high = (gains.item(rank) for rank in self._ranks)
        if (high - low) / gain > WAVERING * self._scatter + UNEVEN or not 1 / SUDDEN < gain < SUDDEN:
            return None
        found, slack = self.foreground(view, gain), self._scene.body.area
        return (
            found if 1 / SUDDEN < (len(found.flat) + slack) / (self._fitted_area + slack) < SUDDEN else None
        )

    def refit(self, view: Frame, shift: complex, occupied: Picture | None) -> Foreground:
        if shift != self._shift:
            self._align(shift)
        self._relight(view.pixels, occupied, abs(view.time_s - self._fitted_s))
        found = self.foreground(view)
        self._fitted_s, self._fitted_area = view.time_s, len(found.flat)
        if occupied is not None and self._scene.least_contrast < 1:
            self._follow_contrast(found, occupied)
        return found

    def _follow_contrast(self, found: Foreground, occupied: Picture) -> None:
        """Keep the threshold well under the contrast of the tracked bodies, as mist or algae take from it."""
        scene = self._scene
        if not 0 < len(found.flat) < MOST_CELLS:
            return
        [blobs] = find_blobs([found], scene.body.gap)
        tracked = (occupied.take(blobs.flat[blobs.starts]) > 0).nonzero()[0]
        peaks = blobs.peak[tracked[blobs.area[tracked].argsort()[-scene.count :]]]
        if 2 * len(peaks) >= min(scene.count, FEW):
            applied = max(self._contrast, self._floor / (scene.body.threshold * self._light))
            peak = applied * (1 + quantile(peaks, 0.6) / blobs.threshold)
            share = peak / scene.body.peak
            self._contrast = max(share, scene.least_contrast) if share < SLACK else 1.0

    @property
    def _floor(self) -> float:
        """The least threshold, in grey levels."""
        scene = self._scene
        return max(min(noise_floor(scene.noise), scene.body.threshold), GRAIN_MARGIN * self._noise)

    def _align(self, shift: complex) -> None:
        self._shift = shift
        move = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
        learnt = self._scene.background.astype(np.float32) + np.float32(BLACK)
        self._learnt = cv2.warpAffine(learnt, move, learnt.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
        self._roi = np.asarray(
            cv2.warpAffine(
                self._scene.roi, move, learnt.shape[::-1], None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE
            ),
            np.uint8,
        )

    def _relight(self, picture: Picture, occupied: Picture | None, elapsed_s: float) -> None:
        """Fit the field to this picture, and absorb what is not `occupied`, if known, for `elapsed_s`."""
        scene, ratio = self._scene, picture + np.float32(BLACK)
        ratio /= self._learnt
        columns, rows = self._tiles
        fine = (3 * columns, 3 * rows)
        samples = cv2.resize(ratio, fine, interpolation=cv2.INTER_NEAREST_EXACT)
        if scene.clutter is not None and occupied is not None:
            occupied = occupied | (scene.clutter > 100) * np.uint8(255)
        mask = np.zeros_like(picture) if occupied is None else occupied
        hidden = cv2.resize(mask, fine, interpolation=cv2.INTER_NEAREST_EXACT) > 0
        before = cv2.resize(self._field, fine)
        if not hidden.all():
            samples[hidden] = before[hidden] * quantile((samples / before)[~hidden][::7], 0.5)
        tiles = cv2.resize(cv2.medianBlur(samples, 5), self._tiles, interpolation=cv2.INTER_NEAREST_EXACT)
        self._field = cv2.medianBlur(tiles, 3)
        field = cv2.resize(self._field, picture.shape[::-1])
        ratio /= field
        # Taken before this picture's noise is absorbed, or every later picture would seem uneven.
        gains = np.sort(ratio.take(self._probes) / self._remainder.take(self._probes))
        self._scatter: float = gains.item(self._ranks[2]) - gains.item(self._ranks[0])
        if occupied is not None:
            step = float(
                min(elapsed_s, REFIT_S * 1.5) / ABSORB_S * scene.body.threshold / (scene.level + BLACK)
            )
            change = cv2.addWeighted(ratio, 0.5, self._remainder, -0.5, 0, ratio)
            cv2.accumulate(change.clip(-step, step, change), self._remainder, cv2.bitwise_not(occupied))
        self._expected = np.multiply(self._learnt, field, ratio)
        self._expected *= self._remainder
        self._expected_probes: np.ndarray = self._expected.take(self._probes)
        self._light = quantile(self._field, 0.5)
        threshold = self._threshold = scene.body.threshold * self._contrast
        # A dark body takes a share of the light behind it; a bright one shines with the lamp.
        scale, unit = (self._expected, scene.level + BLACK) if scene.body.dark else (field, 1)
        if scene.thresholds is None:
            margin = np.multiply(scale, np.float32(threshold / unit), field)
        else:
            margin = np.multiply(scene.thresholds, field * np.float32(self._contrast), field)
        if scene.clutter is not None:
            margin *= scene.clutter / np.float32(100)
        # Beside an edge of the scene the threshold is higher, or a shaking camera would draw objects there.
        edge = (cv2.erode if scene.body.dark else cv2.dilate)(self._expected, NEXT_CELLS)
        cv2.absdiff(self._expected, edge, edge)
        if scene.thresholds is not None:
            edge = relief(self._expected) / 2
        self._margin = np.maximum(margin, cv2.scaleAdd(margin, 0.3, edge, edge), out=margin)
        self._limits: dict[int, Limit] = {}

    def foreground(self, view: Frame, gain: float = 1.0) -> Foreground:
        step = round(math.log(gain) / GAIN_STEP)
        if step not in self._limits:  # flicker comes back to the same few
            self._limits[step] = self._limit(math.exp(step * GAIN_STEP))
        return self._limits[step].passed_in(view)

    def _limit(self, gain: float) -> Limit:
        scene = self._scene
        floor = self._floor
        roi = self._roi if self._caption is None else self._roi & ~self._caption
        margin = cv2.max(self._margin, floor / gain)
        if scene.thresholds is not None:
            expected = cv2.addWeighted(self._expected, gain, margin, 0, -BLACK, dtype=cv2.CV_8U)
            return EitherWay(np.asarray(expected, np.uint8), margin * gain, roi)
        sign = -1 if scene.body.dark else 1
        limits = cv2.addWeighted(self._expected, gain, margin, sign * gain, -BLACK, dtype=cv2.CV_8U)
        levels = np.asarray(limits, np.uint8)
        levels = levels & roi if scene.body.dark else levels | ~roi
        threshold = max(floor, self._threshold * self._light * gain)
        return Limit(levels, scene.body.dark, threshold)

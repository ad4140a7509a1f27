"""Undoing the camera's troubles: rolling bands of light, a misted lens, ripples and grain.

The animals cannot change the empty scene, so whatever it shows is the camera's doing. Each trouble is looked
for in a few hundred of its cells, and costs no more than that while it is absent.
"""

import math
from itertools import combinations

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints, Picture
from arenawatch.observations import Frame
from arenawatch.vision.health.ripples import WIDE, Ripples, pooled
from arenawatch.vision.scene.levels import BLACK, middle_means, quantile
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import probes, relief, resized
from arenawatch.vision.segmentation.foreground import greys

PROBES = 200  # cells in each of the darkest, brightest, flattest and steepest parts of the scene
CALM_S = 3.0  # a trouble is undone for this long after it was last seen
ROW_PROBES, ROWS_TRIED = 25, 24  # cells that give a row's light, and rows in which bands are looked for
BANDED = 0.03  # a change of most rows' light between two frames, beyond that of the whole picture
LEAST_RANGE = 12  # grey levels between the darkest and brightest parts, for a veil to show
VEILED, OPAQUE = 0.8, 0.12  # shares of the contrast left: less is a veil, and far less a cover
MISFIT = 0.25  # of that range: a picture that is further off with the veil undone shows something else
STIRRED = 1.2  # the scene's edges change by this many times as much as its flats
RESTLESS = 1.3  # and by this many times as much as in the reference
LEAST_STIR = 0.1  # of their rise, beyond that: what a displacement of a fifth of a cell does
LONGEST_PAUSE_S = 6.0  # a search for ripples costs as much as ten frames, so vain ones are spaced ever wider
LESSER_HALF = 0.46  # standard deviations: the mean of the smaller changes of noise between two frames
GRAINIER = 1.5  # than the reference
HARMFUL = 3.0  # standard deviations: grain that reaches the threshold with fewer is blurred
FADING = 0.8  # of the grain, at each look; a held frame has none
GRAIN_BLUR = 0.3  # of a body's width
CORED = 2.5, 4.0  # standard deviations of the blurred grain: what is below the first is floor


class Restorer:
    def __init__(self, scene: SceneModel) -> None:
        self._scene, empty = scene, scene.background
        soft = cv2.GaussianBlur(empty.astype(np.float32), (0, 0), 1)
        rise = relief(soft)
        parts = ((-soft, 0.8), (soft, 0.8), (-rise, 0.5), (rise, 0.995))
        self._cells = np.array(
            [probes(each >= quantile(each[::3, ::3], share), PROBES) for each, share in parts]
        )
        self._learnt = empty.take(self._cells).astype(np.float64)
        self._examined: Frame | None = None
        self._range = middle_means(self._learnt[:2])
        self._least_stir = LEAST_STIR * float(rise.take(self._cells[3]).mean())
        self._rows = _row_probes(empty)
        self._seen_s: dict[str, float] = {}  # when each trouble that is being undone last showed
        self._suspected: set[str] = set()
        self._veil = 1.0, 0.0  # the gain and offset that undo it
        self._grain = self._last_grain = self._blurred_grain = 0.0  # standard deviations, in grey levels
        self._mendable, self._searched_s, self._pause_s = False, -math.inf, 0.0
        self._ripples: Ripples | None = None

    @property
    def trouble(self) -> str | None:
        """The code of the fault to report, if the tracks suffer all the same."""
        return min(self._seen_s, key=["misted", "grainy", "rippling", "banded"].index, default=None)

    @property
    def beyond_repair(self) -> bool:
        """Ripples over a plain floor show at its few marks, but cannot be measured where the animals are."""
        return "rippling" in self._seen_s and not self._mendable

    @property
    def noise(self) -> float:
        """What is left in a restored view, if the grain is more than the reference had."""
        if "grainy" in self._seen_s:
            return self._blurred_grain
        return self._grain if self._grain > GRAINIER * self._scene.noise else 0

    def usual_edge_change(self, stack: Picture) -> float:
        """Return the `edge_change` of a scene, from pictures of its reference."""
        levels = [picture.take(self._cells).astype(np.float64) for picture in stack[:: 1 + len(stack) // 8]]
        changes = [middle_means(self._changes(*pair))[1] for pair in combinations(levels, 2)]
        return quantile(np.array(changes or [255]), 0.75)

    def examine(self, view: Frame, before: Frame, shift: complex) -> bool:
        """Decide what to undo from now on, given the frame `before`. Return whether that has changed."""
        if self._scene.motion_only:  # no part of the scene is known to be empty
            return False
        now, last = (_levels(each, self._cells) for each in (view, before))
        were, light, flat = set(self._seen_s), self._light(now), np.sort(self._changes(now, last)[0])
        # A third of a second gives ripples the time to outgrow the noise.
        earlier, self._examined = self._examined or before, view
        flats, steep = middle_means(self._changes(now, _levels(earlier, self._cells)))
        stirred = steep > max(STIRRED * flats, RESTLESS * self._scene.edge_change) + self._least_stir
        banded, misted = self._is_banded(view, before), self._is_misted(view, now, shift)
        grain = 0 if banded else flat[: PROBES // 2].mean() / LESSER_HALF * (self._veil[0] if misted else 1)
        scene, self._grain = self._scene, max(min(grain, self._last_grain), FADING * self._grain)
        harmful = HARMFUL * grain > scene.body.threshold * (1 if misted else light)
        found = {
            "banded": banded,
            "misted": misted,
            "grainy": harmful and grain > GRAINIER * scene.noise,
            "rippling": stirred and not banded and self._is_bent(view, earlier, light),
        }
        # What shows only once was a switched lamp or a knock. Mist needs no second picture.
        present = {code for code, there in found.items() if there}
        self._seen_s |= dict.fromkeys(present & {"misted", *were, *self._suspected}, view.time_s)
        self._suspected, self._last_grain = present, grain
        self._seen_s = {code: s for code, s in self._seen_s.items() if abs(view.time_s - s) < CALM_S}
        if not misted:
            self._seen_s.pop("misted", None)
        return were != set(self._seen_s)

    def restored(self, view: Frame) -> Frame:
        if self._seen_s.keys() <= {"grainy"}:
            return view
        picture = view.pixels
        if "banded" in self._seen_s:
            rows = cv2.blur(self._row_lights(view, self._rows)[:, None].astype(np.float32), (1, 3))
            picture = _picture(picture * (np.median(rows) / rows))
        if "misted" in self._seen_s:
            picture = _picture(picture * np.float32(self._veil[0]) + np.float32(self._veil[1]))
        if self._ripples and "rippling" in self._seen_s:
            picture = self._ripples.undone(picture, self._light(picture.take(self._cells)))
        return Frame(view.index, view.time_s, picture, local_s=view.local_s)

    def _light(self, levels: np.ndarray) -> float:
        return float((middle_means(levels[1:2])[0] + 1) / (self._range[1] + 1))

    def _changes(self, now: Floats, last: Floats) -> Floats:
        """Return the changes of the flat cells and of the steep ones, apart from that of the light."""
        changes = now[2:] - last[2:] * (self._light(now) / self._light(last))
        return np.abs(changes - quantile(changes[0], 0.5))

    def _row_lights(self, view: Frame, cells: Ints) -> Floats:
        ratios = (_levels(view, cells) + 2) / (self._scene.background.take(cells) + 2.0)
        return middle_means(ratios)

    def _is_banded(self, view: Frame, before: Frame) -> bool:
        cells = self._rows[:: max(1, len(self._rows) // ROWS_TRIED)]
        changes = np.log((_levels(view, cells) + BLACK) / (_levels(before, cells) + BLACK))
        changes.sort()
        changes -= quantile(changes[:, ROW_PROBES // 2], 0.5)
        # Noise and animals change some cells of a row; a band changes nearly all, and the same way.
        agreed = np.maximum(changes[:, ROW_PROBES // 5], -changes[:, -1 - ROW_PROBES // 5])
        return quantile(agreed, 0.6) > BANDED

    def _is_misted(self, view: Frame, levels: Floats, shift: complex) -> bool:
        """A veil takes contrast from both the broad and the fine pattern; a lamp or a blur, from only one."""
        (low, high), (dark, bright), marks = self._range, middle_means(levels[:2]), self._scene.landmarks
        if high - low < LEAST_RANGE or not OPAQUE < (bright - dark) / (high - low) < 1 or bright > 250:
            return False
        if math.log((bright + BLACK) / (dark + BLACK)) > VEILED * math.log((high + BLACK) / (low + BLACK)):
            return False
        # Less light lowers that ratio too, where the floor is nearly black; but a veil lifts the black.
        gain = (high - low) / (bright - dark)
        if low - gain * dark > -BLACK:
            return False
        self._veil = gain, low - gain * dark
        misfits = middle_means(np.abs(gain * (levels - dark) + low - self._learnt))
        if misfits[:2].max() > MISFIT * (high - low):
            return False
        return (
            not len(marks)
            or quantile(marks.contrasts_in(resized(view.pixels, marks.view.shape), shift), 0.75) < VEILED
        )

    def _is_bent(self, view: Frame, earlier: Frame, light: float) -> bool:
        waited_s = abs(view.time_s - self._searched_s)
        if waited_s < self._pause_s:
            return False
        scene, self._searched_s = self._scene, view.time_s
        if not self._ripples:
            self._ripples = Ripples(scene.background, scene.body.threshold)
            self._mendable = self._ripples.measurable_in(scene.roi)
        found = self._ripples.show_in(earlier.pixels, view.pixels, light, self._cells[3])
        if "rippling" in self._seen_s:
            self._pause_s = CALM_S / 4
        elif found or waited_s > 2 * LONGEST_PAUSE_S:
            self._pause_s = 0
        else:
            self._pause_s = min(2 * self._pause_s + 0.1, LONGEST_PAUSE_S)
        return found

    def smoothed(self, view: Frame) -> Frame:
        """Blur only what differs from the scene, whose edges stay sharp, and drop what is still grain.

        This draws the learnt scene into the view, so the camera must be checked without it.
        """
        if "grainy" not in self._seen_s:
            return view
        picture = view.pixels
        floor = self._scene.background * np.float32(self._light(picture.take(self._cells)))
        floor += cv2.resize(pooled(picture - floor, 2 * WIDE), picture.shape[::-1])
        rest = cv2.GaussianBlur(picture - floor, (0, 0), GRAIN_BLUR * self._scene.body.width)
        deviation = self._blurred_grain = max(quantile(np.abs(rest.take(self._cells[:3])), 0.68), 0.1)
        kept = (np.abs(rest) / deviation - CORED[0]) / (CORED[1] - CORED[0])
        return Frame(view.index, view.time_s, _picture(floor + rest * kept.clip(0, 1)), local_s=view.local_s)


def _row_probes(empty: Picture) -> Ints:
    """Return (rows, probes): cells spread over the brighter half of each row."""
    rows, columns = empty.shape
    brighter = np.sort(empty.argsort(axis=1, kind="stable")[:, columns // 2 :], axis=1)
    chosen = brighter[:, np.linspace(0, brighter.shape[1] - 1, ROW_PROBES).astype(int)]
    return np.asarray(chosen + columns * np.arange(rows)[:, None])


def _levels(view: Frame, cells: Ints) -> Floats:
    return greys(view.black, view.white).take(view.luma.take(cells)).astype(np.float64)


def _picture(levels: np.ndarray) -> Picture:
    return np.asarray(cv2.addWeighted(levels, 1, levels, 0, 0, dtype=cv2.CV_8U), np.uint8)

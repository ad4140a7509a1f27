"""Telling the objects from the empty scene, in a stack of pictures taken far apart in time."""

from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from arenawatch.arrays import Floats, Picture
from arenawatch.tracking.background import noise_floor
from arenawatch.tracking.blobs import Blobs, find_blobs
from arenawatch.tracking.look import Body
from arenawatch.tracking.pictures import BLACK, grown, quantile, ranked, resized

OUTLINE = 0.42  # of a body's strongest contrast: low enough for thin parts, above most shadows
UNCOVERED = 0.93  # the quantile of a cell over time that shows the floor, even where an animal mostly rests
PART = 0.25  # of a typical area: anything smaller is a speck or a limb, unless it is always there
IN_PIECES = 0.7
LOOKALIKE = 1.45  # factor within which a mark in the background must match a body to be a sleeper


@dataclass(frozen=True)
class Survey:
    stack: Picture
    background: Picture
    doubtful: Picture  # 255 where an object rested, so that the background is a guess
    level: float
    noise: float
    body: Body
    count: int


def survey(
    stack: Picture, roi: Picture, dark: bool | None, threshold: float | None, length: float | None
) -> Survey | None:
    """Return None if nothing moves. `dark`, `threshold` and `length` are learnt unless given."""
    median = ranked(stack, 0.5)
    noise = _noise(stack, median, roi)
    floor = noise_floor(noise)
    if dark is None:
        dark = _is_dark(stack, median, roi, floor)
    # From here on, objects are brighter than the background.
    pictures, usual = (~stack, ~median) if dark else (stack, median)
    empty = ranked(pictures, 1 - UNCOVERED)
    strongest = cv2.subtract(pictures.max(axis=0), empty) & roi
    contrast = _contrast(strongest, floor)
    if contrast is None:
        return None
    level = quantile((~empty if dark else empty)[strongest >= contrast / 2], 0.5)
    outline = threshold or max(floor, OUTLINE * contrast)
    scene = _Scene(pictures, usual, usual, roi, dark, level, floor).uncovered(empty, outline)
    gap = scene.gap(outline)
    body = scene.body(outline, gap, length)
    for _ in range(2):
        if body is None:
            return None
        scene = scene.without_sleepers(body)
        body = scene.body(threshold or max(floor, OUTLINE * body.peak * body.threshold), gap, length)
    return None if body is None else scene.result(body, noise)


def survey_still(stack: Picture, roi: Picture, body: Body) -> Survey | None:
    """Survey pictures in which nothing moves, for bodies of a size known from other footage."""
    median = ranked(stack, 0.5)
    noise = _noise(stack, median, roi)
    pictures, usual = (~stack, ~median) if body.dark else (stack, median)
    contrast = _contrast(cv2.subtract(usual, _opened(usual, body)) & roi, noise_floor(noise))
    if contrast is None:
        return None
    body = replace(body, threshold=contrast / body.peak)
    scene = _Scene(pictures, usual, usual, roi, body.dark, quantile(median[roi > 0], 0.5), noise_floor(noise))
    scene = scene.without_sleepers(body)
    found = scene.body(body.threshold, body.gap, None)
    return None if found is None else scene.result(found, noise)


@dataclass(frozen=True)
class _Scene:
    """Pictures and their background, inverted if need be so that the objects are bright."""

    pictures: Picture
    median: Picture
    background: Picture
    roi: Picture
    dark: bool
    level: float
    floor: float

    def limit(self, background: Picture, threshold: float) -> Picture:
        scale = (~background + np.float32(BLACK)) / np.float32(self.level + BLACK) if self.dark else 1
        limit = background + np.maximum(scale * np.float32(threshold), np.float32(min(self.floor, threshold)))
        return np.asarray(np.minimum(limit + 0.5, 255).astype(np.uint8) | ~self.roi)

    def blobs(self, threshold: float, gap: int) -> list[Blobs]:
        limit = self.limit(self.background, threshold)
        pictures = self.pictures[:: max(1, len(self.pictures) // 12)]
        return [find_blobs(cast(Picture, cv2.subtract(each, limit)), threshold, gap) for each in pictures]

    def uncovered(self, empty: Picture, threshold: float) -> "_Scene":
        """Where an animal mostly rested, take the background from the moments when it was away.

        Those are darker than usual, but so are a halo and a passer-by of the other shade: the floor is
        the candidate that is nearest to its surroundings.
        """
        around = _surroundings(self.median)
        candidates = [self.median, ranked(self.pictures, 0.25), empty]
        best = self.median
        for candidate in candidates[1:]:
            nearer = cv2.absdiff(candidate, around) < cv2.absdiff(best, around)
            best = np.where(nearer, candidate, best)
        rested = grown(cv2.subtract(self.median, best) > threshold / 2, 1) > 0
        return replace(self, background=np.where(rested, best, self.median))

    def gap(self, threshold: float) -> int:
        """Join across gaps if bodies are in pieces, which shows as a steep fall in the count of blobs."""
        counts = [sum(np.count_nonzero(b.area > 1) for b in self.blobs(threshold, gap)) for gap in (0, 1)]
        return 0 if counts[1] > IN_PIECES * counts[0] else 1 if counts[1] > IN_PIECES**2 * counts[0] else 2

    def body(self, threshold: float, gap: int, length: float | None) -> Body | None:
        found = self.blobs(threshold, gap)
        areas, lengths, widths, peaks = (
            np.concatenate([getattr(blobs, name) for blobs in found])
            for name in ("area", "length", "width", "peak")
        )
        if np.count_nonzero(areas >= 1) < len(found) / 3:
            return None
        # The median over pictures ignores a hand or a flash in a few of them.
        bulk = quantile(np.array([_weighted_median(blobs.area) for blobs in found if len(blobs)]), 0.5)
        whole = areas >= PART * bulk
        if length:
            whole = np.abs(np.log(lengths / length)) <= max(0.3, np.abs(np.log(lengths / length)).min())
        area = quantile(areas[whole], 0.5)
        single = whole & (areas <= LOOKALIKE * area) & (areas >= area / LOOKALIKE)
        size = length or quantile(lengths[single], 0.5)
        peak = 1 + quantile(peaks[single], 0.5) / threshold
        width = min(size, quantile(widths[single], 0.5))
        return Body(self.dark, threshold, peak, area, size, width, _smallest(found, area, size, peak), gap)

    def without_sleepers(self, body: Body) -> "_Scene":
        """Take out of the background the marks that look like a body, or that stir at their edges."""
        floor = _opened(self.background, body)
        limit = self.limit(floor, body.threshold)
        marks = find_blobs(cast(Picture, cv2.subtract(self.background, limit)), body.threshold, body.gap)
        if not len(marks):
            return self
        ratios = np.log([marks.area / body.area, marks.length / body.length, marks.width / body.width])
        contrast = np.abs(np.log((1 + marks.peak / body.threshold) / body.peak))
        alike = (np.abs(ratios).max(axis=0) < np.log(LOOKALIKE)) & (contrast < np.log(LOOKALIKE) / 2)
        border = np.concatenate([marks.labels[[0, -1]].ravel(), marks.labels[:, [0, -1]].ravel()])
        alike[border[border > 0] - 1] = False  # the rest of it is out of sight
        near = grown(np.asarray(marks.labels > 0), 1) > 0
        owner = cv2.dilate(marks.labels.astype(np.float32), np.ones((3, 3), np.uint8))[near].astype(np.intp)
        moving = self.pictures[:, near] > self.limit(self.background, body.threshold)[near]
        stirs = np.mean([np.bincount(owner, row, len(marks) + 1)[1:] > 0 for row in moving], axis=0)
        stirring = (stirs > 0.75) & (contrast < np.log(LOOKALIKE)) & (marks.length < 3 * body.length)
        sleepers = np.concatenate([[False], alike | stirring])[marks.labels]
        lifted = grown(sleepers, 2 + int(body.width / 3)) > 0
        return replace(self, background=np.where(lifted, floor, self.background))

    def result(self, body: Body, noise: float) -> Survey:
        counts = [
            np.maximum(1, np.floor(blobs.area[blobs.area >= body.smallest_area] / body.area + 0.4)).sum()
            for blobs in self.blobs(body.threshold, body.gap)
        ]
        background = ~self.background if self.dark else self.background
        doubtful = grown(self.background != self.median, 1 + round(body.width)) * np.uint8(255)
        stack, count = ~self.pictures if self.dark else self.pictures, round(quantile(np.array(counts), 0.5))
        return Survey(stack, background, doubtful, self.level, noise, body, max(1, count))


def _noise(stack: Picture, median: Picture, roi: Picture) -> float:
    """The standard deviation of a normal distribution with the same upper quartile of differences."""
    cells = np.flatnonzero(roi)[:: max(1, roi.size // 4000) | 1]
    differences = stack.reshape(len(stack), -1)[:, cells].astype(np.int16) - median.take(cells)
    return quantile(np.abs(differences), 0.75) / 1.15


def _is_dark(stack: Picture, median: Picture, roi: Picture, floor: float) -> bool:
    """Where the picture changes, the extreme that differs more from the surroundings is the object."""
    around = _surroundings(median)
    change = cv2.subtract(stack.max(axis=0), stack.min(axis=0)) & roi
    busy = change > max(floor, change.max() / 3)
    low, high = stack[:, busy].min(axis=0), stack[:, busy].max(axis=0)
    lean = low.astype(np.float64) + high - 2.0 * around[busy]
    return bool((lean * change[busy]).sum() < 0)


def _surroundings(picture: Picture) -> Picture:
    """The median over about a sixth of the picture's length."""
    small = resized(picture, tuple(max(1, size * 96 // max(picture.shape)) for size in picture.shape))
    return resized(cast(Picture, cv2.medianBlur(small, 15)), picture.shape)


def _contrast(strongest: Picture, floor: float) -> float | None:
    """Return the contrast of the objects, from each cell's greatest difference from the background."""
    values = strongest[strongest > 1.5 * floor].astype(np.float64)
    if len(values) < 12:
        return None
    values.sort()
    weight = (values**3).cumsum()  # noise is wide but faint
    return float(values[weight.searchsorted(weight[-1] / 2)])


def _opened(background: Picture, body: Body) -> Picture:
    """The background without anything bright that is narrower than two bodies side by side."""
    side = 2 * round(1.5 * body.width) + 3
    smooth = cv2.medianBlur(background, 3)
    return cast(Picture, cv2.morphologyEx(smooth, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)))


def _weighted_median(areas: Floats) -> float:
    ordered = np.sort(areas)
    total = (ordered**0.7).cumsum()  # between counting specks and being ruled by one large thing
    return float(ordered[total.searchsorted(total[-1] / 2)])


def _smallest(found: list[Blobs], area: float, length: float, peak: float) -> float:
    """Small blobs are objects too if nearly every picture has one that is far from all large ones."""
    loners = []
    for blobs in found:
        small = (blobs.area < PART * area) & (blobs.area >= 2) & (blobs.peak > 0.2 * peak * blobs.threshold)
        apart = np.abs(blobs.centre[small][:200, None] - blobs.centre[blobs.area >= PART * area]) > 1.5 * length
        loners.append(blobs.area[small][:200][apart.all(axis=1)].max(initial=0))
    return quantile(np.array(loners), 0.2) / 2 or PART * area

"""Background sampling: telling the objects from the empty scene, in pictures taken far apart in time.

The median of the pictures is the first guess at the background. Animals that rest leave spots in it, which
are found by comparing it with their surroundings, and painted over.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.vision.learning.sizes import LOOKALIKE, count_bodies, typical_body, unhuddled
from arenawatch.vision.scene.levels import BLACK, noise_floor, quantile, ranked
from arenawatch.vision.scene.model import Body
from arenawatch.vision.scene.pictures import disc, grown, probes, surroundings
from arenawatch.vision.segmentation.blobs import Blobs, find_blobs
from arenawatch.vision.segmentation.foreground import Limit

OUTLINE = 0.42  # of a body's strongest contrast: low enough for thin parts, above most shadows
UNCOVERED = 0.93  # the quantile of a cell over time that shows the floor, even where an animal mostly rests
SLEEPER_CORE = 0.7  # of that contrast: above most marks on a floor
ON_MARKS = 1.2  # factor within which a spot among marks must match a body, since so many nearly do
STIRRED = 0.2  # a spot is an animal if this share of it is at times bare floor
IN_PIECES = 0.7  # bodies are in pieces if joining across small gaps leaves under this share of the blobs
TAIL = 0.25  # share of the cells at half the contrast that reach all of it, below which they are noise
MIN_CHANGED = 12  # cells; if fewer ever change, nothing moves


@dataclass(frozen=True)
class SceneEstimate:
    stack: Picture
    roi: Picture
    background: Picture
    doubtful: Picture  # 255 where an object rested, so that the background is a guess
    level: float
    noise: float
    body: Body
    count: int
    thresholds: Picture | None = None
    clutter: Picture | None = None


def estimate_scene(
    stack: Picture, roi: Picture, dark: bool, threshold: float | None, length: float | None
) -> SceneEstimate | None:
    """Return None if nothing moves. `threshold` and `length` are learnt unless given."""
    median = ranked(stack, 0.5)
    noise = noise_of(stack, median, roi)
    floor = noise_floor(noise)
    # From here on, objects are brighter than the background.
    pictures, usual = (~stack, ~median) if dark else (stack, median)
    empty = ranked(pictures, 1 - UNCOVERED)
    strongest = (pictures.max(axis=0) - empty) & roi
    contrast = _contrast(strongest, floor)
    if contrast is None:
        return None
    level = quantile((~empty if dark else empty)[strongest >= contrast / 2], 0.5)
    outline = threshold or max(floor, OUTLINE * contrast)
    around, bare = surroundings(usual), surroundings(empty)
    around = np.where(cv2.subtract(around, bare) > outline / 2, bare, around)  # a heap outlasts the median
    scene = Stack(pictures, usual, around, usual, roi, dark, level, floor)
    scene = scene.without_resters(empty, outline)
    gap = scene.gap(outline)
    body = scene.body(outline, gap, length)
    if body and (narrow := scene.within_walls(body)):
        scene = narrow.without_resters(empty, outline)
    for _ in range(2):
        if body is None:
            return None
        scene = scene.without_sleepers(body)
        body = scene.body(threshold or max(floor, OUTLINE * body.peak * body.threshold), gap, length)
    return None if body is None else scene.without_sleepers_on_marks(body).result(body, noise)


def estimate_still_scene(stack: Picture, roi: Picture, body: Body) -> SceneEstimate | None:
    """Estimate from pictures in which nothing moves, for bodies of a size known from other footage."""
    median = ranked(stack, 0.5)
    noise = noise_of(stack, median, roi)
    pictures, usual = (~stack, ~median) if body.dark else (stack, median)
    around = surroundings(usual)
    contrast = _contrast((np.maximum(usual, around) - around) & roi, noise_floor(noise))
    if contrast is None:
        return None
    body = replace(body, threshold=contrast / body.peak)
    level = quantile(median[roi > 0], 0.5)
    scene = Stack(pictures, usual, around, usual, roi, body.dark, level, noise_floor(noise)).without_sleepers(
        body
    )
    found = scene.body(body.threshold, body.gap, None)
    return None if found is None else scene.result(found, noise)


@dataclass(frozen=True)
class Stack:
    """Pictures and their background, inverted if need be so that the objects are bright."""

    pictures: Picture
    median: Picture
    around: Picture  # the median, with all that is small smoothed away
    background: Picture
    roi: Picture
    dark: bool
    level: float
    floor: float

    def limit(self, background: Picture, threshold: float) -> Limit:
        scale = (~background + np.float32(BLACK)) / np.float32(self.level + BLACK) if self.dark else 1
        limit = background + np.maximum(scale * np.float32(threshold), np.float32(min(self.floor, threshold)))
        return Limit(np.minimum(limit + 0.5, 255).astype(np.uint8) | ~self.roi, False, threshold)

    def blobs(self, threshold: float, gap: int) -> list[Blobs]:
        limit = self.limit(self.background, threshold)
        pictures = self.pictures[:: max(1, len(self.pictures) // 12)]
        return [blobs_in(picture, limit, gap) for picture in pictures]

    def spots(self, threshold: float, gap: int) -> Blobs:
        """What stands out of the background as an object would."""
        return blobs_in(self.background, self.limit(self.around, threshold), gap)

    def within_walls(self, body: Body) -> "Stack | None":
        """Take the surroundings from close by, where the floor is a small patch such as a lit well.

        Return None if there is no such place.
        """
        patch = cv2.subtract(self.around, self.median) > body.threshold
        if not patch.any():
            return None
        brush = disc(0.6 * body.length)
        patch = grown(cv2.morphologyEx(patch.view(np.uint8), cv2.MORPH_OPEN, brush), len(brush)) > 0
        return (
            replace(self, around=np.where(patch, close_by(self.median, body), self.around))
            if patch.any()
            else None
        )

    def without(self, spots: Blobs, chosen: np.ndarray) -> "Stack":
        """Paint the chosen spots, and their fringes, over with their surroundings."""
        cells = np.zeros_like(self.roi)
        cells.put(spots.flat[chosen.repeat(spots.sizes)], 1)
        return replace(self, background=np.where(grown(cells, 2) > 0, self.around, self.background))

    def without_resters(self, empty: Picture, threshold: float) -> "Stack":
        """Take out the spots that are at times partly gone: animals that rested for most of the time."""
        spots = self.spots(threshold, 1)
        bare = cv2.subtract(self.background, empty).take(spots.flat) > 0.7 * threshold
        gone = np.add.reduceat(bare, spots.starts, dtype=np.float64) / spots.sizes > STIRRED
        scene = self.without(spots, gone)
        # Where the floor itself was seen, that is better than a guess.
        seen = (scene.background != self.background) & (cv2.absdiff(empty, self.around) < threshold / 2)
        lower = ranked(self.pictures, 0.25)
        floor = np.where(cv2.absdiff(lower, self.around) < cv2.absdiff(empty, self.around), lower, empty)
        return replace(scene, background=np.where(seen, floor, scene.background))

    def gap(self, threshold: float) -> int:
        """Join across gaps if bodies are in pieces, which shows as a steep fall in the count of blobs."""
        counts = [sum(np.count_nonzero(b.area > 1) for b in self.blobs(threshold, gap)) for gap in (0, 1)]
        return 0 if counts[1] > IN_PIECES * counts[0] else 1 if counts[1] > IN_PIECES**2 * counts[0] else 2

    def body(self, threshold: float, gap: int, length: float | None) -> Body | None:
        return typical_body(unhuddled(self.blobs(threshold, gap)), self.dark, gap, length)

    def without_sleepers(self, body: Body) -> "Stack":
        """Take out the spots that look just like a body: animals that never stirred."""
        spots = self.spots(body.threshold, body.gap)
        sized = np.abs(np.log(spots.area / body.area)) < np.log(LOOKALIKE)
        return self.without(spots, sized & lookalikes(spots, body, LOOKALIKE))

    def without_sleepers_on_marks(self, body: Body) -> "Stack":
        """A sleeper on a line or among stones shows its own shape only at a higher threshold."""
        core = self.body(SLEEPER_CORE * body.peak * body.threshold, body.gap, None)
        if core is None:
            return self
        close = replace(self, around=close_by(self.background, body))
        spots = close.spots(core.threshold, core.gap)
        close = close.without(spots, lookalikes(spots, core))
        # A dark mark takes from an opaque body's contrast, but leaves its grey as it is.
        found, margin = self.blobs(body.threshold, body.gap), (1 - SLEEPER_CORE) * body.peak * body.threshold
        grey = quantile(np.concatenate([each.shade[each.area >= body.smallest_area] for each in found]), 0.5)
        levels = np.maximum(close.around + margin, grey - margin).clip(0, 255).astype(np.uint8)
        spots = blobs_in(close.background, Limit(levels | ~self.roi, False, margin), body.gap)
        return close.without(spots, lookalikes(spots, replace(core, peak=2)))

    def result(self, body: Body, noise: float) -> SceneEstimate:
        counts = [count_bodies(blobs, body) for blobs in unhuddled(self.blobs(body.threshold, body.gap))]
        background = ~self.background if self.dark else self.background
        doubtful = grown(self.background != self.median, round(body.length)) * np.uint8(255)
        stack, count = ~self.pictures if self.dark else self.pictures, round(quantile(np.array(counts), 0.5))
        return SceneEstimate(stack, self.roi, background, doubtful, self.level, noise, body, max(1, count))


def lookalikes(spots: Blobs, body: Body, within: float = ON_MARKS) -> np.ndarray:
    """Return which spots have a body's length, width and contrast."""
    ratios = np.log([spots.length / body.length, spots.width / body.width])
    contrast = np.abs(np.log((1 + spots.peak / spots.threshold) / body.peak))
    alike = (np.abs(ratios).max(axis=0) < np.log(within)) & (contrast < np.log(LOOKALIKE) / 2)
    rows, columns = spots.shape
    at_border = (spots.cells.real % (columns - 1) == 0) | (spots.cells.imag % (rows - 1) == 0)
    alike &= ~np.logical_or.reduceat(at_border, spots.starts)  # the rest of it is out of sight
    return np.asarray(alike)


def close_by(picture: Picture, body: Body) -> Picture:
    """Return the picture without what is bright and no larger than a body."""
    return np.asarray(cv2.morphologyEx(picture, cv2.MORPH_OPEN, disc(0.6 * body.length)), np.uint8)


def blobs_in(picture: Picture, limit: Limit, gap: int) -> Blobs:
    """One picture at a time, because a threshold on trial may pass most of its cells."""
    return find_blobs([limit.passed_in(Frame(0, 0, picture))], gap)[0]


def noise_of(stack: Picture, median: Picture, roi: Picture) -> float:
    """The standard deviation of a normal distribution with the same upper quartile of differences."""
    cells = probes(roi, 4000)
    differences = stack.reshape(len(stack), -1)[:, cells].astype(np.int16) - median.take(cells)
    return quantile(np.abs(differences), 0.75) / 1.15


def seems_dark(stack: Picture, roi: Picture) -> bool:
    """Where the picture changes, the extreme that differs more from the surroundings is the object."""
    median = ranked(stack, 0.5)
    around, floor = surroundings(median), noise_floor(noise_of(stack, median, roi))
    low, high = stack.min(axis=0), stack.max(axis=0)
    change = (high - low) & roi
    busy = change > max(floor, change.max() / 3)
    lean = low[busy].astype(np.float64) + high[busy] - 2.0 * around[busy]
    return bool((lean * change[busy]).sum() < 0)


def _contrast(strongest: Picture, floor: float) -> float | None:
    """Return the contrast of the objects, from each cell's greatest difference from the background."""
    values = strongest[strongest > 1.5 * floor].astype(np.float64)
    if len(values) < MIN_CHANGED:
        return None
    values.sort()
    weight = (values**3).cumsum()  # noise is wide but faint
    contrast = float(values[weight.searchsorted(weight[-1] / 2)])
    # Compression gives noise a long tail, which thins out quickly. Objects reach their contrast often.
    thins_out = np.count_nonzero(strongest >= contrast) < TAIL * np.count_nonzero(strongest >= contrast / 2)
    return None if thins_out and contrast < 4 * floor else contrast

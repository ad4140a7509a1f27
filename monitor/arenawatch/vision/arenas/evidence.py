"""The two things that give a grid away: the edges of the still picture, and where animals were sighted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Ints, Picture
from arenawatch.vision.scene.levels import BLACK, ranked
from arenawatch.vision.scene.pictures import resized

SIDE_PX = 960  # the longer side, at most; a well of a 384-well plate is then over 30 pixels wide
LEAST_CHANGE = 6  # grey levels; compression alone makes smaller differences
OUTLINE = 0.35  # of the strongest changes: a fainter one is a shadow or a reflection
SHAKE = 0.4  # of an edge's contrast: what a trembling camera changes beside it
SIZES = 8.0  # factor about the median area, beyond which a change is a speck or a hand
PLAIN_EDGE = 4.0  # times the median slope. Steeper edges count no more, so that glare cannot drown a wall
LEAST_SLOPE = 0.002  # of the light, for each pixel: the rounding of grey levels


@dataclass(frozen=True)
class Evidence:
    still: np.ndarray  # the logarithm of the usual picture, so that a wall is as plain in dim light
    sightings: Floats  # (n, 2)
    moments: Ints  # the picture that each is from
    plain_slope: float

    @cached_property
    def places(self) -> Floats:
        """The sightings, with an animal at rest counted once."""
        return self.sightings[np.unique(self.sightings // 2, axis=0, return_index=True)[1]]

    @cached_property
    def edges(self) -> np.ndarray:
        """Return (rows, columns, 2): the slopes across and down, together at most 1."""
        across, down = (slope - _typical(slope) for slope in _slopes(self.still))
        return np.asarray(
            np.dstack([across, down]) / np.hypot(np.hypot(across, down), self.plain_slope)[..., None]
        )

    def warped(self, homography: Floats, size: tuple[int, int]) -> "Evidence":
        still = cv2.warpPerspective(self.still, homography, size, borderMode=cv2.BORDER_REPLICATE)
        return Evidence(still, projected(self.sightings, homography), self.moments, self.plain_slope)


def gather(pictures: Sequence[Picture], roi: Picture) -> Evidence:
    """Take pictures from all over a recording. Only sightings inside `roi` count."""
    shape = tuple(max(1, round(side / reduction(roi.shape))) for side in roi.shape)
    stack = np.stack([resized(picture, shape) for picture in pictures])
    sparse = stack[:, ::16, ::16]
    gains = np.median((ranked(sparse, 0.5) + BLACK) / (sparse + BLACK), axis=(1, 2))
    for picture, gain in zip(stack, gains, strict=True):
        cv2.addWeighted(
            cv2.GaussianBlur(picture, (3, 3), 0.7), gain, picture, 0, BLACK * (gain - 1), dst=picture
        )
    usual = ranked(stack, 0.5)
    still = cv2.GaussianBlur(np.log(usual + np.float32(4 * BLACK)), (0, 0), 0.8)
    plain_slope = PLAIN_EDGE * max(float(np.median(np.hypot(*_slopes(still))[::4, ::4])), LEAST_SLOPE)
    return Evidence(still, *_sightings(stack, usual, resized(roi, shape)), plain_slope)


def reduction(shape: tuple[int, ...]) -> float:
    """How many pixels of a picture make one of the evidence."""
    return max(1, max(shape) / SIDE_PX)


def _slopes(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(picture, -1, 1, 0, scale=1 / 8), cv2.Sobel(picture, -1, 0, 1, scale=1 / 8)


def _typical(slope: np.ndarray) -> np.ndarray:
    """The median over a wide neighbourhood, which is the slope of the light."""
    coarse = cv2.medianBlur(cv2.blur(slope, (5, 5))[::24, ::24].copy(), 5)
    return cv2.resize(cv2.blur(coarse, (3, 3)), slope.shape[::-1])


def projected(points: Floats, homography: Floats) -> Floats:
    moved = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(moved[..., :2] / moved[..., 2:])


def _sightings(stack: Picture, usual: Picture, roi: Picture) -> tuple[Floats, Ints]:
    """Return the centres of whatever differs from the usual picture, in either direction, and when."""
    edges = cv2.morphologyEx(usual, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    allowed = np.where(roi > 127, edges * np.float32(SHAKE), 255).astype(np.uint8)
    changes = [cv2.subtract(cv2.absdiff(picture, usual), allowed) for picture in stack]
    strongest = np.median([change.max() for change in changes])
    noise = np.quantile([change[::8, ::8] for change in changes], 0.9)
    limit = max(LEAST_CHANGE, OUTLINE * strongest, 4 * noise)
    found = []
    for change in changes:
        outlines, _ = cv2.findContours(
            (change > limit).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        boxes = np.reshape([cv2.boundingRect(outline) for outline in outlines], (-1, 4))
        found.append(np.column_stack([boxes[:, :2] + (boxes[:, 2:] - 1) / 2, boxes[:, 2] * boxes[:, 3]]))
    moments = np.arange(len(found)).repeat([len(each) for each in found])
    centres, areas = np.split(np.concatenate(found), [2], axis=1)
    if not len(areas):
        return centres, moments
    typical = np.quantile(areas, 0.5, weights=np.sqrt(areas), method="inverted_cdf")
    kept = np.abs(np.log(areas[:, 0] / typical)) < np.log(SIZES)
    return centres[kept], moments[kept]

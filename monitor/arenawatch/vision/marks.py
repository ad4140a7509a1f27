"""Pointing out, on a drawn picture, the arenas and the places that an event is about."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np

from arenawatch.core.arrays import Floats, Picture
from arenawatch.vision.drawing import write

MARK_COLOUR, BLACK = (255, 60, 60), (0, 0, 0)
CLEAR_PX = 4  # a highlight lies outside the wall, so that it hides no animal at the rim
MOST_CLOSE_UPS = 3
CLOSE_UP = 0.42  # of each side of the picture, at most
AROUND_ARENA, AROUND_RING = 1.2, 3.5  # how much a close-up shows, in sizes of its subject
LEAST_ZOOM = 1.15  # a close-up that enlarges less would only hide the picture

Enlarge = Callable[[Floats, float, tuple[int, int]], Picture]  # from a top left corner, by a zoom, to a size


def mark(
    picture: Picture, outlines: Mapping[str, Floats], points: Floats, ring_px: float, enlarge: Enlarge
) -> None:
    """Draw on an RGB picture. The close-ups are of the points, or of the arenas if there are none."""
    _highlight(picture, list(outlines.values()), points, ring_px)
    for name, corners in outlines.items():
        left, top = corners.min(axis=0).astype(int).tolist()
        write(picture, name, (left, max(top - 2 * CLEAR_PX, 12)), (255, 255, 255), 1)
    subjects = [("", point, np.full(2, 2 * ring_px * AROUND_RING)) for point in points] or [
        (name, (corners.min(axis=0) + corners.max(axis=0)) / 2, np.ptp(corners, axis=0) * AROUND_ARENA + 1)
        for name, corners in outlines.items()
    ]
    subjects, size = subjects[:MOST_CLOSE_UPS], np.array(picture.shape[1::-1])
    room = size * (CLOSE_UP, min(CLOSE_UP, 0.9 / max(1, len(subjects))))
    marked = np.concatenate([points, *outlines.values()])
    # They go in the corner that is furthest from anything marked.
    corners = np.array([[1, 0], [0, 0], [1, 1], [0, 1]])
    right, below = max(
        corners,
        key=lambda corner: np.abs((marked - corner * size) / (room * (1, len(subjects)))).max(axis=1).min(),
    )
    used = 0
    for name, centre, extent in subjects:
        if (zoom := float((room / extent).min())) < LEAST_ZOOM:
            continue
        origin, (width, height) = centre - extent / 2, np.maximum(extent * zoom, 1).astype(int).tolist()
        inset = enlarge(origin, zoom, (width, height))
        _highlight(
            inset,
            [(each - origin) * zoom for each in outlines.values()],
            (points - origin) * zoom,
            ring_px * zoom,
        )
        cv2.rectangle(inset, (0, 0), (width - 1, height - 1), (255, 255, 255), 3)
        write(inset, name, (6, 18), (255, 255, 255), 1)
        left, top = (size[0] - width) * right, size[1] - height - used if below else used
        picture[top : top + height, left : left + width] = inset
        used += height


def _highlight(picture: Picture, outlines: list[Floats], points: Floats, ring_px: float) -> None:
    """The black edge shows on any floor, and to those who cannot tell red from grey."""
    for colour, thickness in ((BLACK, 5), (MARK_COLOUR, 3)):
        for corners in outlines:
            outward = corners - corners.mean(axis=0)
            grown = corners + CLEAR_PX * outward / (np.hypot(*outward.T)[:, None] + 1e-9)
            cv2.polylines(picture, [np.rint(grown).astype(np.int32)], True, colour, thickness, cv2.LINE_AA)
        for point in np.rint(points).astype(int).tolist():
            cv2.circle(picture, point, round(ring_px), colour, thickness, cv2.LINE_AA)

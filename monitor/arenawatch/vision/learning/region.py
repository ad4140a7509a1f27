"""The region of interest, from what a user types to a mask."""

import os
from pathlib import Path

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.core.errors import InputError
from arenawatch.vision.scene.pictures import same_aspect

FORMS = "give X,Y,WIDTH,HEIGHT for a rectangle, X,Y,RADIUS for a circle, or a mask image"


def region_mask(roi: str | None, width: int, height: int) -> Picture:
    """Return a mask the size of the frame that is 255 inside the region."""
    if roi is None:
        return np.full((height, width), 255, np.uint8)
    is_file = os.path.isfile(roi)  # noqa: PTH113 (pathlib raises on text that cannot be a name)
    inside = _painted(Path(roi), width, height) if is_file else _shape(roi, width, height)
    if not inside.any():
        raise InputError(f"The region {roi} holds no part of the {width}×{height} picture; {FORMS}.")
    return inside.astype(np.uint8) * np.uint8(255)


def _shape(roi: str, width: int, height: int) -> np.ndarray:
    try:
        numbers = [float(part) for part in roi.split(",")]
    except ValueError:
        numbers = []
    ys, xs = np.ogrid[:height, :width]
    match numbers:
        case [x, y, wide, high]:
            return np.asarray((xs >= x) & (xs < x + wide) & (ys >= y) & (ys < y + high))
        case [x, y, radius]:
            return np.asarray(np.hypot(xs - x, ys - y) < radius)
    raise InputError(f"The region {roi} is neither a shape nor a file; {FORMS}.")


def _painted(path: Path, width: int, height: int) -> np.ndarray:
    data = np.fromfile(path, np.uint8)
    image = cv2.imdecode(data, cv2.IMREAD_UNCHANGED) if data.size else None
    if image is None:
        raise InputError(f"The mask {path} is not an image; save it as a PNG, white where objects count.")
    if not same_aspect(image.shape[1], image.shape[0], width, height):
        raise InputError(
            f"The mask {path} is {image.shape[1]}×{image.shape[0]} but the picture is {width}×{height}; "
            "paint the mask over a frame of this footage."
        )
    channels = np.atleast_3d(image).astype(np.float32)
    paint = channels[..., :3].max(axis=2)
    if channels.shape[2] == 4:  # what is transparent was not painted
        paint = paint * channels[..., 3] if paint.any() else channels[..., 3]
    return np.asarray(cv2.resize(paint, (width, height)) > paint.max() / 2)

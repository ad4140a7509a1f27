"""Paths drawn as a camera would see them. Pixel (0, 0) has its centre at x = 0, y = 0."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from arenawatch.core.arrays import Floats
from arenawatch.observations import Frame
from arenawatch.sources.video.encoding import VideoWriter

BODY_ASPECT = 0.4  # width over length
DARK_ON_BRIGHT, BRIGHT_ON_DARK = (195.0, 45.0), (40.0, 215.0)  # grey levels of the floor and of a body
VIGNETTE, SLOPE = 0.11, 0.06  # share of the light lost toward each edge, and from left to right
TEXTURE = {(9, 6): 0.02, (48, 32): 0.012, (240, 160): 0.012}  # contrast of the floor's grain, by cells
SHADE_SPREAD = 8.0  # grey levels between individuals


def render(
    times_s: Floats,
    paths: Floats,
    *,
    size: tuple[int, int] = (720, 480),
    body_px: float = 18,
    seed: int = 0,
    aspect: float = BODY_ASPECT,
    bright: bool = False,
    noise: float = 2.0,
    arena: int = 0,
    shading: Floats | float = 1.0,
) -> Iterator[Frame]:
    """Draw `paths` (frames, objects, 2), skipping NaN, as bodies `body_px` long and `aspect` times as wide.

    `seed` sets the sensor's noise, of `noise` grey levels, and each body's shade. Only `arena` sets the
    floor, which is the same at every `size`. `bright` draws bright bodies on a dark floor. `shading`
    multiplies the floor, to draw walls.
    """
    rng = np.random.default_rng([seed, 2])
    floor_level, body_level = BRIGHT_ON_DARK if bright else DARK_ON_BRIGHT
    floor = (floor_level * shading * _floor(size, arena)).clip(0, 255).round().astype(np.uint8)
    shades = rng.uniform(body_level - SHADE_SPREAD, body_level + SHADE_SPREAD, size=(paths.shape[1],))
    # Each frame takes its noise from another place in one long strip, which costs no new random numbers.
    grain = (noise * rng.standard_normal(2 * floor.size, np.float32)).round().clip(-127, 127).astype(np.int8)
    for index, (time_s, xy, headings) in enumerate(
        zip(times_s, paths, _headings(paths, body_px), strict=True)
    ):
        picture = floor.copy()
        near = (np.abs(xy - np.divide(size, 2)) < np.divide(size, 2) + body_px).all(axis=1)
        corners, covers = _bodies(xy[near], headings[near], body_px, aspect)
        for (left, top), cover, shade in zip(corners.tolist(), covers, shades[near], strict=True):
            patch = picture[max(top, 0) : max(top + len(cover), 0), max(left, 0) : max(left + len(cover), 0)]
            shown = cover[max(-top, 0) :, max(-left, 0) :][: patch.shape[0], : patch.shape[1]]
            patch[:] = patch + shown * (shade - patch) + 0.5
        sensor = grain[rng.integers(floor.size) :][: floor.size].reshape(floor.shape)
        yield Frame(index, float(time_s), np.asarray(cv2.add(picture, sensor, dtype=cv2.CV_8U), np.uint8))


def write_video(path: Path, frames: Iterable[Frame], fps: float, *, overwrite: bool = False) -> None:
    with VideoWriter(path, fps, overwrite=overwrite) as writer:
        for frame in frames:
            writer.write(frame.pixels, frame.time_s)


def _floor(size: tuple[int, int], arena: int) -> Floats:
    rng = np.random.default_rng([arena, 3])
    x, y = np.linspace(-1, 1, size[0]), np.linspace(-1, 1, size[1])[:, None]
    light: Floats = 1 - VIGNETTE * (x**2 + y**2) - SLOPE / 2 * x
    for cells, contrast in TEXTURE.items():
        light *= 1 + contrast * cv2.resize(
            rng.standard_normal(cells[::-1]), size, interpolation=cv2.INTER_CUBIC
        )
    return light


def _headings(paths: Floats, body_px: float) -> Iterator[Floats]:
    """Yield angles. Each body drags its tail behind it, so that it neither spins at rest nor with jitter."""
    tails = np.full(paths.shape[1], np.nan, complex)
    for xy in paths:
        centres = xy[:, 0] + 1j * xy[:, 1]
        angles = np.angle(centres - tails)
        angles = np.where(np.isfinite(angles), angles, np.arange(len(angles)))
        tails = np.where(np.isfinite(centres), centres - body_px / 3 * np.exp(1j * angles), tails)
        yield angles


def _bodies(xy: Floats, headings: Floats, body_px: float, aspect: float) -> tuple[Floats, Floats]:
    """Return each ellipse's top left corner (n, 2) and the share of each pixel that it covers (n, k, k)."""
    reach = int(body_px / 2) + 2
    corners = np.round(xy).astype(int) - reach
    offsets = (np.arange(2 * reach + 1) + (corners - xy)[..., None]).astype(np.float32)
    dx, dy = offsets[:, 0, None, :], offsets[:, 1, :, None]
    cos, sin = (f(headings).astype(np.float32)[:, None, None] for f in (np.cos, np.sin))
    long, short = body_px / 2, body_px * aspect / 2
    along, across = ((dx * cos + dy * sin) / long) ** 2, ((dy * cos - dx * sin) / short) ** 2
    radius = np.sqrt(along + across) + 1e-6
    # The radius over its gradient is the distance to the outline in pixels, to first order.
    inside_px = (1 - radius) * radius / (np.sqrt(along / long**2 + across / short**2) + 1e-6 / long)
    return corners, np.clip(inside_px + 0.5, 0, 1)

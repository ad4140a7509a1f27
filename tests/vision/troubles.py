"""What goes wrong with cameras. Each trouble changes a picture, given the seconds since it began."""

from functools import cache, partial

import cv2
import numpy as np

from arenawatch.observations import Frame
from arenawatch.sources.video.clock import Clock
from tests.vision.clips import FPS, shifted


@cache
def _noise(shape):
    """Grain of about 3 px, twice the picture's height, from which each frame takes another part."""
    coarse = np.random.default_rng(0).standard_normal((2 * shape[0] // 3, 2 * shape[1] // 3), np.float32)
    return cv2.resize(coarse, (2 * shape[1], 2 * shape[0]), interpolation=cv2.INTER_CUBIC)


def _random(time_s):
    return np.random.default_rng(round(1000 * time_s))


def grain(pixels, time_s, light, level):
    top, left = _random(time_s).integers(pixels.shape)
    return (
        np.float32(light) * pixels
        + level * _noise(pixels.shape)[top:, left:][: len(pixels), : pixels.shape[1]]
    )


def ripples(pixels, time_s, px):
    y, x = np.indices(pixels.shape, np.float32)
    across = x + px * np.sin(y / 11 + x / 29 + np.float32(7 * time_s))
    down = y + px * np.sin(x / 13 - y / 37 + np.float32(9 * time_s))
    return cv2.remap(pixels, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)


def shake(pixels, time_s, px):
    return shifted(pixels, *_random(time_s).uniform(-px, px, 2))


def bands(pixels, time_s, depth):
    rows = np.arange(len(pixels), dtype=np.float32)[:, None]
    return pixels * (1 + depth * np.sin(2 * np.pi * (rows / 70 + 1.7 * time_s)))


def mist(pixels, time_s, most):
    """It thickens for 10 s."""
    veil = most * min(1, time_s / 10)
    return (1 - veil) * cv2.GaussianBlur(pixels * np.float32(1), (0, 0), 0.01 + 2.5 * veil) + veil * 170


def clock(pixels, time_s):
    text = f"2027-03-01 09:{time_s // 60:02.0f}:{time_s % 60:04.1f}"
    for ink, thickness in ((0, 3), (255, 1)):
        cv2.putText(pixels, text, (8, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, thickness, cv2.LINE_AA)
    return pixels


class Held:
    """The picture stands for `seconds` in every 11, changed a little as by a second encoding."""

    def __init__(self, seconds):
        self._seconds, self._shown = seconds, None

    def __call__(self, pixels, time_s):
        if not 2 < time_s % 11 < 2 + self._seconds:
            self._shown = pixels
        return self._shown | _random(time_s).integers(0, 2, pixels.shape, np.uint8)


def bursts(pixels, _):
    """The pictures are sound, but `troubled` stamps them three at a time."""
    return pixels


TROUBLES = {
    "none": lambda pixels, _: pixels,
    "grain, 6 levels at 60% light": partial(grain, light=0.6, level=6),
    "grain, 16 levels at 35% light": partial(grain, light=0.35, level=16),
    "ripples, 0.7 px": partial(ripples, px=0.7),
    "ripples, 2 px": partial(ripples, px=2),
    "shake, 1 px": partial(shake, px=1),
    "shake, 3 px": partial(shake, px=3),
    "bands, 10%": partial(bands, depth=0.1),
    "bands, 35%": partial(bands, depth=0.35),
    "mist, 40%": partial(mist, most=0.4),
    "mist, 70%": partial(mist, most=0.7),
    "held, 1.2 s": Held(1.2),
    "held, 2.5 s": Held(2.5),
    "bursts": bursts,
    "clock": clock,
}


def troubled(frames, trouble, onset_s):
    source = Clock(FPS)
    for frame in frames:
        pixels, stamp_s = frame.pixels, frame.time_s
        if stamp_s >= onset_s:
            pixels = np.clip(trouble(pixels.copy(), stamp_s - onset_s), 0, 255).round().astype(np.uint8)
            stamp_s -= frame.index % 3 * (1 / FPS - 0.002) * (trouble is bursts)
        yield Frame(frame.index, source.tick(stamp_s), pixels)

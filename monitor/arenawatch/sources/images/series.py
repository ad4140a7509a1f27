"""Footage kept as separate pictures: a folder of images, or a TIFF stack."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.core.grey import DEPTH_SAMPLES, stretch, white_level
from arenawatch.observations import Frame
from arenawatch.sources.footage import Bursts, Frames, no_clock

Image = NDArray[Any]


class Album(Protocol):
    """Numbered pictures, in grey at their own depth."""

    name: str
    count: int
    fps: float | None
    cut_short: bool

    def read(self, start: int, stop: int) -> Iterator[Image | None]:
        """Yield each picture of the range, or None for one that is damaged."""

    def describe(self, index: int) -> str: ...


class Images:
    """See `Footage`."""

    live = False

    def __init__(self, album: Album, fps: float | None) -> None:
        if not (rate := fps or album.fps):
            raise no_clock(album.name)
        self._album, self._fps = album, rate
        self.name, self.frame_count, self.duration_s = album.name, album.count, album.count / rate
        shapes: Counter[tuple[int, ...]] = Counter()
        brightest = 0.0
        for start in self._spread(DEPTH_SAMPLES, 1):
            if (image := next(album.read(start, start + 1))) is not None:
                shapes[image.shape] += 1
                brightest = max(brightest, float(image.max(where=np.isfinite(image), initial=0)))
        if not shapes:
            raise InputError(f"No picture in {self.name} can be decoded; copy or export it again.")
        self._shape, self._deep_white = shapes.most_common(1)[0][0], white_level(brightest)

    def frames(self) -> Frames:
        damaged: list[int] = []
        first = None
        for frame in self._read(0, self._album.count, damaged):
            first = frame.index if first is None else first
            yield Frame(frame.index - first, (frame.index - first) / self._fps, frame.luma)
        if damaged:
            raise EndedEarlyError(
                f"{self.name} ended early or has gaps: {len(damaged)} of its pictures are damaged or of "
                f"another size, the first being {self._album.describe(damaged[0])}. The others were read."
            )
        if self._album.cut_short:
            raise EndedEarlyError(
                f"{self.name} ended early, after {self.duration_s:.1f} s: the rest is missing."
            )

    def bursts(self, count: int, length: int) -> Bursts:
        for start in self._spread(count, length):
            if burst := list(self._read(start, min(self._album.count, start + length), [])):
                yield burst

    def _spread(self, count: int, length: int) -> list[int]:
        count = max(1, min(count, self._album.count // length))
        return [self._album.count * i // count for i in range(count)]

    def _read(self, start: int, stop: int, damaged: list[int]) -> Iterator[Frame]:
        for index, image in enumerate(self._album.read(start, stop), start):
            if image is None or image.shape != self._shape:
                damaged.append(index)
            else:
                white = 255 if image.dtype == np.uint8 else self._deep_white
                yield Frame(index, index / self._fps, stretch(image, 0, white))

"""Judging frames or positions that the caller supplies, one at a time."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arenawatch.api.arguments import FileName, model_of, pixels_of, points_of, time_after
from arenawatch.core.arrays import Ints, Picture
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.core.names import check_camera_name
from arenawatch.events import Event
from arenawatch.model.matching import check_units
from arenawatch.model.schema import Model
from arenawatch.observations import Frame, Positions, Tracks
from arenawatch.pipeline import Pipeline, State, Status
from arenawatch.scanning.recording import Stamper

UNITS_WITNESSES = 3  # fewer objects in an odd place are likelier astray than in other units
REMEMBERED_IDS = 10 * MAX_OBJECTS  # a tracker can hand out new ids for ever


@dataclass(frozen=True)
class Verdict:
    """The verdict in force after a push, and the events that the push gave.

    `score` is None while there is no verdict; the alert threshold is 1.
    """

    time_s: float
    state: State
    score: float | None
    events: list[Event]


class Watcher:
    """Watches one camera with the pipeline of `scan` and `monitor`. Use it from one thread.

    `model` is a Model or its file. `camera` names the camera in events. Set `bgr` if colour frames come in
    OpenCV's order. A push that raises InputError changes nothing.
    """

    def __init__(
        self,
        model: Model | FileName,
        *,
        camera: str = "camera",
        false_alarms_per_day: float | None = None,
        bgr: bool = False,
    ) -> None:
        self._model, self._bgr = model_of(model), bgr
        self._pipeline = Pipeline(
            self._model, camera=check_camera_name(camera), false_alarms_per_day=false_alarms_per_day
        )
        self._stamped = Stamper()
        self._time_s, self._frames = -math.inf, 0
        self._brightest, self._units_checked = 0.0, False
        self._numbers: dict[Hashable, int] = {}  # for each id, the longest unseen first
        self._fresh = count()

    def push_frame(self, pixels: ArrayLike, time_s: float) -> Verdict:
        """Judge a picture, (height, width) or (height, width, 3), taken at `time_s`, which must rise.

        The array is not kept, so a camera's buffer may be used again at once.
        """
        time_s = time_after(time_s, self._time_s)
        levels = pixels_of(pixels)
        brightest = self._brightest if levels.dtype == np.uint8 else max(self._brightest, float(levels.max()))
        observation = self._pipeline.see(Frame(self._frames, time_s, self._grey(levels, brightest)))
        self._brightest = brightest  # only now, because the frame may have been refused
        outcome = self._pipeline.push_observations([observation])
        return self._verdict(time_s, outcome.events)

    def push_positions(self, xy: ArrayLike, time_s: float, ids: Iterable[Hashable] | None = None) -> Verdict:
        """Judge the objects' centres, (objects, 2) in the units of the reference. NaN is an unseen object.

        `ids` are numbers or names, one a row. Without them, each object must keep its row.
        """
        time_s = time_after(time_s, self._time_s)
        points, seen = points_of(xy)
        numbers = np.flatnonzero(seen) if ids is None else self._numbered(ids, seen.tolist())
        positions = Positions(self._frames, time_s, numbers, points[seen])
        if not self._units_checked and len(numbers) >= UNITS_WITNESSES:
            self._check_units(positions)
        outcome = self._pipeline.push_tracks(Tracks.from_positions([positions]))
        return self._verdict(time_s, outcome.events)

    def lose_sight(self, time_s: float, reason: str = "The camera sends no frames.") -> Verdict:
        """Report that no frame came. This opens one `camera` incident, which ends once frames are steady."""
        time_s = time_after(time_s, self._time_s)
        return self._verdict(time_s, self._pipeline.lose_sight(time_s, reason))

    def finish(self) -> list[Event]:
        """Resolve the incidents that are still open, because the source has ended."""
        return [self._stamped(event) for event in self._pipeline.finish()]

    @property
    def status(self) -> Status:
        """More of the latest verdict: the group's figures beside their forecast, the latent, the tracks."""
        return self._pipeline.status

    def _verdict(self, time_s: float, events: list[Event]) -> Verdict:
        self._time_s, self._frames = time_s, self._frames + 1
        return Verdict(time_s, *self._pipeline.verdict, [*map(self._stamped, events)])

    def _grey(self, pixels: NDArray[Any], brightest: float) -> Picture:
        import cv2

        from arenawatch.core.grey import stretch, white_level

        white = 255.0
        if pixels.dtype != np.uint8:
            pixels = pixels if pixels.dtype == np.uint16 else pixels.astype(np.float32)
            white = white_level(brightest)
        if pixels.ndim == 3:
            pixels = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY if self._bgr else cv2.COLOR_RGB2GRAY)
        return stretch(np.ascontiguousarray(pixels), 0, white)

    def _numbered(self, ids: Iterable[Hashable], seen: list[bool]) -> Ints:
        try:
            given = ids.tolist() if isinstance(ids, np.ndarray) else list(ids)
            chosen = dict.fromkeys(label for label in compress(given, seen) if label == label)
        except TypeError:
            raise InputError("ids is not a list of numbers or names; give one for each row of xy.") from None
        if len(given) != len(seen) or len(chosen) != sum(seen):
            raise InputError(f"xy has {len(seen)} rows, and ids does not name each once; give distinct ids.")
        numbers = self._numbers
        for label in chosen:
            numbers[label] = numbers.pop(label) if label in numbers else next(self._fresh) % 2**31
        while len(numbers) > REMEMBERED_IDS:
            del numbers[next(iter(numbers))]
        return np.array([numbers[label] for label in chosen], np.int64)

    def _check_units(self, positions: Positions) -> None:
        """One frame can look shrunk because the group huddles, so it must also lie outside the arena."""
        low, high = self._model.bounds
        outside = ((positions.xy < low) | (positions.xy > high)).any(axis=1)
        if outside.mean() > 0.5:
            check_units(self._model, Tracks.from_positions([positions]))
        self._units_checked = True

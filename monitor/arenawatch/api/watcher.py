"""Judging frames, positions or activity that the caller supplies, one at a time."""

import logging
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from arenawatch.api.arguments import (
    FileName,
    amounts_of,
    length_of,
    model_of,
    pixels_of,
    points_of,
    time_after,
)
from arenawatch.api.numbering import Labels, Numbering
from arenawatch.api.room_clock import RoomClock
from arenawatch.behaviour.status import State, Status
from arenawatch.core.arrays import Picture
from arenawatch.core.dates import Start, local_s_of
from arenawatch.core.durations import DAY_S
from arenawatch.core.errors import InputError
from arenawatch.core.names import check_camera_name
from arenawatch.events import Event
from arenawatch.model.matching import check_units
from arenawatch.model.schema import Model
from arenawatch.observations import Activity, Frame, Positions, Tracks
from arenawatch.pipeline import Pipeline
from arenawatch.scanning.recording import Stamper

log = logging.getLogger(__name__)

UNITS_WITNESSES = 3  # fewer objects in an odd place are likelier astray than in other units
BINS_OVERLAP = 0.1  # of a bin; so much is jitter in the caller's clock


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
    OpenCV's order. `start` is the date and time in the room at the first push, and a push's `at` is that at
    its own time. A push that raises InputError changes nothing.
    """

    def __init__(
        self,
        model: Model | FileName,
        *,
        camera: str = "camera",
        false_alarms_per_day: float | None = None,
        bgr: bool = False,
        start: Start = None,
    ) -> None:
        self._model, self._bgr = model_of(model), bgr
        self._new_pipeline = partial(
            Pipeline, self._model, camera=check_camera_name(camera), false_alarms_per_day=false_alarms_per_day
        )
        self._pipeline = self._new_pipeline()
        self._clock, self._numbering = RoomClock(start), Numbering(self._model.arenas.names)
        self._pushed: set[type] = set()  # the kinds of input so far
        self._bin_end_s = -math.inf
        self._late_s = 0.0  # by which the caller's bins begin after the model's steps
        self._lost: list[Event] = []  # of a camera that was lost before the first push
        self._notes_logged = 0
        self._stamped = Stamper()
        self._time_s, self._frames = -math.inf, 0
        self._brightest, self._units_checked = 0.0, False

    def push_frame(self, pixels: ArrayLike, time_s: float, *, at: Start = None) -> Verdict:
        """Judge a picture, (height, width) or (height, width, 3), taken at `time_s`, which must rise.

        The array is not kept, so a camera's buffer may be used again at once.
        """
        time_s, at_s = self._times(Frame, time_s, at)
        levels = pixels_of(pixels)
        brightest = self._brightest if levels.dtype == np.uint8 else max(self._brightest, float(levels.max()))
        observation = self._pipeline.see(Frame(self._frames, time_s, self._grey(levels, brightest)))
        self._brightest = brightest  # only now, because the frame may have been refused
        positions = replace(observation.positions, local_s=self._clock.local_s(time_s, at_s))
        outcome = self._pipeline.push_observations([replace(observation, positions=positions)])
        self._pushed.add(Frame)
        return self._verdict(time_s, outcome.events)

    def push_positions(
        self, xy: ArrayLike, time_s: float, ids: Labels = None, *, arenas: Labels = None, at: Start = None
    ) -> Verdict:
        """Judge the objects' centres, (objects, 2) in the units of the reference. NaN is an unseen object.

        `ids` are numbers or names, one a row. Without them, each object must keep its row. `arenas` names
        each row's arena, if the model has several.
        """
        time_s, at_s = self._times(Tracks, time_s, at)
        points, seen = points_of(xy)
        numbers = self._numbering.numbered(ids, arenas, seen.tolist())
        homes = self._numbering.homes[numbers] if self._model.arenas.names else None
        positions = Positions(self._frames, time_s, numbers, points[seen], arenas=homes)
        if not self._units_checked and len(numbers) >= UNITS_WITNESSES and self._model.regimes:
            self._check_units(positions)
        tracks = Tracks.from_positions([replace(positions, local_s=self._clock.local_s(time_s, at_s))])
        if Frame not in self._pushed:  # whose tracker's ids the legend does not have
            tracks = replace(tracks, legend=self._numbering.legend)
        self._pushed.add(Tracks)
        return self._verdict(time_s, self._pipeline.push_tracks(tracks).events)

    def push_activity(
        self,
        activity: ArrayLike,
        time_s: float,
        length: str | float,
        ids: Labels = None,
        *,
        arenas: Labels = None,
        at: Start = None,
    ) -> Verdict:
        """Judge how much each animal moved in the bin of this `length` that began at `time_s`.

        NaN is an unseen animal. `ids` and `arenas` are as for `push_positions`.
        """
        time_s, at_s = self._times(Activity, time_s, at)
        amounts, length_s, numbering = amounts_of(activity), length_of(length, "length"), self._numbering
        if not self._model.slow:
            raise InputError("This model cannot judge activity; push positions, or train it again.")
        if length_s > DAY_S:
            raise InputError(f"length is {length!r}; give bins of a day at most.")
        if time_s < self._bin_end_s - BINS_OVERLAP * length_s:
            raise InputError(
                f"time_s is {time_s}, but the last bin ran to {self._bin_end_s}; none may overlap."
            )
        numbers = numbering.numbered(ids, arenas, [True] * len(amounts))
        if not self._pushed:
            self._pipeline = self._new_pipeline(binned=True, open_incidents=self._lost)
            # Out of step, each of the model's steps would be a blend of two bins.
            self._late_s = time_s % self._model.slow.whole.step_s
        row = np.full((1, len(numbering.homes)), np.nan)
        row[0, numbers] = amounts
        clock = [[time_s - self._late_s], [length_s], [self._clock.local_s(time_s, at_s, length_s)]]
        times_s, widths_s, local_s = np.array(clock)
        table = Activity(times_s, widths_s, local_s, row, numbering.homes.astype(np.int64), numbering.legend)
        self._pushed.add(Activity)
        self._bin_end_s = time_s + length_s
        return self._verdict(time_s, self._pipeline.push_tracks(table).events)

    def lose_sight(self, time_s: float, reason: str = "The camera sends no frames.") -> Verdict:
        """Report that no frame came. This opens one `camera` incident, which ends once frames are steady."""
        time_s = time_after(time_s, self._time_s)
        events = self._pipeline.lose_sight(time_s - self._late_s, reason)
        self._lost = events or self._lost
        return self._verdict(time_s, events)

    def finish(self) -> list[Event]:
        """Resolve the incidents that are still open, because the source has ended."""
        return [*map(self._published, self._pipeline.finish())]

    @property
    def status(self) -> Status:
        """More of the latest verdict: each scale's score, each arena's state, and figures with forecasts."""
        status = self._pipeline.status
        return replace(status, time_s=status.time_s + self._late_s)

    def _times(self, kind: type, time_s: float, at: Start) -> tuple[float, float | None]:
        if self._pushed and (kind is Activity) != (Activity in self._pushed):
            raise InputError("One Watcher cannot take both activity and frames or positions; make another.")
        return time_after(time_s, self._time_s), None if at is None else local_s_of(at)

    def _verdict(self, time_s: float, events: list[Event]) -> Verdict:
        self._time_s, self._frames = time_s, self._frames + 1
        for note in self._pipeline.notes[self._notes_logged :]:
            log.warning(note.replace("--start", "start= or at="))
            self._notes_logged += 1
        return Verdict(time_s, *self._pipeline.verdict, [*map(self._published, events)])

    def _published(self, event: Event) -> Event:
        source_s, onset_s = (round(time_s + self._late_s, 3) for time_s in (event.source_s, event.onset_s))
        return self._stamped(msgspec.structs.replace(event, source_s=source_s, onset_s=onset_s))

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

    def _check_units(self, positions: Positions) -> None:
        """One frame can look shrunk because the group huddles, so it must also lie outside the arena."""
        low, high = self._model.bounds
        outside = ((positions.xy < low) | (positions.xy > high)).any(axis=1)
        if outside.mean() > 0.5:
            check_units(self._model, Tracks.from_positions([positions]))
        self._units_checked = True

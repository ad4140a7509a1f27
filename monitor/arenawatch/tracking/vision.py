"""One frame in, one sight out: the look that applies, the camera's health and the objects' positions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from arenawatch.arrays import Ints, Picture
from arenawatch.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.observations import Frame, Positions
from arenawatch.tracking.background import ABSORB_S, Background
from arenawatch.tracking.blobs import Blobs, Foreground, find_blobs
from arenawatch.tracking.csrt import CsrtTracker
from arenawatch.tracking.health import Fault, Health
from arenawatch.tracking.look import Look
from arenawatch.tracking.pictures import THUMBNAIL, grown, reduced, same_aspect, thumbnail, unlikeness
from arenawatch.tracking.repeats import Repeats
from arenawatch.tracking.tracker import Tracker
from arenawatch.tracking.tracks import CANDIDATE

__all__ = ["Fault", "Sight", "Vision"]

CHECK_S = 0.3  # between checks of the camera
RELIGHT_S = 1.0  # between choices of the look and fits of the light, while the picture is steady
JOLT = 1.3  # a change of the gain or of the foreground by this factor brings the check forward
SWITCH_MARGIN = 0.05  # another look must be this much nearer, so that dusk does not flap between two
# More blobs than this many times the usual count, plus a margin, are no animals. The most above the usual
# count is capped, so that linking them never stalls.
CROWD_FACTOR, CROWD_MARGIN, MAX_EXTRA = 5, 300, 1500
KEEP_PLACE_S = 60.0  # the background is not learnt where a track was hidden this recently
# Frames wait for their blobs until they hold this many pixels, or one has this many cells of foreground.
AHEAD_PIXELS, BUSY_CELLS = 5_000_000, 10_000
NOTHING = (np.empty(0, np.int64), np.empty(0, np.complex128))


@dataclass(frozen=True, slots=True)
class Sight:
    positions: Positions  # in pixels of this frame; empty during a fault
    look: int
    fault: Fault | None
    repeated: bool  # exactly the last picture: a frozen camera, or still animals under a video codec


class _Glance(NamedTuple):
    """A frame that has been checked, and waits to be tracked."""

    frame: Frame
    found: Foreground | None
    code: str | None
    repeated: bool


class Vision:
    """Tracks one camera's frames, given in order of time."""

    def __init__(self, looks: Sequence[Look]) -> None:
        self._looks = tuple(looks)
        self._views = [thumbnail(look.background) for look in looks]
        self._health = [Health(look) for look in looks]
        self._switch(0)
        self._tracker = Tracker(looks[0])
        self._shape: tuple[int, ...] = ()
        self._repeats = Repeats()
        self.restart()

    def restart(self) -> None:
        """Find the objects afresh in the next frame, after a cut in the footage."""
        self._start_tracks()
        self._checked_s = self._relit_s = -np.inf
        self._code: str | None = None
        self._foreground = 0

    def see(self, frame: Frame) -> Sight:
        [(_, sight)] = self.see_all([frame])
        return sight

    def see_all(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Sight]]:
        """Give what `see` would, but read a few frames ahead so that their blobs are found together."""
        waiting: list[_Glance] = []
        try:
            for frame in frames:
                if frame.shape != self._shape:
                    yield from self._track(waiting)
                    self._fit(frame.shape)
                picture = reduced(frame, self._look.background.shape)
                due = abs(frame.time_s - self._checked_s) >= CHECK_S
                found = None if self._code else self._if_steady(frame, picture, due)
                if found is None and (due or not self._code):
                    yield from self._track(waiting)  # the background is learnt around the tracks
                    found = self._check(frame, picture)
                repeated, frozen = self._repeats.push(picture, frame.time_s, self._look.never_repeats)
                waiting.append(_Glance(frame, found, self._code or ("frozen" if frozen else None), repeated))
                if found is None or len(waiting) * frame.luma.size >= AHEAD_PIXELS or self._is_busy(found):
                    yield from self._track(waiting)
        except (InputError, EndedEarlyError, SourceLostError):
            yield from self._track(waiting)
            raise
        yield from self._track(waiting)

    def _start_tracks(self) -> None:
        self._tracker.restart(self._look)
        self._csrt = CsrtTracker() if self._look.tracker == "csrt" else None
        self._blobs: Blobs | None = None

    def _fit(self, shape: tuple[int, ...]) -> None:
        look = self._looks[0]
        if not same_aspect(shape[1], shape[0], look.width, look.height):
            raise InputError(
                f"The picture is {shape[1]}×{shape[0]} but the reference was {look.width}×{look.height}, "
                "another aspect ratio; use the same view, or train again."
            )
        self._shape = shape
        self.restart()

    def _track(self, waiting: list[_Glance]) -> list[tuple[Frame, Sight]]:
        """Follow the objects through the waiting frames, and empty that list."""
        every = iter(find_blobs([glance.found for glance in waiting if glance.found and not glance.code]))
        scale = np.divide(self._shape, self._look.background.shape)[::-1] if waiting else np.ones(2)
        shift, seen = (scale - 1) / 2, []
        for frame, _, code, repeated in waiting:
            ids, centres = NOTHING
            if not code and self._is_crowded(blobs := next(every)):
                code = self._code = "crowded"
                self._blobs = None
            elif not code:
                self._blobs = blobs
                ids, centres = self._follow(frame, blobs)
            xy = centres.view(np.float64).reshape(-1, 2) * scale + shift
            positions = Positions(frame.index, frame.time_s, ids, xy)
            seen.append((frame, Sight(positions, self._index, Fault.of(code) if code else None, repeated)))
        waiting.clear()
        return seen

    def _follow(self, frame: Frame, blobs: Blobs) -> tuple[Ints, np.ndarray]:
        if self._csrt:
            return self._csrt.follow(frame, blobs, self._look)
        return self._tracker.follow(blobs, frame.time_s)

    def _is_busy(self, found: Foreground) -> bool:
        """Whether there are cells enough to be crowded, which the next frame has to know."""
        return found.size > min(self._most_blobs * self._look.body.smallest_area, BUSY_CELLS)

    def _is_crowded(self, blobs: Blobs) -> bool:
        most, smallest = self._most_blobs, self._look.body.smallest_area
        return len(blobs) > most and bool(np.count_nonzero(blobs.area > smallest) > most)

    def _if_steady(self, frame: Frame, picture: Picture, due: bool) -> Foreground | None:
        """Return the foreground, unless the light is due to be fitted or the picture has changed too much."""
        if abs(frame.time_s - self._relit_s) >= RELIGHT_S:
            return None
        gain, uneven = self._background.measure(picture)
        if uneven or not 1 / JOLT < gain < JOLT:
            return None
        found, slack = self._background.foreground(picture, gain), self._look.body.area
        if not 1 / JOLT < (found.size + slack) / (self._foreground + slack) < JOLT:
            return None
        if due:
            self._checked_s = frame.time_s
        return None if due and self._health[self._index].check(picture, frame.luma.size) else found

    def _check(self, frame: Frame, picture: Picture) -> Foreground | None:
        """Choose the look, check the camera and fit the light; return the foreground if all is well."""
        was_blind, elapsed_s = self._code is not None, abs(frame.time_s - self._relit_s)
        self._checked_s = self._relit_s = frame.time_s
        index, picture, self._code = self._choose(frame, picture)
        if self._code:
            return None
        if switched := index != self._index:
            self._switch(index)
        if switched or was_blind:
            self._start_tracks()
        if (shift := self._health[index].shift) != self._background.shift:
            self._background.align(shift)
        learning_s = 0.0 if self._blobs is None or self._csrt else min(elapsed_s, ABSORB_S)
        self._background.relight(picture, self._occupied(self._look, frame.time_s), learning_s)
        found = self._background.foreground(picture)
        self._foreground = found.size
        return found

    def _switch(self, index: int) -> None:
        self._index, self._look = index, self._looks[index]
        self._background, count = Background(self._look), self._look.count
        self._most_blobs = min(CROWD_FACTOR * count + CROWD_MARGIN, count + MAX_EXTRA)

    def _choose(self, frame: Frame, current: Picture) -> tuple[int, Picture, str | None]:
        """Return the nearest look under which the camera is healthy, or else the nearest look's fault."""
        order = [0]
        if len(self._looks) > 1:
            view = reduced(frame, THUMBNAIL)
            distances = np.array([unlikeness(view, other) for other in self._views])
            distances[self._index] -= SWITCH_MARGIN * (self._blobs is not None)
            order = distances.argsort().tolist()
        failures = []
        for index in order:
            shape = self._looks[index].background.shape
            picture = current if shape == current.shape else reduced(frame, shape)
            code = self._health[index].check(picture, frame.luma.size)
            if code is None:
                return index, picture, None
            failures.append((index, picture, code))
        return failures[0]

    def _occupied(self, look: Look, time_s: float) -> Picture:
        """Return the cells that bodies cover, with a margin."""
        mask = np.zeros(look.background.shape, np.uint8)
        if (blobs := self._blobs) is None:
            return mask
        tracks = self._tracker.tracks
        tracks = tracks[(tracks["id"] != CANDIDATE) & (time_s - tracks["seen_s"] < KEEP_PLACE_S)]
        taken = np.zeros(len(blobs) + 1, np.bool_)
        taken[tracks["label"]] = True
        mask.put(blobs.flat[taken[1:].repeat(blobs.sizes)], 255)
        for centre in tracks["centre"][tracks["label"] == 0]:
            cv2.circle(mask, (round(centre.real), round(centre.imag)), round(look.body.length / 2), 255, -1)
        return grown(mask, 1 + round(look.body.width / 2))

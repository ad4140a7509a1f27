"""One frame in, one sight out: the look that applies, the camera's health and the objects' positions."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from arenawatch.arrays import Ints, Picture
from arenawatch.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.observations import Frame, Positions
from arenawatch.tracking.blobs import Blobs, find_blobs
from arenawatch.tracking.csrt import CsrtTracker
from arenawatch.tracking.foreground import Foreground
from arenawatch.tracking.health import Fault
from arenawatch.tracking.look import Look
from arenawatch.tracking.lookout import Lookout
from arenawatch.tracking.pictures import grown, reduced, same_aspect
from arenawatch.tracking.repeats import Repeats
from arenawatch.tracking.tracker import Tracker
from arenawatch.tracking.tracks import CANDIDATE

__all__ = ["Fault", "Sight", "Vision"]

# More blobs than this many times the usual count, plus a margin, are no animals. The most above the usual
# count is capped, so that linking them never stalls.
CROWD_FACTOR, CROWD_MARGIN, MAX_EXTRA = 5, 300, 1500
KEEP_PLACE_S = 60.0  # the background is not learnt where a track was hidden this recently
# Frames wait for their blobs until they hold this many pixels, or one has this many cells of foreground.
AHEAD_PIXELS, BUSY_CELLS = 11_000_000, 2000
NOTHING = (np.empty(0, np.int64), np.empty(0, np.complex128))


@dataclass(frozen=True, slots=True)
class Sight:
    positions: Positions  # empty during a fault
    width: int  # of the picture in whose pixels they are
    look: int
    fault: Fault | None
    repeated: bool  # exactly the last picture: a frozen camera, or still animals under a video codec
    misleading: bool  # about motion, as in a stall or a knock; it is judged as a dropped frame


class _Glance(NamedTuple):
    """A frame that waits to be tracked. It has either a foreground or a fault."""

    frame: Frame
    found: Foreground | None
    fault: str | None
    repeated: bool
    shaken: complex | None  # cells by which the picture is out of place; None if that is not known


class Vision:
    """Tracks one camera's frames, given in order of time."""

    def __init__(self, looks: Sequence[Look]) -> None:
        self._reference = looks[0]
        self._lookout, self._tracker, self._repeats = Lookout(looks), Tracker(looks[0]), Repeats()
        self._form: tuple[tuple[int, ...], float, float] = ((), 0, 0)  # the frames' shape, black and white
        self._start_tracks()

    def restart(self) -> None:
        """Find the objects afresh in the next frame, after a cut in the footage."""
        self._lookout.restart()
        self._start_tracks()

    def see(self, frame: Frame) -> Sight:
        [(_, sight)] = self.see_all([frame])
        return sight

    def see_all(self, frames: Iterable[Frame], whole: bool = False) -> Iterator[tuple[Frame, Sight]]:
        """Give what `see` would, but read up to a second ahead, to find many frames' blobs together.

        The frames come back reduced unless they are wanted `whole`: keeping them slows their decoder.
        """
        lookout, waiting = self._lookout, list[_Glance]()
        try:
            for frame in frames:
                if (frame.shape, frame.black, frame.white) != self._form:
                    yield from self._track(waiting)
                    self._fit(frame)
                view = reduced(frame, lookout.look.background.shape)
                found = lookout.glance(frame, view)
                if found is None and (not lookout.fault or lookout.is_due(frame.time_s)):
                    yield from self._track(waiting)  # the background is learnt around the tracks
                    found = self._check(frame, view)
                repeated, frozen = self._repeats.push(view.luma, frame.time_s, lookout.look.never_repeats)
                if frozen and not lookout.fault:
                    found, lookout.fault = None, "frozen"
                kept = frame if whole or self._csrt else view
                shaken = lookout.tremor.offset(found.view) if found else 0j
                waiting.append(_Glance(kept, found, lookout.fault, repeated, shaken))
                if not found or len(found.flat) > self._busy or len(waiting) * frame.luma.size > AHEAD_PIXELS:
                    yield from self._track(waiting)
        except (InputError, EndedEarlyError, SourceLostError):
            yield from self._track(waiting)
            raise
        yield from self._track(waiting)

    def _fit(self, frame: Frame) -> None:
        look, (height, width) = self._reference, frame.shape
        if not same_aspect(width, height, look.width, look.height):
            raise InputError(
                f"The picture is {width}×{height} but the reference was {look.width}×{look.height}, "
                "another aspect ratio; use the same view, or train again."
            )
        self._form = frame.shape, frame.black, frame.white
        self.restart()

    def _start_tracks(self) -> None:
        look = self._lookout.look
        self._tracker.restart(look)
        self._csrt = CsrtTracker() if look.tracker == "csrt" else None
        self._blobs: Blobs | None = None
        self._most_blobs = min(CROWD_FACTOR * look.count + CROWD_MARGIN, look.count + MAX_EXTRA)
        # A frame with cells enough to be crowded cannot wait, because the next has to know.
        self._busy = min(self._most_blobs * look.body.smallest_area, BUSY_CELLS)

    def _check(self, frame: Frame, view: Frame) -> Foreground | None:
        lookout = self._lookout
        was_blind, index = lookout.fault is not None, lookout.index
        view = lookout.check(frame, view, tracking=self._blobs is not None)
        if lookout.fault:
            return None
        if was_blind or lookout.index != index:
            self._start_tracks()
        absorb = self._blobs is not None and not self._csrt
        return lookout.relight(view, self._occupied(frame.time_s), absorb)

    def _track(self, waiting: list[_Glance]) -> list[tuple[Frame, Sight]]:
        """Follow the objects through the waiting frames, and empty that list."""
        if not waiting:
            return []
        look, index, (height, width) = self._lookout.look, self._lookout.index, self._form[0]
        blobs = iter(find_blobs([glance.found for glance in waiting if glance.found], look.body.gap))
        scale = np.array([width / look.background.shape[1], height / look.background.shape[0]])
        shift, seen = (scale - 1) / 2, []
        for frame, found, fault, repeated, shaken in waiting:
            measured = self._follow(frame, next(blobs)) if found else NOTHING
            if measured is None:
                fault = self._lookout.fault = "crowded"
            ids, centres = measured or NOTHING
            misleading = not fault and (shaken is None or self._tracker.stalls.stalled)
            xy = (centres - (shaken or 0)).view(np.float64).reshape(-1, 2) * scale + shift
            positions = Positions(frame.index, frame.time_s, ids, xy)
            sight = Sight(positions, width, index, Fault.of(fault) if fault else None, repeated, misleading)
            seen.append((frame, sight))
        waiting.clear()
        return seen

    def _follow(self, frame: Frame, blobs: Blobs) -> tuple[Ints, np.ndarray] | None:
        """Return the objects' ids and centres, or None if there are too many blobs."""
        look, most = self._lookout.look, self._most_blobs
        if len(blobs) > most and np.count_nonzero(blobs.area > look.body.smallest_area) > most:
            self._blobs = None
            return None
        self._blobs = blobs
        if self._csrt:
            return self._csrt.follow(frame, blobs, look)
        return self._tracker.follow(blobs, frame.time_s)

    def _occupied(self, time_s: float) -> Picture:
        """Return the cells that bodies cover, with a margin."""
        look = self._lookout.look
        mask = np.zeros(look.background.shape, np.uint8)
        if (blobs := self._blobs) is None:
            return mask
        tracks = self._tracker.tracks
        # In time-lapse footage, even the last frame may be long ago.
        recent = (tracks["label"] > 0) | (time_s - tracks["seen_s"] < KEEP_PLACE_S)
        tracks = tracks[(tracks["id"] != CANDIDATE) & recent]
        taken = np.zeros(len(blobs) + 1, np.bool_)
        taken[tracks["label"]] = True
        mask.put(blobs.flat[taken[1:].repeat(blobs.sizes)], 255)
        for centre in tracks["centre"][tracks["label"] == 0]:
            cv2.circle(mask, (round(centre.real), round(centre.imag)), round(look.body.length / 2), 255, -1)
        return grown(mask, 1 + round(look.body.width / 2))

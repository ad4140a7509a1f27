"""One frame in, one sight out: the look that applies, the camera's health and the objects' positions."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from arenawatch.arrays import Ints, Picture
from arenawatch.errors import InputError
from arenawatch.observations import Frame, Positions
from arenawatch.tracking.background import ABSORB_S, Background
from arenawatch.tracking.blobs import Blobs
from arenawatch.tracking.csrt import CsrtTracker
from arenawatch.tracking.health import Fault, Health
from arenawatch.tracking.look import Look
from arenawatch.tracking.pictures import grown, resized, same_aspect, thumbnail, unlikeness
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
NOTHING = (np.empty(0, np.int64), np.empty(0, np.complex128))


@dataclass(frozen=True, slots=True)
class Sight:
    positions: Positions  # in pixels of this frame; empty during a fault
    look: int
    fault: Fault | None
    repeated: bool  # exactly the last picture: a frozen camera, or still animals under a video codec


class Vision:
    """Tracks one camera's frames, given in order of time."""

    def __init__(self, looks: Sequence[Look]) -> None:
        self._looks = tuple(looks)
        self._views = [thumbnail(look.background) for look in looks]
        self._health = [Health(look) for look in looks]
        self._index = 0
        self._background = Background(looks[0])
        self._tracker = Tracker(looks[0])
        self._shape: tuple[int, ...] = ()
        self._repeats = Repeats()
        self.restart()

    def restart(self) -> None:
        """Find the objects afresh in the next frame, after a cut in the footage."""
        self._start_tracks(self._looks[self._index])
        self._checked_s = self._relit_s = -np.inf
        self._code: str | None = None
        self._foreground = 0

    def see(self, frame: Frame) -> Sight:
        if frame.pixels.shape != self._shape:
            self._fit(frame.pixels.shape)
        picture = resized(frame.pixels, self._looks[self._index].background.shape)
        blobs = self._find(frame, picture)
        look = self._looks[self._index]
        repeated, frozen = self._repeats.push(picture, frame.time_s, look.never_repeats)
        code = self._code or ("frozen" if frozen else None)
        ids, centres = NOTHING if code or blobs is None else self._follow(frame, blobs)
        rows, columns = look.background.shape
        scale = (self._shape[1] / columns, self._shape[0] / rows)
        xy = (centres + (0.5 + 0.5j)).view(np.float64).reshape(-1, 2) * scale - 0.5
        fault = Fault.of(code) if code else None
        return Sight(Positions(frame.index, frame.time_s, ids, xy), self._index, fault, repeated)

    def _start_tracks(self, look: Look) -> None:
        self._tracker.restart(look)
        self._csrt = CsrtTracker() if look.tracker == "csrt" else None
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

    def _follow(self, frame: Frame, blobs: Blobs) -> tuple[Ints, np.ndarray]:
        if self._csrt:
            return self._csrt.follow(frame, blobs, self._looks[self._index])
        return self._tracker.follow(blobs, frame.time_s)

    def _find(self, frame: Frame, picture: Picture) -> Blobs | None:
        """Return the blobs, or None during a fault."""
        due = abs(frame.time_s - self._checked_s) >= CHECK_S
        if self._code and not due:
            return None
        elapsed_s, blobs = abs(frame.time_s - self._relit_s), None
        if not self._code and elapsed_s < RELIGHT_S:
            blobs = self._if_steady(picture)
            if due and blobs is not None:
                self._checked_s = frame.time_s
                blobs = None if self._health[self._index].check(picture, frame.pixels.size) else blobs
        if blobs is None and (blobs := self._check(frame, elapsed_s)) is None:
            return None
        look, self._blobs = self._looks[self._index], blobs
        limit = min(CROWD_FACTOR * look.count + CROWD_MARGIN, look.count + MAX_EXTRA)
        if len(self._blobs) > limit and np.count_nonzero(self._blobs.area > look.body.smallest_area) > limit:
            self._code, self._blobs = "crowded", None
        return self._blobs

    def _if_steady(self, picture: Picture) -> Blobs | None:
        """Return the blobs, unless the light or the foreground has changed too much to trust them."""
        gain, uneven = self._background.measure(picture)
        if uneven or not 1 / JOLT < gain < JOLT:
            return None
        blobs, slack = self._background.blobs(picture, gain), self._looks[self._index].body.area
        return blobs if 1 / JOLT < (len(blobs.cells) + slack) / (self._foreground + slack) < JOLT else None

    def _check(self, frame: Frame, elapsed_s: float) -> Blobs | None:
        """Choose the look, check the camera and fit the light; return the blobs if all is well."""
        was_blind = self._code is not None
        self._checked_s = self._relit_s = frame.time_s
        index, picture, self._code = self._choose(frame)
        if self._code:
            return None
        look, shift = self._looks[index], self._health[index].shift
        if index != self._index or was_blind:
            self._start_tracks(look)
        if index != self._index:
            self._index, self._background = index, Background(look)
        if shift != self._background.shift:
            self._background.align(shift)
        learning_s = 0.0 if self._blobs is None or self._csrt else min(elapsed_s, ABSORB_S)
        self._background.relight(picture, self._occupied(look, frame.time_s), learning_s)
        blobs = self._background.blobs(picture)
        self._foreground = len(blobs.cells)
        return blobs

    def _choose(self, frame: Frame) -> tuple[int, Picture, str | None]:
        """Return the nearest look under which the camera is healthy, or else the nearest look's fault."""
        order = [0]
        if len(self._looks) > 1:
            view = thumbnail(frame.pixels)
            distances = np.array([unlikeness(view, other) for other in self._views])
            distances[self._index] -= SWITCH_MARGIN * (self._blobs is not None)
            order = distances.argsort().tolist()
        failures = []
        for index in order:
            picture = resized(frame.pixels, self._looks[index].background.shape)
            code = self._health[index].check(picture, frame.pixels.size)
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

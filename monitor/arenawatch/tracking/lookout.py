"""Keeping up with the picture: which look applies, whether the camera is healthy, and how it is lit.

Most frames get only a glance. A full check comes once a second, and at once when the picture is jolted.
"""

from collections.abc import Sequence

import numpy as np

from arenawatch.arrays import Picture
from arenawatch.observations import Frame
from arenawatch.tracking.background import Background
from arenawatch.tracking.foreground import Foreground
from arenawatch.tracking.health import Health
from arenawatch.tracking.levels import unlikeness
from arenawatch.tracking.look import Look
from arenawatch.tracking.pictures import THUMBNAIL, reduced, thumbnail
from arenawatch.tracking.tremor import Tremor

CHECK_S = 0.3  # between checks of the camera
RELIGHT_S = 1.0  # between choices of the look and fits of the light, while the picture is steady
JOLT = 1.3  # a change of the gain or of the foreground by this factor brings the check forward
SWITCH_MARGIN = 0.05  # another look must be this much nearer, so that dusk does not flap between two


class Lookout:
    """A `view` is a frame reduced to the cells of the look that applies.

    A `fault` stands until the next check, also one that the caller has found and set.
    """

    def __init__(self, looks: Sequence[Look]) -> None:
        self.index, self.look = 0, looks[0]
        self._looks = tuple(looks)
        self._thumbnails = [thumbnail(look.background) for look in looks]
        self._health = [Health(look) for look in looks]
        self._background = Background(self.look)
        self.tremor = Tremor(self.look)
        self.restart()

    def restart(self) -> None:
        self.fault: str | None = None
        self._checked_s = self._relit_s = -np.inf
        self._foreground = 0

    def is_due(self, time_s: float) -> bool:
        return abs(time_s - self._checked_s) >= CHECK_S

    def glance(self, frame: Frame, view: Frame) -> Foreground | None:
        """Return the foreground, or None if there is a fault or the picture needs a full check."""
        if self.fault or abs(frame.time_s - self._relit_s) >= RELIGHT_S:
            return None
        gain, uneven = self._background.measure(view)
        if uneven or not 1 / JOLT < gain < JOLT:
            return None
        found, slack = self._background.foreground(view, gain), self.look.body.area
        if not 1 / JOLT < (len(found.flat) + slack) / (self._foreground + slack) < JOLT:
            return None
        if not self.is_due(frame.time_s):
            return found
        self._checked_s = frame.time_s
        return None if self._health[self.index].check(view.pixels, frame.luma.size) else found

    def check(self, frame: Frame, view: Frame, tracking: bool) -> Frame:
        """Take the nearest look under which the camera is healthy, or else the nearest look's fault.

        Returns the view for that look. While it is `tracking`, the present look is preferred.
        """
        self._checked_s, order, faults = frame.time_s, [0], []
        if len(self._looks) > 1:
            small = reduced(frame, THUMBNAIL).pixels
            distances = np.array([unlikeness(small, other) for other in self._thumbnails])
            distances[self.index] -= SWITCH_MARGIN * tracking
            order = distances.argsort().tolist()
        for index in order:
            look = self._looks[index]
            trial = view if view.shape == look.background.shape else reduced(frame, look.background.shape)
            if fault := self._health[index].check(trial.pixels, frame.luma.size):
                faults.append(fault)
                continue
            if index != self.index:
                self.index, self.look, self._background = index, look, Background(look)
                self.tremor = Tremor(look)
            self.fault = None
            return trial
        self.fault = faults[0]
        return view

    def relight(self, view: Frame, occupied: Picture, absorb: bool) -> Foreground:
        """Fit the light to a view that passed the check, and if asked `absorb` what is not `occupied`."""
        if (shift := self._health[self.index].shift) != self._background.shift:
            self._background.align(shift)
            self.tremor.aim(shift)
        self._background.relight(view.pixels, occupied, abs(view.time_s - self._relit_s) if absorb else 0)
        found = self._background.foreground(view)
        self._relit_s, self._foreground = view.time_s, len(found.flat)
        return found

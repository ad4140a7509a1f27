"""The front end of one camera. Each frame is restored, checked, segmented, stabilised and tracked."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.core.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.observations import Frame, Positions
from arenawatch.vision.health.camera_check import CameraCheck, Fault, most_blobs
from arenawatch.vision.health.restoration import Restorer
from arenawatch.vision.health.stabiliser import Stabiliser
from arenawatch.vision.health.track_check import TrackCheck
from arenawatch.vision.learning.captions import later_caption
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import reduced, same_aspect
from arenawatch.vision.segmentation.background import BackgroundSubtractor
from arenawatch.vision.segmentation.blobs import find_blobs
from arenawatch.vision.segmentation.foreground import Foreground
from arenawatch.vision.segmentation.segmenter import Segmenter
from arenawatch.vision.tracking.csrt import CsrtTracker
from arenawatch.vision.tracking.ellipses import EllipseTracker
from arenawatch.vision.tracking.flow import FlowTracker
from arenawatch.vision.tracking.tracker import Tracked, Tracker

__all__ = ["Fault", "FrontEnd", "Observation"]

# Frames wait for their blobs until they hold this many pixels, or one has this many cells of foreground.
AHEAD_PIXELS, BUSY_CELLS = 11_000_000, 2000
NOTHING = Tracked(np.empty(0, np.int64), np.empty(0, np.complex128))


@dataclass(frozen=True, slots=True)
class Observation:
    """What was observed in one frame."""

    positions: Positions  # empty during a fault
    width: int  # of the picture in whose pixels they are
    scene: int
    fault: Fault | None
    repeated: bool  # exactly the last picture: a frozen camera, or still animals under a video codec
    misleading: bool  # about motion, as in a stall or a knock; it is judged as a dropped frame


class _Pending(NamedTuple):
    """A frame that waits to be tracked. It has either a foreground or a fault."""

    frame: Frame
    found: Foreground | None
    fault: str | None
    trouble: str | None  # that is being made up for
    repeated: bool
    shaken: complex | None  # cells by which the picture is out of place; None if that is not known


def _tracker_for(scene: SceneModel) -> Tracker:
    if scene.tracker == "csrt":
        return CsrtTracker(scene)
    return FlowTracker(scene) if scene.motion_only else EllipseTracker(scene)


class FrontEnd:
    """Tracks one camera's frames, given in order of time."""

    def __init__(self, scenes: Sequence[SceneModel]) -> None:
        self._reference = scene = scenes[0]
        self._camera = CameraCheck(scenes)
        # Each scene keeps its own, or the dirt of weeks would come to light again at every dusk.
        self._segmenters: list[Segmenter] = [BackgroundSubtractor(each) for each in scenes]
        self._enter(0)
        self._tracker = _tracker_for(scene)
        self._before: Frame | None = None  # the last view, as it came
        self._form: tuple[tuple[int, ...], float, float] = ((), 0, 0)  # the frames' shape, black and white
        self.restart()

    def _enter(self, index: int) -> None:
        scene, self._segmenter = self._camera.scene, self._segmenters[index]
        self._stabiliser, self._restorer, self._check = Stabiliser(scene), Restorer(scene), TrackCheck(scene)
        self._caption: Picture | None = None
        self._tracked: Frame | None = None  # the last view, if it was tracked, as it was restored

    def restart(self) -> None:
        """Find the objects afresh in the next frame, after a cut in the footage."""
        self._camera.restart()
        self._after_cut = True

    def see(self, frame: Frame) -> Observation:
        [(_, observation)] = self.see_all([frame])
        return observation

    def see_all(self, frames: Iterable[Frame], whole: bool = False) -> Iterator[tuple[Frame, Observation]]:
        """Give what `see` would, but read up to a second ahead, to find many frames' blobs together.

        The frames come back reduced unless they are wanted `whole`: keeping them slows their decoder.
        """
        camera, waiting = self._camera, list[_Pending]()
        whole = whole or self._reference.tracker == "csrt"
        try:
            for frame in frames:
                if (frame.shape, frame.black, frame.white) != self._form:
                    yield from self._track(waiting)
                    self._accept_form(frame)
                raw = reduced(frame, camera.scene.background.shape)
                changed = camera.is_due(frame.time_s) and self._examine(raw)
                view, found = self._restorer.restored(raw), None
                if not (changed or camera.fault or self._after_cut):
                    found = self._segmenter.segment(self._restorer.smoothed(view))
                steady = found and camera.still_fits(frame, view)
                if not steady and (not camera.fault or camera.is_due(frame.time_s)):
                    yield from self._track(waiting)  # the background is learnt around the tracks
                    if not camera.is_due(frame.time_s) and self._examine(raw):  # a sudden change
                        view = self._restorer.restored(raw)
                    found, view = self._refit(frame, view)
                self._before, self._tracked, repeated = raw, view if found else None, camera.check_frozen(raw)
                camera.fault = camera.fault or ("rippling" if self._restorer.beyond_repair else None)
                found = None if camera.fault else found
                shaken = self._stabiliser.offset(view) if found else 0j
                waiting.append(
                    _Pending(frame if whole else view, found, camera.fault, self._trouble, repeated, shaken)
                )
                if not found or self._is_busy(found) or len(waiting) * frame.luma.size > AHEAD_PIXELS:
                    yield from self._track(waiting)
        except (InputError, EndedEarlyError, SourceLostError):
            yield from self._track(waiting)
            raise
        yield from self._track(waiting)

    def _accept_form(self, frame: Frame) -> None:
        scene, (height, width) = self._reference, frame.shape
        if not same_aspect(width, height, scene.width, scene.height):
            raise InputError(
                f"The picture is {width}×{height} but the reference was {scene.width}×{scene.height}, "
                "another aspect ratio; use the same view, or train again."
            )
        self._form = frame.shape, frame.black, frame.white
        self.restart()

    def _examine(self, view: Frame) -> bool:
        """Look for the camera's troubles, and return whether others are to be undone than before."""
        before = self._before if self._before and self._before.shape == view.shape else view
        changed = self._restorer.examine(view, before, self._camera.shift)
        self._camera.hazy = self._trouble == "misted"
        return changed

    @property
    def _trouble(self) -> str | None:
        hazy, captioned = self._segmenter.faded, self._caption is not None
        return self._restorer.trouble or ("misted" if hazy else "captioned" if captioned else None)

    def _is_busy(self, found: Foreground) -> bool:
        """A frame with cells enough to be crowded cannot wait, because the next has to know."""
        scene = self._camera.scene
        return len(found.flat) > min(most_blobs(scene) * scene.body.smallest_area, BUSY_CELLS)

    def _refit(self, frame: Frame, view: Frame) -> tuple[Foreground | None, Frame]:
        """Check the camera in full and, if it is healthy, adapt to the present scene, shift and light."""
        camera = self._camera
        interrupted, index = self._after_cut or camera.fault, camera.index
        motion_only = camera.scene.motion_only
        view, self._after_cut = camera.choose_scene(frame, view), False
        if camera.fault:
            grainy = self._restorer.trouble == "grainy" and camera.fault in ("covered", "wrong_scene")
            camera.fault = "grainy" if grainy else camera.fault
            return None, view
        if camera.index != index:
            self._enter(camera.index)
        if camera.scene.motion_only != motion_only:
            self._tracker = _tracker_for(camera.scene)
        if interrupted or camera.index != index:
            self._tracker.restart(camera.scene)
        self._stabiliser.aim(camera.shift)
        self._tracker.aim(camera.shift)
        occupied = self._tracker.occupied(frame.time_s)
        if occupied is not None and self._tracked:
            self._check.compare(
                self._tracked, occupied if self._caption is None else occupied | self._caption
            )
        smooth = self._restorer.smoothed(view)
        self._segmenter.allow_for(self._restorer.noise, self._caption)
        found = self._segmenter.refit(smooth, camera.shift, occupied)
        known, self._caption = (
            self._caption,
            later_caption(frame, found.flat, camera.scene.background, self._caption),
        )
        if known is None and self._caption is not None:
            self._segmenter.allow_for(self._restorer.noise, self._caption)
            found = self._segmenter.refit(smooth, camera.shift, occupied)
        return found, view

    def _track(self, waiting: list[_Pending]) -> list[tuple[Frame, Observation]]:
        """Follow the objects through the waiting frames, and empty that list."""
        if not waiting:
            return []
        camera, (height, width) = self._camera, self._form[0]
        all_blobs = iter(find_blobs([each.found for each in waiting if each.found], camera.scene.body.gap))
        rows, columns = camera.scene.background.shape
        scale = np.array([width / columns, height / rows])
        first_cell, seen = (scale - 1) / 2, []  # its centre, in pixels
        for frame, found, code, trouble, repeated, shaken in waiting:
            if found and camera.check_crowded(blobs := next(all_blobs)):
                code = camera.fault
            ids, centres, stalled, arenas = NOTHING if code else self._tracker.follow(frame, blobs)
            if not code and (code := self._check.fault(frame.time_s, len(ids), trouble)):
                ids, centres, stalled, arenas = NOTHING
            xy = (centres - (shaken or 0)).view(np.float64).reshape(-1, 2) * scale + first_cell
            positions = Positions(frame.index, frame.time_s, ids, xy, frame.local_s, arenas)
            fault, misleading = (Fault(code), False) if code else (None, shaken is None or stalled)
            seen.append((frame, Observation(positions, width, camera.index, fault, repeated, misleading)))
        waiting.clear()
        return seen

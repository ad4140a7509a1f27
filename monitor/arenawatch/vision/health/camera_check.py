"""All checks of one camera, and the choice of the scene that applies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arenawatch.observations import Frame
from arenawatch.vision.health.scene_check import SceneCheck
from arenawatch.vision.scene.levels import unlikeness
from arenawatch.vision.scene.model import SceneModel
from arenawatch.vision.scene.pictures import THUMBNAIL, all_changed, reduced, thumbnail
from arenawatch.vision.segmentation.blobs import Blobs

CHECK_S = 0.3  # between comparisons of the picture with the learnt scene
FROZEN_S, FROZEN_FRAMES = 0.5, 3  # cameras and converters repeat a frame now and then, but not for so long
SWITCH_MARGIN = 0.05  # another scene must be this much nearer, so that dusk does not flap between two
REASONS = {
    "dark": "The picture is too dark to see the objects; check the lights and the lens.",
    "glare": "The picture is washed out; check the lights and the camera's exposure.",
    "covered": "Something covers the camera's view; check the lens.",
    "defocused": "The picture is blurred; check the focus, and the lens for mist or dirt.",
    "bumped": "The camera or the arena has moved; put it back, or train again for the new view.",
    "wrong_scene": "The picture is not the learnt scene; check the zoom, the focus and which camera it is.",
    "frozen": "The picture has frozen: even its noise has stopped; restart the camera.",
    "crowded": "The picture has far more specks than there are objects; check for spray or dirt.",
    "misted": "The picture is too hazy to follow the objects; check for mist on the lens, or cloudy water.",
    "grainy": "The picture is too grainy to follow the objects; give it more light.",
    "rippling": "Ripples bend the picture too much to follow the objects; calm the water's surface.",
    "banded": "Bands of light roll over the picture; match the camera's exposure to the lamps' flicker.",
    "captioned": "Text in the picture hides the objects; switch off the camera's clock or caption.",
    "untracked": "Things move that the tracker does not find; check the light, or train again under it.",
}


@dataclass(frozen=True, slots=True)
class Fault:
    """Why the camera cannot be trusted."""

    code: str

    @property
    def reason(self) -> str:
        return REASONS[self.code]


def most_blobs(scene: SceneModel) -> int:
    """With more, the view is crowded with specks. The excess is capped, so that linking never stalls."""
    return scene.count + min(4 * scene.count + 300, 1500)


class CameraCheck:
    """`fault` is the code of what is wrong, or None. It stands until the next `choose_scene`."""

    def __init__(self, scenes: Sequence[SceneModel]) -> None:
        self.index, self.scene = 0, scenes[0]
        self._scenes = tuple(scenes)
        self._thumbnails = [thumbnail(scene.background) for scene in scenes]
        self._checks = [SceneCheck(scene) for scene in scenes]
        self._last = self._before = np.zeros((0, 0), np.uint8)  # the last two pictures that differed
        self._changed_s, self._repeats = 0.0, 0
        self.hazy = False  # mist is being made up for, so the tracks decide whether the blur is too much
        self.restart()

    def restart(self) -> None:
        self.fault: str | None = None
        self._checked_s, self._margin = -math.inf, 0.0

    @property
    def shift(self) -> complex:
        """How far the picture has crept from the learnt background, in cells."""
        return self._checks[self.index].shift

    def is_due(self, time_s: float) -> bool:
        return abs(time_s - self._checked_s) >= CHECK_S

    def still_fits(self, frame: Frame, view: Frame) -> bool:
        """Whether the present scene can be kept. Between two checks, it is taken on trust."""
        if not self.is_due(frame.time_s):
            return True
        self._checked_s = frame.time_s
        return self._check(self.index, view, frame) is None

    def choose_scene(self, frame: Frame, view: Frame) -> Frame:
        """Take the nearest scene under which the camera is healthy, and return the view in its cells.

        If there is none, the fault is that of the nearest scene.
        """
        self._checked_s, order, self.fault = frame.time_s, [0], None
        if len(self._scenes) > 1:
            small = reduced(frame, THUMBNAIL).pixels
            distances = np.array([unlikeness(small, other) for other in self._thumbnails])
            distances[self.index] -= self._margin
            order = distances.argsort().tolist()
        for index in order:
            scene = self._scenes[index]
            trial = view if index == self.index else reduced(frame, scene.background.shape)
            fault = self._check(index, trial, frame)
            if fault is None:
                self.index, self.scene, self.fault, self._margin = index, scene, None, SWITCH_MARGIN
                return trial
            self.fault = self.fault or fault
        return view

    def _check(self, index: int, view: Frame, frame: Frame) -> str | None:
        fault = self._checks[index].check(view.pixels, frame.luma.size)
        return None if fault == "defocused" and self.hazy and index == self.index else fault

    def check_frozen(self, view: Frame) -> bool:
        """Take every view, and return whether it repeats the last exactly.

        Video codecs repeat a still scene too, so it is a fault only if noise changed all of the picture,
        both in the reference and up to the moment when it stopped.
        """
        picture, last = view.luma, self._last
        row = slice(len(picture) // 2, len(picture) // 2 + 1)  # one row settles most frames at little cost
        if picture[row].tobytes() != last[row].tobytes() or not np.array_equal(picture, last):
            self._before, self._last, self._changed_s, self._repeats = last, picture, view.time_s, 0
            return False
        self._repeats += 1
        lasting = self._repeats >= FROZEN_FRAMES and view.time_s - self._changed_s >= FROZEN_S
        if (
            lasting
            and self.scene.never_repeats
            and (self._before.shape != last.shape or all_changed(self._before, last))
        ):
            self.fault = self.fault or "frozen"
        return True

    def check_crowded(self, blobs: Blobs) -> bool:
        """Return whether there are too many blobs to track, which is a fault."""
        most = most_blobs(self.scene)
        if self.scene.motion_only:
            return False
        if len(blobs) > most and np.count_nonzero(blobs.area > self.scene.body.smallest_area) > most:
            self.fault = "crowded"
            return True
        return False

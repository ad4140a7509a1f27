"""What the tracker knows about a scene, and what a user may decide in its place."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.core.limits import MAX_FRAME_PIXELS, MAX_OBJECTS
from arenawatch.vision.scene.landmarks import Landmarks
from arenawatch.vision.scene.layout import Layout

Box = tuple[float, float, float, float]  # left, top, width, height
HASTE = 4.0  # objects are followed at this many times the speed of the reference's fast ones
PART = 0.25  # of a typical area: anything smaller is a speck or a limb, unless it is always there


@dataclass(frozen=True)
class Overrides:
    """Settings that win over the learnt ones. Lengths are in pixels of the footage."""

    tracker: Literal["fast", "csrt"] = "fast"
    objects: int | None = None  # never report more
    roi: str | None = None  # "X,Y,WIDTH,HEIGHT", "X,Y,RADIUS" or the path of a mask image
    polarity: Literal["dark", "bright"] | None = None
    threshold: float | None = None  # grey levels between an object's outline and the background
    body_px: float | None = None
    max_step_px: float | None = None  # between two frames
    boxes: tuple[Box, ...] = ()  # around the objects of the first frame, for CSRT
    arenas: str | None = None  # "auto", "ROWSxCOLUMNS" or the path of a file of named shapes
    px_per_mm: float | None = None
    arena_mm: float | None = None  # an arena's width from left to right, which gives px_per_mm


@dataclass(frozen=True)
class Body:
    """A typical object. Sizes are in cells: the pixels of the reduced picture in which tracking is done."""

    dark: bool
    threshold: float  # grey levels, where the background is at the scene's `level`
    peak: float  # the contrast of its strongest part, in thresholds
    area: float
    length: float
    width: float
    smallest_area: float  # anything smaller is a speck
    variety: float  # the scatter of log areas among single bodies
    gap: int  # its parts are joined across twice this many cells

    def __post_init__(self) -> None:
        sizes = (self.threshold, self.peak, self.area, self.length, self.width, self.smallest_area)
        in_range = all(1e-3 < size < MAX_FRAME_PIXELS for size in sizes) and self.width <= self.length
        if not (in_range and 0 <= self.gap <= 8 and 0 <= self.variety < 20):
            raise ValueError("a body's size is out of range")

    @property
    def another(self) -> float:
        """How much of a typical area must be to spare in a blob for it to hold another body."""
        return min(0.5 + self.variety, 0.9)

    @property
    def has_small_kind(self) -> bool:
        """Whether some objects are no larger than a part of the typical one."""
        return self.smallest_area < 0.99 * PART * self.area


@dataclass(frozen=True)
class SceneModel:
    """One appearance of the scene, such as by day or by night."""

    width: int
    height: int
    background: Picture  # the scene without its objects, in cells
    roi: Picture  # in cells: 255 where objects count, 0 elsewhere
    level: float  # the background's grey level where the objects go
    noise: float  # standard deviation of a cell, in grey levels
    body: Body
    count: int  # how many objects there usually are
    speed: float  # of the fastest tenth of the objects, in cells a second
    landmarks: Landmarks
    sharpness: float  # of the strongest edges, the objects' included
    never_repeats: bool  # sensor noise changes all of the picture in every frame
    max_objects: int = MAX_OBJECTS
    tracker: Literal["fast", "csrt"] = "fast"
    boxes: tuple[Box, ...] = ()
    boxes_view: Picture | None = None  # a thumbnail of the frame for which the boxes were given
    layout: Layout = field(default_factory=Layout)  # the same in all scenes of a model
    # For each cell, how far it must be from the background, darker or brighter. Without them, objects have
    # the one shade and threshold of `body`.
    thresholds: Picture | None = None
    clutter: Picture | None = None  # each cell's threshold in percent: over 100 among plants or bubbles
    explained: float = 0.0  # the share of the reference's motion that lay by a body; 0 if not measured
    # No single bodies could be followed. The positions are points carried along by the motion, and `count`
    # is how many are kept: they are not animals.
    motion_only: bool = False
    longest_stall_s: float = 1.0  # if the objects all stop within one frame, the picture may be held so long
    edge_change: float = 255.0  # usual between two pictures, in grey levels; much more may be ripples
    least_contrast: float = 1.0  # the thresholds follow bodies that fade, down to this share

    def __post_init__(self) -> None:
        pictures = [self.background, self.roi, *([] if self.boxes_view is None else [self.boxes_view])]
        if any(picture.dtype != np.uint8 or picture.ndim != 2 or not picture.size for picture in pictures):
            raise ValueError("a scene's picture is not a grey image")
        rows, columns = self.background.shape
        if self.roi.shape != (rows, columns) or not self.roi.any():
            raise ValueError("the region of interest does not fit the background")
        for own in (self.thresholds, self.clutter):
            if own is not None and not (own.shape == (rows, columns) and own.dtype == np.uint8 and own.all()):
                raise ValueError("the thresholds do not fit the background")
        if not (rows <= self.height and columns <= self.width <= MAX_FRAME_PIXELS / self.height):
            raise ValueError("the background does not fit the frame")
        if not (0 < self.count <= self.max_objects <= MAX_OBJECTS and self.body.length <= rows + columns):
            raise ValueError("the objects do not fit the scene")
        figures = (self.level, self.noise, self.speed, self.sharpness, self.edge_change)
        if not (0 <= self.explained <= 1 and 0 < self.least_contrast <= 1 and 0 <= self.longest_stall_s < 60):
            raise ValueError("a scene's setting is out of range")
        if not (all(0 <= value < 1e9 for value in figures) and self.sharpness):
            raise ValueError("a scene's figure is out of range")

    @property
    def cell_px(self) -> float:
        return float(self.width / self.background.shape[1])

    @property
    def body_px(self) -> float:
        """A typical body's length, in pixels of the reference."""
        return self.body.length * self.cell_px

    @property
    def summary(self) -> str:
        if self.motion_only:
            return (
                "no single animals that can be followed, so points that move with the group stand in for them"
            )
        shade, plural = "dark" if self.body.dark else "bright", "s" * (self.count > 1)
        shade = shade if self.thresholds is None else "dark or bright"
        return (
            f"{self.count} {shade} object{plural} about {self.body_px:.0f} px long, "
            f"at a threshold of {self.body.threshold:.0f} grey levels"
        )

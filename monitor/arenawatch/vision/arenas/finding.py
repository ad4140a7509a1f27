"""From what the user asked for to a layout, checked against the picture."""

import logging
import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from arenawatch.core.arrays import Picture
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_ARENAS
from arenawatch.vision.arenas.grid import find_grid, plain_grid_size
from arenawatch.vision.arenas.shapes import FORM, Entry, read_entries
from arenawatch.vision.drawing import draw_layout
from arenawatch.vision.scene.layout import OUTSIDE, Layout, Outline
from arenawatch.vision.scene.model import Overrides

log = logging.getLogger(__name__)

GRID = re.compile(r"\s*(\d{1,4})\s*[xX×]\s*(\d{1,4})\s*")
SLACK = 0.05  # of its area: shapes drawn by hand may overlap, or leave the picture, by this much
MIN_AREA_PX = 16


def find_layout(pictures: Sequence[Picture], roi: Picture, overrides: Overrides) -> tuple[Layout, Picture]:
    """Take pictures from all over a recording. Return the layout, and the part of `roi` in its arenas."""
    if overrides.arenas is None:
        if size := plain_grid_size(pictures, roi):
            log.warning(
                "The picture seems to hold %d rows of %d arenas; add --arenas %dx%d to tell them apart.",
                *size * 2,
            )
        return Layout(px_per_mm=_px_per_mm(overrides, _region_outlines(roi, overrides))), roi
    layout = _asked_for(overrides, pictures, roi)
    chart = layout.chart(roi.shape, 1)
    roi = roi * (chart != OUTSIDE)
    if len(hidden := np.setdiff1d(np.arange(len(layout.names)), chart[roi > 0])):
        raise InputError(f"The arena {layout.names[hidden[0]]!r} lies outside --roi; widen that, or drop it.")
    return replace(layout, px_per_mm=_px_per_mm(overrides, layout.outlines)), roi


def _asked_for(overrides: Overrides, pictures: Sequence[Picture], roi: Picture) -> Layout:
    arenas = str(overrides.arenas)
    if match := GRID.fullmatch(arenas):
        rows, columns = map(int, match.groups())
        if not 0 < rows * columns <= MAX_ARENAS:
            raise InputError(f"--arenas {arenas} is {rows * columns} arenas; give 1 to {MAX_ARENAS}.")
        return _grid(pictures, roi, (rows, columns), overrides)
    if arenas.lower() == "auto":
        return _grid(pictures, roi, None, overrides)
    entries = read_entries(Path(arenas))
    if not entries[0].outline:
        return _grouped(_grid(pictures, roi, None, overrides), entries, arenas)
    names, groups, outlines = zip(*((each.name, each.group, each.outline) for each in entries), strict=True)
    layout = Layout(names, groups, outlines, (0,) * len(names))
    if fault := _fault_of(layout, roi.shape):
        raise InputError(f"In {arenas}, {fault}; correct it.{_shown(layout, pictures, roi)}")
    return layout


def _grid(
    pictures: Sequence[Picture], roi: Picture, size: tuple[int, int] | None, overrides: Overrides
) -> Layout:
    grid = find_grid(pictures, roi, size)
    remedy = "narrow the view with --roi, or name the arenas' shapes in a file"
    if grid is None:
        wanted, first = ("of {}x{} ".format(*size), "") if size else ("", "give ROWSxCOLUMNS, ")
        raise InputError(f"No grid {wanted}was found in the picture; {first}{remedy}.")
    if size and grid.size != size:
        raise InputError(
            "The picture seems to hold {} rows of {} arenas, not {} of {}; ".format(*grid.size, *size)
            + f"check --arenas, {remedy}.{_shown(grid.layout, pictures, roi)}"
        )
    if overrides.arena_mm and not grid.measurable:
        raise InputError(
            "The arenas' walls are too faint to measure for --arena-mm; give --px-per-mm, or their shapes in "
            f"a file.{_shown(grid.layout, pictures, roi)}"
        )
    log.info("Found %d × %d arenas, A1 to %s.", *grid.size, grid.layout.names[-1])
    if not (grid.plain and grid.complete):
        log.warning("The walls are unclear, so check the arenas.%s", _shown(grid.layout, pictures, roi))
    return grid.layout


def _grouped(layout: Layout, entries: list[Entry], path: str) -> Layout:
    groups = dict.fromkeys(layout.names, "")
    for entry in entries:
        name = re.sub(r"(?<=[A-Z])0+", "", entry.name.upper())  # plate readers write A01
        if name not in groups:
            raise InputError(
                f"{path} gives {entry.name!r} no shape, and the grid ends at {layout.names[-1]}; {FORM}."
            )
        groups[name] = entry.group
    return replace(layout, groups=tuple(groups.values()))


def _fault_of(layout: Layout, shape: tuple[int, ...]) -> str | None:
    """Say what is wrong with the user's shapes, if anything."""
    chart, size = np.full(shape, OUTSIDE, np.int16), np.array(shape[::-1])
    for index, (name, outline) in enumerate(zip(layout.names, layout.outlines, strict=True)):
        corners = np.array(outline)
        low, high = corners.min(axis=0), corners.max(axis=0)
        if (np.maximum(-low, high - size) > 1 + SLACK * (high - low)).any():
            return f"{name!r} lies outside the {size[0]}×{size[1]} picture"
        if cv2.contourArea(corners.astype(np.float32)) < MIN_AREA_PX:
            return f"{name!r} is too small, or its corners are not in order"
        left, top = start = np.maximum(low, 0).astype(int)
        window = chart[top : int(high[1]) + 2, left : int(high[0]) + 2]
        inside = np.zeros(window.shape, np.uint8)
        cv2.fillPoly(inside, [np.rint(corners - start).astype(np.int32)], 1)
        # The rim is left out, because neighbours may share a wall.
        under = window[cv2.erode(inside, np.ones((3, 3), np.uint8)) > 0]
        for other in np.unique(under[under != OUTSIDE]).tolist():
            area = min(len(under), cv2.contourArea(np.array(layout.outlines[other], np.float32)))
            if np.count_nonzero(under == other) > SLACK * area:
                return f"{name!r} overlaps {layout.names[other]!r}"
        window[inside > 0] = index
    return None


def _shown(layout: Layout, pictures: Sequence[Picture], roi: Picture) -> str:
    """Save a picture of the layout, and return a sentence that says where."""
    picture = cv2.cvtColor(pictures[len(pictures) // 2], cv2.COLOR_GRAY2RGB)
    draw_layout(picture, layout, picture.shape[1] / roi.shape[1])
    try:
        with tempfile.NamedTemporaryFile(prefix="arenas-", suffix=".png", delete=False) as file:
            file.write(cv2.imencode(".png", picture[..., ::-1])[1].tobytes())
    except OSError:
        return ""
    return f" See {file.name}"


def _region_outlines(roi: Picture, overrides: Overrides) -> list[np.ndarray]:
    return [cv2.convexHull(cv2.findNonZero(roi))[:, 0]] if overrides.roi else []


def _px_per_mm(overrides: Overrides, outlines: Sequence[Outline | np.ndarray]) -> float | None:
    if overrides.arena_mm is None:
        return overrides.px_per_mm and float(overrides.px_per_mm)
    if not outlines:
        raise InputError("--arena-mm needs an arena to measure; add --arenas or --roi, or use --px-per-mm.")
    px_per_mm = float(np.median([_width_px(outline) for outline in outlines]) / overrides.arena_mm)
    log.info("The scale is %.3g pixels to a millimetre.", px_per_mm)
    return px_per_mm


def _width_px(outline: Outline | np.ndarray) -> float:
    """The side of the tightest rectangle round it that runs more from left to right."""
    sides = np.diff(cv2.boxPoints(cv2.minAreaRect(np.array(outline, np.float32)))[:3], axis=0)
    lengths = np.hypot(*sides.T) + 1e-9
    return float(lengths[(np.abs(sides[:, 0]) / lengths).argmax()])

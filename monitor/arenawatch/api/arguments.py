"""Checking what a caller of the Python API hands over, once, at the entry."""

import math
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arenawatch.core.arrays import Bools, Floats
from arenawatch.core.dates import Start, local_s_of
from arenawatch.core.durations import FORMS, duration_s
from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_OBJECTS
from arenawatch.core.names import printable
from arenawatch.model.schema import Model, load_model
from arenawatch.observations import Activity, Tracks
from arenawatch.sources.dating import dated_table
from arenawatch.sources.footage import check_size
from arenawatch.vision.scene.model import Overrides

if TYPE_CHECKING:
    from pandas import DataFrame

FileName: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = "FileName | DataFrame"
Sources: TypeAlias = "Source | Iterable[Source] | Mapping[str, Source]"

LATEST_S = 1e11  # far beyond the Unix clock in seconds, and short of it in milliseconds
FURTHEST = 1e9  # no arena is this wide, in any unit
PIXEL_SETTINGS = {"threshold": 254, "body_px": 8192, "max_step_px": 8192}  # the largest of each


def model_of(model: Model | FileName) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"A {type(model).__name__} is not a model; give a Model, or the name of its file.")
    return load_model(Path(model))


def source_of(source: Source, fps: float | None, start: Start = None) -> str | Path | Tracks | Activity:
    """Read a DataFrame; a name is left for `open_source`."""
    if isinstance(source, str | os.PathLike):
        return source if isinstance(source, str) else Path(source)
    from pandas import DataFrame

    from arenawatch.sources.tables.dataframes import read_dataframe

    if not isinstance(source, DataFrame):
        raise InputError(f"A {type(source).__name__} is not a source; give a file's name, or a DataFrame.")
    table = read_dataframe(source, fps=fps)
    return table if start is None else dated_table(table, local_s_of(start))


def named_sources(sources: Any, fps: float | None, start: Start) -> dict[str, str | Path | Tracks | Activity]:
    """Apply `source_of` to one source, a list of them, or a dict that names them."""
    if isinstance(sources, Mapping):
        return {printable(str(name)): source_of(source, fps, start) for name, source in sources.items()}
    single = isinstance(sources, str | os.PathLike) or hasattr(sources, "columns")
    given = list(sources) if isinstance(sources, Iterable) and not single else [sources]
    return {
        f"table {number}" if isinstance(source, Tracks | Activity) else printable(source): source
        for number, source in enumerate((source_of(source, fps, start) for source in given), 1)
    }


def length_of(length: str | float, name: str) -> float:
    if not (seconds := duration_s(str(length))):
        raise InputError(f"{name} is {length!r}; give a length of time, such as {FORMS}.")
    return seconds


def overrides_of(
    overrides: Overrides | None, spell: Callable[[str], str] = str, **keywords: Any
) -> Overrides:
    """The commands use this too, and `spell` then turns a field into its option. Given `keywords` win."""
    chosen = Overrides() if overrides is None else overrides
    if not isinstance(chosen, Overrides):
        raise InputError("overrides is not an Overrides; write it like Overrides(objects=8).")
    chosen = replace(chosen, **{name: value for name, value in keywords.items() if value is not None})
    wanted = {
        "tracker": (chosen.tracker in ("fast", "csrt"), '"fast" or "csrt"'),
        "polarity": (chosen.polarity in ("dark", "bright"), '"dark" or "bright"'),
        "roi": (isinstance(chosen.roi, str), 'text: "X,Y,WIDTH,HEIGHT", "X,Y,RADIUS" or a mask’s name'),
        "arenas": (isinstance(chosen.arenas, str | os.PathLike), '"auto", "ROWSxCOLUMNS" or a file’s name'),
        "objects": (
            isinstance(chosen.objects, Integral) and _within(chosen.objects, 1, MAX_OBJECTS),
            f"a whole number from 1 to {MAX_OBJECTS}",
        ),
    }
    for name, most in PIXEL_SETTINGS.items():
        wanted[name] = _within(getattr(chosen, name), 1, most), f"a number from 1 to {most}"
    for name in ("px_per_mm", "arena_mm"):
        wanted[name] = _within(getattr(chosen, name), 1 / FURTHEST, FURTHEST), "a number above 0"
    for name, (valid, form) in wanted.items():
        if not valid and getattr(chosen, name) is not None:
            raise InputError(f"{spell(name)} is {getattr(chosen, name)!r}; give {form}.")
    if chosen.px_per_mm and chosen.arena_mm:
        raise InputError(f"{spell('px_per_mm')} and {spell('arena_mm')} both set the scale; give one.")
    if chosen.arenas is not None and chosen.tracker == "csrt":
        raise InputError(f"The csrt tracker knows no walls; use {spell('arenas')} with the default tracker.")
    return chosen


def time_after(time_s: float, previous_s: float) -> float:
    if not _within(time_s, -LATEST_S, LATEST_S):
        raise InputError(f"time_s is {time_s!r}; give a number of seconds.")
    if time_s <= previous_s:
        raise InputError(f"time_s is {time_s}, after {previous_s}; it must rise, as time.monotonic() does.")
    return float(time_s)


def pixels_of(picture: ArrayLike) -> NDArray[Any]:
    """Return (height, width) or (height, width, 3) numbers, without any alpha channel."""
    pixels = _numbers(picture, "The frame")
    shape = pixels.shape
    if not pixels.size or not (len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))):
        raise InputError(f"The frame has the shape {shape}; give (height, width), or (height, width, 3).")
    check_size("The source", shape[1], shape[0])
    if pixels.dtype.kind == "f" and not float(np.abs(pixels).max()) < 2**32:
        raise InputError("The frame holds NaN or vast numbers; give grey levels.")
    return pixels if len(shape) == 2 else pixels[..., 0] if shape[2] == 1 else pixels[..., :3]


def points_of(xy: ArrayLike) -> tuple[Floats, Bools]:
    """Return the points (objects, 2), and which of them were seen."""
    points = _numbers(xy, "xy").astype(np.float64)
    points = points.reshape(-1, 2) if points.shape in ((0,), (2,)) else points
    if points.ndim != 2 or points.shape[1] != 2:
        raise InputError(
            f"xy has the shape {points.shape}; give (objects, 2), with NaN for an unseen object."
        )
    seen = np.asarray(np.isfinite(points).all(axis=1))
    if np.count_nonzero(seen) > MAX_OBJECTS:
        raise InputError(f"xy holds {seen.sum()} objects, over the limit of {MAX_OBJECTS}; give fewer.")
    if np.abs(points[seen]).max(initial=0) > FURTHEST:
        raise InputError(f"xy holds a coordinate beyond {FURTHEST:g}; mark an unseen object with NaN.")
    return points, seen


def amounts_of(activity: ArrayLike) -> Floats:
    amounts = np.atleast_1d(_numbers(activity, "activity")).astype(np.float64)
    if amounts.ndim != 1 or not 0 < len(amounts) <= MAX_OBJECTS:
        raise InputError(f"activity has the shape {amounts.shape}; give 1 to {MAX_OBJECTS} numbers in a row.")
    if ((amounts < 0) | (amounts > FURTHEST)).any():
        raise InputError("activity holds a negative or vast amount; mark an unseen animal with NaN.")
    return amounts


def _numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O" and array.ndim:  # None among numbers is a gap
            array = array.astype(np.float64)
        if array.dtype.kind in "iuf":
            mask = getattr(values, "mask", None) if isinstance(values, np.ndarray) else None
            return array if mask is None else np.where(mask, math.nan, array)
    except (ValueError, TypeError, OverflowError):
        pass
    raise InputError(f"{name} is a {type(values).__name__} that is no array of numbers; give a NumPy array.")


def _within(value: Any, least: float, most: float) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and least <= float(value) <= most

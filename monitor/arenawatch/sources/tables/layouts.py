"""Which column of a table is what. Every tracker's text export is one such mapping."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from arenawatch.sources.tables.poses import central_parts

# Names are compared in lower case, without units, spaces or punctuation. Earlier ones win.
FRAME_NAMES = [
    "frame", "frames", "frameidx", "frameindex", "frameid", "framenumber", "framenum", "frameno", "framenr",
    "slice", "slicen",
]  # fmt: skip
TIME_NAMES = [
    "time", "seconds", "t", "positiont", "recordingtime", "trialtime", "elapsed", "elapsedtime", "timestamp",
    "datetime",
]  # fmt: skip
ID_NAMES = [
    "trackid", "track", "particle", "trajectory", "trajectoryid", "trackerid", "tid", "trackn", "id",
    "identity", "individual", "individuals", "individualid", "objectid", "object", "animalid", "animal",
    "fishid", "fish", "antid", "subject", "subjectid",
]  # fmt: skip
ARENA_NAMES = [name + end for name in ("arena", "well", "tank") for end in ("", "id", "name")]
# These are ids beside one x and y, but notes on the frame in a table with many.
WEAK_ID_NAMES = ["label", "name"]
# What may stand beside x and y in the name of the centre. TRex's bare X is the head, so it comes second.
CENTRE_NAMES = [
    "wcentroid", "", "pos", "position", "centroid", "centre", "center", "c", "coord", "coordinate",
    "location",
]  # fmt: skip
BOX_NAMES = [("left", "top", "width", "height"), ("bbleft", "bbtop", "bbwidth", "bbheight")]
SECONDS_IN = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1.0),
    **dict.fromkeys(["ms", "msec", "millis", "milliseconds"], 1e-3),
    **dict.fromkeys(["us", "µs", "μs", "microseconds"], 1e-6),
    **dict.fromkeys(["ns", "nanoseconds"], 1e-9),
    **dict.fromkeys(["min", "mins", "minutes"], 60.0),
    **dict.fromkeys(["h", "hr", "hours"], 3600.0),
}
LENGTH_UNITS = {
    **dict.fromkeys(["px", "pix", "pixel", "pixels"], "px"),
    **dict.fromkeys(["um", "µm", "μm", "micron", "microns"], "µm"),
    **{unit: unit for unit in ("m", "cm", "mm")},
}
# Pairs of columns such as speed_x and speed_y, which are not places.
NOT_PLACES = {"v", "vel", "velocity", "speed", "acc", "acceleration", "delta", "size", "std", "err"}
# How trackers, R and spreadsheets write "not seen", in lower case.
GAPS = {"", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "none", "null", "-", "–", "—"}
COLUMNS_REMEDY = "name them frame (or time_s), id, x and y, or time and activity"


@dataclass(frozen=True)
class Point:
    """The columns of one place. With `size`, x and y are a box's corner."""

    x: int
    y: int
    likelihood: int | None = None
    size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Layout:
    """Column numbers. With an `id` column there is one body a row; without, each body is an object."""

    bodies: dict[str, list[Point]]
    id: int | None = None
    frame: int | None = None
    time: int | None = None
    time_unit_s: float | None = None
    first_frame: int = 0
    tracks_branch: bool = False
    a_row_a_frame: bool = False
    arena: int | None = None
    length_unit: str = ""

    @property
    def counts_rows(self) -> bool:
        return self.frame is None and self.time is None

    @property
    def numbers(self) -> list[int]:
        points = [point for body in self.bodies.values() for point in body]
        places = [i for point in points for i in (point.x, point.y, point.likelihood, *(point.size or ()))]
        return [i for i in (self.frame, self.time, *places) if i is not None]

    @property
    def names(self) -> list[int]:
        return [i for i in (self.id, self.arena) if i is not None]

    @property
    def main(self) -> int:
        """The column that every row must reach."""
        return next(iter(self.bodies.values()))[0].x

    def with_units(self, cells: Sequence[str]) -> "Layout":
        """Take in the units that stand in a row of their own, below the names."""
        return replace(
            self,
            time_unit_s=SECONDS_IN.get(_unit_at(cells, self.time), self.time_unit_s),
            length_unit=LENGTH_UNITS.get(_unit_at(cells, self.main), self.length_unit),
        )


@dataclass(frozen=True)
class ActivityLayout:
    """Column numbers of an activity table. It may have dates and elapsed times, each with its unit."""

    activity: int
    times: tuple[tuple[int, float | None], ...]
    date: int | None  # beside a time of day
    id: int | None
    arena: int | None
    source: int | None
    width: int | None
    unit: int | None
    length_unit: str

    counts_rows = False

    @property
    def numbers(self) -> list[int]:
        return [i for i in (self.activity, self.width, *(i for i, _ in self.times)) if i is not None]

    @property
    def names(self) -> list[int]:
        return [i for i in (self.date, self.id, self.arena, self.source, self.unit) if i is not None]

    @property
    def main(self) -> int:
        return self.activity

    def with_units(self, cells: Sequence[str]) -> "ActivityLayout":
        times = tuple((i, SECONDS_IN.get(_unit_at(cells, i), unit_s)) for i, unit_s in self.times)
        return replace(self, times=times)


MOT_CHALLENGE = Layout({"": [Point(2, 3, size=(4, 5))]}, id=1, frame=0, first_frame=1)


def any_layout(header: Sequence[str]) -> Layout | ActivityLayout | None:
    return activity_layout(header) or named_layout(header)


def activity_layout(header: Sequence[str]) -> ActivityLayout | None:
    """Map the column names of an activity table. One with positions is tracks, whatever else it has."""
    columns = [_split_unit(name) for name in header]
    names = ["".join(words) for words, _ in columns]
    tracks = named_layout(
        [name for name, key in zip(header, names, strict=True) if not key.startswith("mean")]
    )
    date = _find(names, ["date"])
    known = [*TIME_NAMES, "minutes"]
    places = [i for i, name in enumerate(names) if name in known] or ([] if date is None else [date])
    if "activity" not in names or tracks or not places:
        return None
    times = tuple((i, SECONDS_IN.get(columns[i][1] or names[i])) for i in places)
    activity = names.index("activity")
    return ActivityLayout(
        activity,
        tuple(sorted(times, key=lambda time: time[1] is None)),
        date,
        id=_find(names, [*ID_NAMES, "fly", "flyid", "channel", "tube"]),
        arena=_find(names, ARENA_NAMES),
        source=_find(names, ["source"]),
        width=columns.index((["bin"], "s")) if (["bin"], "s") in columns else None,
        unit=_find(names, ["unit"]),
        length_unit=LENGTH_UNITS.get(columns[activity][1], ""),
    )


def named_layout(header: Sequence[str]) -> Layout | None:
    """Map a row of column names, or return None if it names no x and y."""
    columns = [_split_unit(name) for name in header]
    names = ["".join(words) for words, _ in columns]
    frame, time, identity = (_find(names, known) for known in (FRAME_NAMES, TIME_NAMES, ID_NAMES))
    pairs = _pairs([words for words, _ in columns])
    boxes = [[names.index(name) for name in box] for box in BOX_NAMES if set(box) <= set(names)]
    numbered = {name: point for name, point in pairs.items() if any(map(str.isdigit, name))}
    centres = [pairs[name] for name in CENTRE_NAMES if name in pairs]
    centres += [Point(x, y, size=(width, height)) for x, y, width, height in boxes]
    if identity is None and len(numbered) > 1:
        bodies = {name: [point] for name, point in numbered.items()}
    elif centres:
        bodies = {"0": centres[:1]}
        identity = _find(names, ID_NAMES + WEAK_ID_NAMES)
    elif not pairs:
        return None
    elif identity is None:
        bodies = {name: [point] for name, point in pairs.items()}
    else:  # the parts of a body, or the corners of its box
        bodies = {"0": list(pairs.values())}
    # Beside a lone x and y, columns of unknown name may be the frame and the id.
    a_row_a_frame = identity is None and (len(bodies) > 1 or sum(map(bool, names)) == 2 or bool(numbered))
    unit_s = None if time is None else SECONDS_IN.get(columns[time][1] or names[time])
    trackmate = {"positionx", "trackid"} <= set(names)
    layout = Layout(
        bodies, identity, frame, time, unit_s, tracks_branch=trackmate, a_row_a_frame=a_row_a_frame
    )
    length_unit = LENGTH_UNITS.get(columns[layout.main][1], "")
    return replace(layout, arena=_find(names, ARENA_NAMES), length_unit=length_unit)


def deeplabcut_layout(
    individuals: Sequence[str] | None, parts: Sequence[str], coords: Sequence[str]
) -> Layout:
    """Map DeepLabCut's header rows. The first column is the frame."""
    keys = zip(individuals or ["0"] * len(parts), parts, coords, strict=False)
    places = {(animal, part, coord.strip().lower()): i for i, (animal, part, coord) in enumerate(keys)}
    if len(places) < sum(map(bool, coords)):  # several animals, and no row that tells them apart
        return Layout({})
    animals: dict[str, dict[str, Point]] = {}
    for (animal, part, coord), x in places.items():
        # The individual "single" holds landmarks, such as the arena's corners.
        if coord == "x" and (animal, part, "y") in places and animal.strip().lower() != "single":
            point = Point(x, places[animal, part, "y"], places.get((animal, part, "likelihood")))
            animals.setdefault(animal, {})[part] = point
    bodies = {
        animal: [list(points.values())[i] for i in central_parts(list(points))]
        for animal, points in animals.items()
    }
    return Layout(bodies, frame=0)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower())


def _unit_at(cells: Sequence[str], column: int | None) -> str:
    return "".join(_words(cells[column])) if column is not None and column < len(cells) else ""


def _split_unit(name: str) -> tuple[list[str], str]:
    name, *brackets = re.split(r"[(\[]", name)
    words, unit = _words(name), "".join(_words("".join(brackets)))
    if len(words) > 1 and (words[-1] in SECONDS_IN or words[-1] in LENGTH_UNITS):
        return words[:-1], words[-1]
    if len(words) == 1 and (joined := re.fullmatch(r"([xy])(pos|c|cent[er]+)|(pos|c)([xy])", words[0])):
        return [word for word in joined.groups() if word], unit
    return words, unit


def _find(names: list[str], known: list[str]) -> int | None:
    return next((names.index(name) for name in known if name in names), None)


def _pairs(columns: list[list[str]]) -> dict[str, Point]:
    """Find each x that has a y, by the rest of their names: x1 and y1 are "1", pos_x and pos_y are "pos"."""
    places: dict[tuple[str, str], int] = {}
    for i, words in enumerate(columns):
        for axis in {"x", "y"}.intersection(words):
            if not NOT_PLACES.intersection(words):
                places.setdefault(("".join(word for word in words if word != axis), axis), i)
    return {
        rest: Point(x, places[rest, "y"])
        for (rest, axis), x in places.items()
        if axis == "x" and (rest, "y") in places
    }

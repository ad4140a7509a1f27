"""Reading references: videos are tracked with the monitor's own code, and excluded times are cut out."""

import logging
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from tqdm import tqdm

from arenawatch.errors import EndedEarlyError, InputError
from arenawatch.observations import Tracks
from arenawatch.pipeline import in_reference_pixels
from arenawatch.sources.footage import Footage
from arenawatch.tracking.look import Look, Overrides

if TYPE_CHECKING:
    from arenawatch.tracking.vision import Sight

log = logging.getLogger(__name__)

MIN_REFERENCE_S = 20.0
BATCH_FRAMES = 2000  # packed together as they come, so that hours of video cost only their positions


@dataclass(frozen=True)
class Piece:
    """A stretch of one reference under one look."""

    name: str
    tracks: Tracks
    look: int = 0


@dataclass(frozen=True)
class Exclusion:
    """Seconds to leave out of the reference `name`, or of all of them."""

    name: str | None
    start_s: float
    end_s: float

    @classmethod
    def parse(cls, text: str) -> Self:
        name, at, span = text.rpartition("@")
        seconds = r"\s*(\d+\.?\d*|\.\d+)?\s*"
        match = re.fullmatch(f"{seconds}[-–]{seconds}", span)
        if not match or not (match[1] or match[2]) or float(match[1] or 0) >= float(match[2] or "inf"):
            raise InputError(
                f"--exclude {text} is not [FILE@]START-END in rising seconds; write it like 30-45.5."
            )
        return cls(name if at else None, float(match[1] or -math.inf), float(match[2] or math.inf))

    def applies_to(self, name: str) -> bool:
        return (
            self.name in (None, name, Path(name).name)
            or Path(self.name or "").resolve() == Path(name).resolve()
        )

    def __str__(self) -> str:
        return f"{self.name}@{math.floor(self.start_s)}-{math.ceil(self.end_s)}"


@dataclass
class Reference:
    """Everything read. `damage` holds the errors of recordings that ended early."""

    pieces: list[Piece] = field(default_factory=list)
    looks: tuple[Look, ...] = ()
    footage: dict[str, Footage] = field(default_factory=dict)
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)  # frames left out, by name and reason
    damage: list[EndedEarlyError] = field(default_factory=list)


def total_s(pieces: Sequence[Piece]) -> float:
    """Sum the time that the frames cover, the last of each piece included and long gaps not."""
    steps = [np.diff(piece.tracks.times_s) for piece in pieces]
    return sum(float(np.minimum(s, 10 * np.median(s)).sum() + np.median(s)) for s in steps if len(s))


def check_amount(pieces: Sequence[Piece]) -> None:
    if (amount_s := total_s(pieces)) < MIN_REFERENCE_S - 0.05:
        raise InputError(
            f"The reference holds {amount_s:.1f} s of usable footage and training needs at least "
            f"{MIN_REFERENCE_S:.0f} s; record longer (30 minutes is good), or add more files."
        )


def read_reference(
    sources: dict[str, Tracks | Footage],
    exclusions: Sequence[Exclusion] = (),
    overrides: Overrides | None = None,
    looks: Sequence[Look] = (),
) -> Reference:
    """Turn the named sources into pieces. Videos are tracked with `looks`, which are learnt if not given."""
    for exclusion in exclusions:
        if not any(exclusion.applies_to(name) for name in sources):
            raise InputError(
                f"--exclude names {exclusion.name}, which is not among the references; check the name."
            )
    reference = Reference(
        footage={n: source for n, source in sources.items() if not isinstance(source, Tracks)}
    )
    for footage in reference.footage.values():
        if footage.live:
            raise InputError(
                f"{footage.name} is a camera; save some of it with `arenawatch record`, and use that."
            )
    if reference.footage:
        from arenawatch.tracking.learning import learn_looks

        reference.looks = tuple(looks) or learn_looks(
            list(reference.footage.values()), overrides or Overrides()
        )
    if len(reference.looks) > 1 and len(reference.footage) < len(sources):
        raise InputError(
            "The videos have several looks and a table has none; train on videos or on tables alone."
        )
    for name, source in sources.items():
        whole = [Piece(name, source)] if isinstance(source, Tracks) else _track(name, source, reference)
        for exclusion in exclusions:
            if exclusion.applies_to(name):
                whole = [part for piece in whole for part in _without(piece, exclusion)]
        reference.pieces += [piece for piece in whole if len(piece.tracks) > 1]
    return reference


def _without(piece: Piece, exclusion: Exclusion) -> Iterator[Piece]:
    for start_s, end_s in (
        (-math.inf, exclusion.start_s),
        (math.nextafter(exclusion.end_s, math.inf), math.inf),
    ):
        if len(part := piece.tracks.between(start_s, end_s)):
            yield Piece(piece.name, part, piece.look)


def _track(name: str, footage: Footage, reference: Reference) -> list[Piece]:
    pieces = []
    for (fault, look), run in groupby(_sights(footage, reference), lambda sight: (sight.fault, sight.look)):
        if fault:
            reference.faults[name, fault.reason] += sum(1 for _ in run)
            continue
        batches = []
        while batch := [sight.positions for sight in islice(run, BATCH_FRAMES)]:
            batches.append(Tracks.from_positions(batch))
        pieces.append(Piece(name, Tracks.joined(batches), look))
    return pieces


def _sights(footage: Footage, reference: Reference) -> Iterator["Sight"]:
    from arenawatch.tracking.vision import Vision

    vision, width = Vision(reference.looks), reference.looks[0].width
    try:
        with closing(footage.frames()) as frames:
            for frame in tqdm(
                frames, "Tracking", footage.frame_count, leave=False, unit="frame", disable=None
            ):
                yield in_reference_pixels(vision.see(frame), frame.pixels.shape[1], width)
    except EndedEarlyError as error:
        reference.damage.append(error)

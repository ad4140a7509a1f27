"""Reading references: videos are tracked with the monitor's own code, and excluded times are cut out."""

import logging
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.model.matching import Rows
from arenawatch.observations import Activity, Frame, Tracks
from arenawatch.pipeline import stretches
from arenawatch.scanning.recording import check_recording
from arenawatch.sources.footage import Bursts, Footage
from arenawatch.vision.scene.model import Overrides, SceneModel
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.snapshots import Sampler, Snapshot

if TYPE_CHECKING:
    from arenawatch.vision.front_end import Observation

log = logging.getLogger(__name__)

MIN_REFERENCE_S = 20.0
GAP_FRAMES = 10  # a longer step between two frames is missing footage
BATCH_FRAMES = 2000  # packed together as they come, so that hours of video cost only their positions


@dataclass(frozen=True)
class Piece:
    """A stretch of one reference under one scene."""

    name: str
    tracks: Tracks
    arena: int = 0  # if it shows only one

    @property
    def scene(self) -> int:
        return self.tracks.scene or 0


@dataclass(frozen=True)
class Table:
    """A stretch of one activity table."""

    name: str
    activity: Activity


@dataclass
class Reference:
    """Everything read. `damage` holds the errors of recordings that ended early."""

    pieces: list[Piece] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    scenes: tuple[SceneModel, ...] = ()
    footage: dict[str, Footage] = field(default_factory=dict)
    faults: Counter[tuple[str, str]] = field(default_factory=Counter)  # frames left out, by name and reason
    snapshots: list[Snapshot] = field(default_factory=list)
    exclusions: list[Exclusion] = field(default_factory=list)
    spans_s: dict[str, tuple[float, float]] = field(default_factory=dict)  # each source's first and last time
    damage: list[EndedEarlyError] = field(default_factory=list)
    px_per_mm: float | None = None  # as given; a video's is in its scenes

    @property
    def duration_s(self) -> float:
        return total_s(self.pieces) + sum(float(table.activity.widths_s.sum()) for table in self.tables)


class _Unexcluded:
    """A recording whose bursts, from which the scene is learnt, avoid the excluded times."""

    def __init__(self, footage: Footage, exclusions: Sequence[Exclusion]) -> None:
        self.name, self.live, self.frames = footage.name, footage.live, footage.frames
        self.duration_s, self.frame_count = footage.duration_s, footage.frame_count
        self._bursts, self._exclusions = footage.bursts, exclusions

    def bursts(self, count: int, length: int) -> Bursts:
        # Where bursts fall depends on the key frames, so ask for more until enough miss the exclusions,
        # or the recording runs out of frames to give.
        asked = count
        while True:
            usable = {burst[0].index: self._is_usable(burst) for burst in self._bursts(asked, length)}
            exhausted = asked * length >= self.frame_count if self.frame_count else len(usable) <= asked / 2
            if exhausted or sum(usable.values()) >= count:
                break
            asked *= 2
        starts = sorted(index for index in usable if usable[index])
        chosen = {starts[len(starts) * i // count] for i in range(count) if starts}
        for burst in self._bursts(asked, length):
            if burst[0].index in chosen:
                chosen.remove(burst[0].index)
                yield burst

    def _is_usable(self, burst: list[Frame]) -> bool:
        first_s, last_s = burst[0].time_s, burst[-1].time_s
        return not any(each.start_s <= last_s and first_s <= each.end_s for each in self._exclusions)


def total_s(pieces: Sequence[Piece]) -> float:
    """Sum the time that the frames cover, the last of each piece included and long gaps not."""
    steps = [np.diff(piece.tracks.times_s) for piece in pieces]
    return sum(float(np.minimum(s, GAP_FRAMES * np.median(s)).sum() + np.median(s)) for s in steps if len(s))


def check_amount(pieces: Sequence[Piece]) -> None:
    if (amount_s := total_s(pieces)) < MIN_REFERENCE_S - 0.05:
        raise InputError(
            f"The reference holds {amount_s:.1f} s of usable footage and training needs at least "
            f"{MIN_REFERENCE_S:.0f} s; record longer (30 minutes is good), or add more files."
        )


def read_reference(
    sources: Mapping[str, Tracks | Activity | Footage],
    exclusions: Sequence[Exclusion] = (),
    overrides: Overrides | None = None,
    scenes: Sequence[SceneModel] = (),
) -> Reference:
    """Turn the named sources into pieces. Videos are tracked with `scenes`, which are learnt if not given."""
    reference = Reference(exclusions=[exclusion.among(sources) for exclusion in exclusions])
    reference.px_per_mm = overrides.px_per_mm if overrides else None
    for name, source in sources.items():
        check_recording(source)
        if not isinstance(source, Tracks | Activity):
            reference.footage[name] = source
    if reference.footage:
        reference.scenes = tuple(scenes) or _learn(reference, overrides or Overrides())
    if len(reference.scenes) > 1 and len(reference.footage) < len(sources):
        raise InputError(
            "The videos have several scenes and a table has none; train on videos or on tables alone."
        )
    for name, source in sources.items():
        own = [exclusion for exclusion in reference.exclusions if exclusion.applies_to(name)]
        if isinstance(source, Tracks | Activity) and len(source):
            reference.spans_s[name] = float(source.times_s[0]), float(source.times_s[-1])
        if isinstance(source, Activity):
            reference.tables += [Table(name, part) for part in rows_without(source, own)]
            continue
        if isinstance(source, Tracks):
            whole = [Piece(name, source)]
        else:
            whole = _track(name, _observations(name, reference, own))
        reference.pieces += [piece for piece in without(whole, own) if len(piece.tracks) > 1]
    for exclusion in reference.exclusions:
        exclusion.check_overlap(reference.spans_s)
    return reference


def _learn(reference: Reference, overrides: Overrides) -> tuple[SceneModel, ...]:
    from arenawatch.vision.learning.scenes import learn_scenes

    videos: list[Footage] = []
    for name, footage in reference.footage.items():
        own = [exclusion for exclusion in reference.exclusions if exclusion.applies_to(name)]
        videos.append(_Unexcluded(footage, own) if own else footage)
    scenes = learn_scenes(videos, overrides)
    for scene in scenes:
        log.info("Found %s.", scene.summary)
    return scenes


def without(pieces: Sequence[Piece], exclusions: Sequence[Exclusion]) -> list[Piece]:
    """Cut each exclusion out of the pieces that it applies to."""
    return [
        replace(piece, tracks=part)
        for piece in pieces
        for part in rows_without(piece.tracks, [each for each in exclusions if each.applies_to(piece.name)])
    ]


def rows_without(whole: Rows, exclusions: Sequence[Exclusion]) -> list[Rows]:
    kept = [whole]
    for each in exclusions:
        spans_s = (-math.inf, each.start_s), (math.nextafter(each.end_s, math.inf), math.inf)
        kept = [part for rows in kept for span_s in spans_s if len(part := rows.between(*span_s))]
    return kept


def _track(name: str, observations: Iterator["Observation"]) -> list[Piece]:
    pieces = []
    for (faulty, scene), run in stretches(observations):
        batches = []
        while not faulty and (batch := [observation.positions for observation in islice(run, BATCH_FRAMES)]):
            batches.append(Tracks.from_positions(batch, scene))
        if batches:
            pieces.append(Piece(name, Tracks.joined(batches)))
    return pieces


def _observations(name: str, reference: Reference, exclusions: list[Exclusion]) -> Iterator["Observation"]:
    """Track a video, and note in `reference` its span, its faults, its damage and some snapshots."""
    from arenawatch_trainer.data.recordings import tracked  # tables need no tracker

    sampler = Sampler(name, reference.scenes)
    try:
        for frame, observation in tracked(
            reference.footage[name], reference.scenes, f"Tracking {name}", whole=True
        ):
            reference.spans_s[name] = 0.0, frame.time_s
            if not any(each.start_s <= frame.time_s <= each.end_s for each in exclusions):
                if observation.fault:
                    reference.faults[name, observation.fault.reason] += 1
                else:
                    sampler.see(frame, observation)
            yield observation
    except EndedEarlyError as error:
        reference.damage.append(error)
    reference.snapshots += sampler.snapshots

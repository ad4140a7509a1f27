"""Trials: a stretch of normal tracks, with one disturbance applied part-way through."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from tqdm import tqdm

from arenawatch.behaviour.detector import Outcome
from arenawatch.behaviour.fast.settings import SLOWEST_TICK_S
from arenawatch.core.arrays import Floats
from arenawatch.model.schema import Model
from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Disturbance, Paths

DEADLINE_S = 15.0  # a disturbance counts as caught only within this
LEAD_S, LEAST_LEAD_S = 24.0, 4.0  # of normal footage before the onset
WARM_UP_S = 360.0  # before that, if there is so much: the seconds are judged against the last minutes
SOURCE_S = 2 * DEADLINE_S + 1  # of the recording after the onset, so that it can be played twice as fast
SHORTEST_S = LEAST_LEAD_S + 5.0
MAX_CELLS = 20_000_000  # frames × ids in a trial
LEAST_FRAMES = 5  # after the onset; with fewer, it has fallen in a gap of the recording
EDGE_ROWS = 1_000_000  # positions that are enough to find the arena's left edge


@dataclass(frozen=True)
class Stretch:
    """The normal tracks around one onset."""

    before: Tracks
    tracks: Tracks
    paths: Paths
    onset_s: float
    deadline_s: float
    lefts: Floats  # each arena's edge
    seed: int

    def with_(self, disturbance: Disturbance) -> Tracks:
        """Return the tracks with their own ids, arenas and dates, and their positions disturbed."""
        if disturbance.move and len(self.lefts) > 1:  # nobody is moved through a wall
            paths = self.tracks.to_paths()
            for arena in np.unique(self._homes):
                own = Paths(self.paths.times_s, paths[:, self._homes == arena], float(self.lefts[arena]))
                paths[:, self._homes == arena] = own.disturbed(disturbance, self.onset_s, seed=self.seed)
        else:
            paths = self.paths.disturbed(disturbance, self.onset_s, seed=self.seed)
        made = Tracks.from_paths(self.paths.times_s, paths)
        arenas = None if self.tracks.arenas is None else self._homes[made.ids]
        ids = np.unique(self.tracks.ids)[made.ids]
        tracks = replace(self.tracks, offsets=made.offsets, ids=ids, xy=made.xy, arenas=arenas)
        return tracks.between(-np.inf, self.onset_s + self.deadline_s)

    def allows(self, disturbance: Disturbance) -> bool:
        """Animals that each have an arena to themselves cannot huddle."""
        alone = len(self.lefts) > 1 and np.median(self.tracks.counts) <= len(np.unique(self._homes))
        return not (alone and "closer" in disturbance.causes)

    @cached_property
    def _homes(self) -> np.ndarray:
        assert self.tracks.arenas is not None
        return self.tracks.arenas[np.unique(self.tracks.ids, return_index=True)[1]]


@dataclass(frozen=True)
class Rate:
    """How the trials of one change went."""

    name: str
    description: str
    trials: int
    caught: int
    median_delay_s: float | None
    named: int


@dataclass(frozen=True)
class CatchRate(Rate):
    """`named` counts the alerts that led with the right cause. `peaks` holds each trial's highest score."""

    peaks: tuple[float, ...]


def stretches(pieces: Sequence[Piece], onsets: int) -> Iterator[Stretch]:
    """Spread the onsets evenly over the pieces. A short piece gives shorter trials."""
    usable = [piece for piece in pieces if piece.tracks.duration_s >= SHORTEST_S and len(piece.tracks.ids)]
    ends_s = np.cumsum([0.0] + [piece.tracks.duration_s for piece in usable])
    for seed, place_s in enumerate((np.arange(onsets if usable else 0) + 0.5) / onsets * ends_s[-1]):
        index = int(np.searchsorted(ends_s, place_s)) - 1
        tracks = usable[index].tracks
        slow = _slowness(tracks)
        lead_s = float(np.clip(tracks.duration_s - slow * SOURCE_S, slow * LEAST_LEAD_S, slow * LEAD_S))
        room_s = max(tracks.duration_s - lead_s - slow * SOURCE_S, 0)
        onset_s = float(tracks.times_s[0] + lead_s + room_s * (place_s - ends_s[index]) / tracks.duration_s)
        part = tracks.between(onset_s - slow * LEAD_S, onset_s + slow * SOURCE_S)
        deadline_s, cells = slow * DEADLINE_S, len(part) * len(np.unique(part.ids))
        if 0 < cells <= MAX_CELLS and len(part.between(onset_s, onset_s + deadline_s)) >= LEAST_FRAMES:
            lefts = _lefts(tracks, part)
            paths = Paths(part.times_s, part.to_paths(), float(lefts.min()))
            yield Stretch(warm_up(tracks, part), part, paths, onset_s, deadline_s, lefts, seed)


def warm_up(tracks: Tracks, part: Tracks) -> Tracks:
    """Return the frames that a monitor would have seen just before a `part` of the tracks."""
    return tracks.between(part.times_s[0] - _slowness(tracks) * WARM_UP_S, part.times_s[0])


def _lefts(tracks: Tracks, part: Tracks) -> Floats:
    """Return each arena's left edge, from a sample of the tracks and from all of a `part` of them."""
    lefts = np.full(1 if tracks.arenas is None else int(tracks.arenas.max()) + 1, np.inf)
    for each, step in ((tracks, 1 + len(tracks.xy) // EDGE_ROWS), (part, 1)):
        x = each.xy[::step, 0].astype(np.float64)
        np.minimum.at(lefts, np.zeros(len(x), int) if each.arenas is None else each.arenas[::step], x)
    return lefts


def _slowness(tracks: Tracks) -> float:
    """Return by how much a trial's times are stretched: 1, except in time-lapse footage."""
    return max(1.0, float(np.median(np.diff(tracks.times_s[:1000]))) / SLOWEST_TICK_S - 0.01)


def peak(outcome: Outcome, start_s: float, end_s: float = np.inf) -> float:
    """Return the highest score between two times, 0 if there was no verdict."""
    times_s = np.array(outcome.times_s)
    return float(np.nanmax(np.array(outcome.scores)[(times_s >= start_s) & (times_s <= end_s)], initial=0))


def catch_rates(
    model: Model,
    pieces: Sequence[Piece],
    onsets: int = 8,
    disturbances: Mapping[str, Disturbance] = DISTURBANCES,
    false_alarms_per_day: float | None = None,
) -> list[CatchRate]:
    """Run every disturbance at each onset. Where the undisturbed tracks already alert, there is no trial."""

    def run(warm: Pipeline, stretch: Stretch, disturbance: Disturbance) -> Outcome:
        return deepcopy(warm, {id(model): model}).push_tracks(stretch.with_(disturbance))

    results: dict[str, list[tuple[float, float | None, bool]]] = {name: [] for name in disturbances}
    for stretch in tqdm(stretches(pieces, onsets), "Trying disturbances", onsets, leave=False, disable=None):
        warm = Pipeline(model, false_alarms_per_day=false_alarms_per_day)
        warm.push_tracks(stretch.before)
        if warm.verdict[0] == "alert" or run(warm, stretch, Disturbance("none")).events:
            continue
        for name, disturbance in disturbances.items():
            if not stretch.allows(disturbance):
                continue
            outcome = run(warm, stretch, disturbance)
            alert = next((event for event in outcome.events if event.kind == "behaviour"), None)
            delay_s = alert.source_s - stretch.onset_s if alert else None
            named = alert is not None and alert.details["leading_cause"] in disturbance.causes
            results[name].append((peak(outcome, stretch.onset_s), delay_s, named))
    return [_rate(name, disturbances[name].description, trials) for name, trials in results.items()]


def _rate(name: str, description: str, trials: list[tuple[float, float | None, bool]]) -> CatchRate:
    delays_s = [delay_s for _, delay_s, _ in trials if delay_s is not None]
    peaks, named = tuple(trial[0] for trial in trials), sum(trial[2] for trial in trials)
    return CatchRate(name, description, len(trials), len(delays_s), median_delay_s(delays_s), named, peaks)


def median_delay_s(delays_s: Sequence[float]) -> float | None:
    return round(float(np.median(delays_s)), 1) if delays_s else None

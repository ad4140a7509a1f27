"""Which id is which animal, although trackers swap ids and hand out new ones."""

from dataclasses import dataclass, fields
from itertools import count
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from arenawatch.behaviour.animals.model import AnimalModel
from arenawatch.behaviour.animals.steps import Label, Points, Step, first_points
from arenawatch.core.arrays import Bools, Floats, Ints

QUIET, SLOW, EXTRA = range(3)  # the kinds of evidence
NEVER = 10**9  # steps since an animal was seen, if it never was
SPARE_SHARE, LEAST_SPARE = 0.25, 2  # so many newcomers can be named in an arena
REMEMBERED_IDS = 4  # for each row, so that memory stays flat when ids are new for ever


@dataclass(frozen=True, slots=True)
class Animals:
    """All that is known of each animal, in arrays whose last axis has a row for each member."""

    ids: NDArray[np.object_]  # the source's latest for it, or ""
    names: NDArray[np.object_]  # its id when it was named in an alert
    places: Points  # where it rests, or else where it was last seen
    parked: Bools  # it was at rest there
    unseen: Ints  # steps since it was seen
    away: Ints  # steps since it seemed to leave its resting place
    owed: Floats  # the highest speed in those steps
    evidence: Floats  # for each kind
    lasted_s: Floats  # since that evidence began
    alerted: Bools  # for each kind
    gone: Bools  # it is quiet because it is absent
    longest_s: Floats  # of its rests that ended

    @classmethod
    def unknown(cls, rows: int) -> Self:
        return cls(
            ids=np.full(rows, "", object),
            names=np.full(rows, "", object),
            places=np.full(rows, np.nan, complex),
            parked=np.zeros(rows, bool),
            unseen=np.full(rows, NEVER),
            away=np.zeros(rows, np.int64),
            owed=np.zeros(rows),
            evidence=np.zeros((3, rows)),
            lasted_s=np.zeros((3, rows)),
            alerted=np.zeros((3, rows), bool),
            gone=np.zeros(rows, bool),
            longest_s=np.zeros(rows),
        )

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


class Members:
    """A fixed row for each animal, and spare rows for newcomers. Evidence stays in the row while ids move."""

    def __init__(self, model: AnimalModel) -> None:
        self._model = model
        sizes = model.most + np.maximum(SPARE_SHARE * model.most, LEAST_SPARE).astype(np.int64)
        self.starts: Ints = np.cumsum(sizes) - sizes
        self.arenas: Ints = np.repeat(np.arange(len(sizes)), sizes)
        self._ranks = np.arange(len(self.arenas)) - self.starts[self.arenas]
        self.regular: Bools = self._ranks < model.most[self.arenas]
        self.animals = Animals.unknown(len(self.arenas))
        self.columns: Ints = np.full(len(self.arenas), -1)  # where each row's id is in the step, or -1
        self._nobody = np.zeros(len(self.arenas), bool)
        self.absent = self._nobody  # unseen, in an arena that is one short for it
        self.extra = self._nobody  # seen, in an arena that has one too many for it
        self.complete: list[Label] | None = None  # the last step's ids, if they were just the usual animals
        self._arrivals: dict[Label, int] = {}  # in the order of first sightings
        self._tickets = count()

    def rows(self, arena: int, chosen: Bools) -> Ints:
        return np.flatnonzero(chosen & (self.arenas == arena))

    def exchange(self, row: int, other: int) -> None:
        for array in self.columns, self.animals.ids:
            array[[row, other]] = array[[other, row]]

    def match(self, step: Step) -> None:
        """Known ids keep their rows. A new one takes that of the animal most lately lost, or a spare row."""
        if step.labels == self.complete:
            return
        animals, unseen = self.animals, self.animals.unseen
        columns = self.columns = self._known(step)
        for column in sorted(set(range(len(step.labels))).difference(columns.tolist())):
            arena, name = step.labels[column]
            free = self.rows(arena, (columns < 0) & (self.regular | step.distinct[column]))
            if len(free):
                start = np.nan if step.paths is None else first_points(step.paths[:, [column]])[0]
                # A spare row is the last resort, unless it has only just lost its own id.
                idle = ~self.regular[free] & (unseen[free] > 0)
                row = free[np.lexsort((np.abs(animals.places[free] - start), unseen[free], idle))[0]]
                columns[row], animals.ids[row] = column, name
                self._arrivals.setdefault((arena, name), next(self._tickets))
        if len(self._arrivals) > REMEMBERED_IDS * len(columns):
            self._arrivals = {label: self._arrivals.get(label, 0) for label in step.labels}
        self._settle_newcomers(step)

    def _settle_newcomers(self, step: Step) -> None:
        """A newcomer stands in for an animal that stays lost. Otherwise it has the youngest id."""
        animals, columns = self.animals, self.columns
        for row in np.flatnonzero((columns >= 0) & ~self.regular & ~animals.alerted[EXTRA]).tolist():
            lost = self.regular & (columns < 0) & (animals.unseen >= self._model.rules.lasting_steps)
            if len(others := self.rows(self.arenas[row], lost)):
                self.exchange(row, others[0])
            else:
                others = self.rows(self.arenas[row], self.regular & (columns >= 0) & ~animals.parked)
                self.exchange(
                    row, max([row, *others], key=lambda r: self._arrivals.get(step.labels[columns[r]], 0))
                )

    def _known(self, step: Step) -> Ints:
        listed = {label: column for column, label in enumerate(step.labels)}
        labels = zip(self.arenas.tolist(), self.animals.ids.tolist(), strict=True)
        return np.array([listed.pop(label, -1) for label in labels])

    def call(self, step: Step) -> None:
        """Decide who is absent or extra. It goes by each arena's count, which no change of ids alters."""
        if step.labels == self.complete:
            return
        seen, unseen = self.columns >= 0, self.animals.unseen
        unseen[:] = np.where(seen, 0, np.minimum(unseen + 1, NEVER))
        counts = np.add.reduceat(seen, self.starts, dtype=np.int64)
        self.absent = self._first(self.regular & ~seen, self._model.fewest - counts, QUIET)
        self.extra = self._first(~self.regular & seen, counts - self._model.most, EXTRA)
        usual = (seen == self.regular).all() and counts.sum() == len(step.labels)
        self.complete = step.labels if usual else None

    def _first(self, eligible: Bools, wanted: Ints, kind: int) -> Bools:
        """Choose this many in each arena: those with the most evidence, and then the most lately seen."""
        if wanted.max() <= 0:
            return self._nobody
        order = np.lexsort((self.animals.unseen, -self.animals.evidence[kind], ~eligible, self.arenas))
        chosen = np.empty(len(order), bool)
        chosen[order] = self._ranks < wanted[self.arenas]
        return chosen & eligible

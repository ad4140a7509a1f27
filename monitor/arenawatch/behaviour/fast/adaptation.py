"""When the slow state may follow the group, and what becomes of a sudden change that lasts.

The state is held during an alert, so that a freeze never becomes the usual level. Once the alert has gone on
for minutes it is a lasting change: the state jumps to the new level, so that a further emergency stands out,
and the old level is kept as an anchor. The change stays in force until the group is back there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from arenawatch.behaviour.causes import CAUSES
from arenawatch.behaviour.fast.comparison import Comparer, Comparison
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.behaviour.scorer import Explanation
from arenawatch.core.arrays import Bools, Floats

STOPPED = list(CAUSES).index("stopped")
OF_FEATURES = np.array([cause.family != "count" for cause in CAUSES.values()])


@dataclass
class LastingChange:
    why: Explanation
    causes: list[int]


class Adaptation:
    def __init__(self, comparers: Sequence[Comparer], settings: Settings, arenas: int) -> None:
        self._comparers, self._settings = comparers, settings
        self.lasting: dict[int, LastingChange] = {}  # by arena
        self.ticks_left = settings.windows[-1]  # of this epoch
        self._in_force = np.zeros((arenas, len(CAUSES)), bool)
        self._since_s = np.full(arenas, np.inf)  # when the present alert began
        self._stirred = np.zeros(arenas, bool)  # by an alert in this epoch

    def push(self, times_s: Floats, causes: Floats) -> None:
        alerting = (causes >= 1) & OF_FEATURES
        self.ticks_left -= len(times_s)
        if alerting.any():
            self._in_force |= alerting.any(axis=0)
            self._stirred |= self._in_force.any(axis=1)
            first_s = np.where(alerting.any(axis=2), times_s[:, None], np.inf).min(axis=0)
            self._since_s = np.minimum(self._since_s, first_s)

    def end_epoch(
        self,
        time_s: float,
        comparisons: Sequence[Comparison],
        holds: Floats,
        lasting_holds: Floats,
        settled: Bools,
        explain: Callable[[int, int], Explanation],
    ) -> None:
        """Take the last tick's holds (arenas, causes). `explain` takes an arena and a cause."""
        self.ticks_left = self._settings.windows[-1]
        self._in_force |= (holds >= self._settings.joining_hold) & OF_FEATURES & self._stirred[:, None]
        self._in_force &= (holds >= 1) | ~settled[:, None]
        alert = np.asarray(self._in_force.any(axis=1))
        calm, self._stirred = ~alert & ~self._stirred, alert.copy()
        begun = (
            alert & settled & (time_s - self._since_s >= self._settings.stretched(self._settings.lasting_s))
        )
        ended = np.zeros_like(begun)
        for arena, change in list(self.lasting.items()):
            if settled[arena] and not begun[arena] and lasting_holds[arena, change.causes].max() < 1:
                ended[arena] = self.lasting.pop(arena) is change
        for arena in np.flatnonzero(begun).tolist():
            if arena not in self.lasting:
                why = explain(arena, int(np.argmax(holds[arena] * self._in_force[arena])))
                self.lasting[arena] = LastingChange(replace(why, onset_s=float(self._since_s[arena])), [])
            causes = self.lasting[arena].causes
            causes[:] = sorted({*causes, *np.flatnonzero(self._in_force[arena]).tolist()})
        self._in_force[begun] = False
        self._since_s[begun | ~alert] = np.inf

        # Only the regime that the group is in follows it. The others keep their own levels.
        misfits = [np.einsum("ac,ac->a", each.holds[-1], each.holds[-1]) for each in comparisons]
        anchored = np.isin(np.arange(len(calm)), list(self.lasting)) | ended
        stopped = [arena for arena, change in self.lasting.items() if STOPPED in change.causes]
        for regime, comparer in enumerate(self._comparers):
            own = np.argmin(misfits, axis=0) == regime
            fresh = anchored & np.isnan(comparer.anchors[:, 0])
            comparer.anchors[fresh], comparer.anchors[~anchored] = comparer.baseline.levels[fresh], np.nan
            comparer.stopped = np.isin(np.arange(len(calm)), stopped)
            comparer.end_epoch(time_s, calm & own, (begun | ended) & own)

"""What the trainer learns about single animals, and the rules that a stored model keeps to."""

from dataclasses import dataclass

import numpy as np

from arenawatch.core.arrays import Floats, Ints, require
from arenawatch.core.durations import DAY_S

MOST_ANIMALS = 100_000  # so that a damaged file cannot fill memory


@dataclass(frozen=True)
class Rules:
    """The same for every species. They are stored, so that a new default changes no old model's verdicts."""

    ticks_per_step: int = 10  # enough for a speed that one stroke or one missed second does not decide
    samples_per_tick: int = 5  # more frames than this tell nothing more
    jitter_ratio: float = 1.0  # variance over squared steps: 0.5 for pure noise, well over 1 for a path
    present_quantile: float = 0.7  # of the count within a step: above most gaps, below most phantoms
    still_share: float = 0.05  # of the usual speed; a body's drift stays under it
    sluggish_share: float = 0.2  # and a body that is nudged, under this
    waking_s: float = 4.0  # to travel as far as is usual in this time ends a rest, and a nudge does not
    waking_share: float = 0.15  # or in this share of a wide bin, in which nudges add up
    place_s: float = 0.15  # what is within this much usual travel is at the same place
    contact_s: float = 0.5  # ids swap only between animals that come this near
    lasting_steps: int = 3  # a rest or an absence this long is worth following through a swap
    suspect_slowness: float = 0.15  # a slowing is followed, and dated, from here
    slow_share: float = 0.5  # of the group's speed: an id this slow may be the slow animal, after a swap
    pace_steps: float = 20.0  # the memory of an animal's speed against its group's
    most_slowness: float = 2.0  # a step counts as no more than e² times slower or faster
    release: float = 0.5  # of the limit: evidence must fall under this to end an alert
    most_score: float = 1.5  # a death grows no worse with time, so it gives no updates


@dataclass(frozen=True)
class Rests:
    """What has been seen of rests that ended. Their lengths count only the time in which others moved."""

    longest_s: float
    share: float  # of the animals' time
    watched_s: float

    def __post_init__(self) -> None:
        require(self.longest_s >= 0 and 0 <= self.share <= 1 and self.watched_s >= 0)

    @classmethod
    def of(cls, longest_s: Floats, share: float, watched_s: float) -> "Rests":
        """Go by the runner-up among each animal's `longest_s`, so that one sick animal teaches nothing."""
        ranked = np.sort(longest_s)
        return cls(float(ranked[-2 if len(ranked) > 3 else -1]), min(share, 1.0), watched_s)

    @property
    def doubt(self) -> float:
        """A factor on limits. Animals that rest a lot may sleep far longer at hours that were not seen."""
        return float(max(1, DAY_S / max(self.watched_s, 1)) ** self.share)


@dataclass(frozen=True)
class AnimalModel:
    """Each arena holds from `fewest` to `most` animals. If `pooled`, all arenas together are one group."""

    fewest: Ints
    most: Ints
    pooled: bool
    tick_s: float
    usual_speed: float  # of an animal that moves, in the source's units a second
    quorum: float  # no time counts against one animal while a smaller share of the others moves
    rests: Rests
    margin: float
    rest_limit_s: float  # the least: it rises with the rests seen until a day has been watched
    added_limit_s: float
    slowness_limit: float  # the log of how many times slower than its group an animal may be
    rules: Rules

    def __post_init__(self) -> None:
        require(self.fewest.ndim == 1 and len(self.fewest) and self.fewest.shape == self.most.shape)
        require(self.fewest.dtype.kind == self.most.dtype.kind == "i")
        require((self.fewest >= 0).all() and (self.fewest <= self.most).all())
        require(2 <= self.most.sum() <= MOST_ANIMALS and 0 <= self.quorum <= 1)
        limits = self.rest_limit_s, self.added_limit_s, self.slowness_limit
        require(min(self.tick_s, self.usual_speed, self.margin, *limits, *vars(self.rules).values()) > 0)
        require(self.rules.present_quantile <= 1 and self.rules.release < 1 <= self.rules.most_score)

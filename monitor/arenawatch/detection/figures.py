"""The figures that describe a group, the causes that an alert can name, and how both read to a user."""

import math
from dataclasses import dataclass
from typing import Literal

# Added before a logarithm, in units of the reference's mean speed or size, so that zero stays finite
# and differences too small to see stay small.
SPEED_PAD, FINE_PAD, LENGTH_PAD = 0.1, 0.01, 0.02


@dataclass(frozen=True)
class Quantity:
    """A figure is stored in multiples of its `unit`; with a `pad`, as log(multiple + pad).

    `told_as` is how a reason words it. A ratio needs a figure that cannot be negative.
    """

    label: str
    unit: Literal["speed", "acceleration", "length", "x", "y", ""] = ""
    pad: float = 0.0
    told_as: Literal["ratio", "values", "share", "seldom"] = "ratio"

    def multiple(self, value: float) -> float:
        return max(math.exp(min(value, 50)) - self.pad, 0.0) if self.pad else value


@dataclass(frozen=True)
class Figure:
    """A figure of the group beside its forecast, which is within `low` and `high` about 95% of the time."""

    observed: float
    expected: float
    low: float
    high: float
    label: str
    unit: str


FIGURES = {
    "speed": Quantity("mean speed", "speed", SPEED_PAD),
    "slow_speed": Quantity("speed of the slowest third", "speed", SPEED_PAD),
    "fast_speed": Quantity("speed of the fastest third", "speed", SPEED_PAD),
    "cruising_speed": Quantity("speed of those moving", "speed", SPEED_PAD),
    "relative_speed": Quantity("speed relative to each other", "speed", SPEED_PAD),
    "acceleration": Quantity("acceleration", "acceleration", SPEED_PAD / 2),
    "effort": Quantity("acceleration of those moving", "acceleration", SPEED_PAD / 2),
    "surge": Quantity("speeding up together", told_as="values"),
    "unevenness": Quantity("unevenness of speed"),
    "turning": Quantity("turning"),
    "still": Quantity("share still", told_as="share"),
    "progress": Quantity("net speed of the slowest third", "speed", FINE_PAD),
    "drift_x": Quantity("drift to the right", "speed", told_as="values"),
    "drift_y": Quantity("drift downward", "speed", told_as="values"),
    "polarisation": Quantity("alignment", told_as="values"),
    "rotation": Quantity("clockwise circling", told_as="values"),
    "inflow": Quantity("heading toward each other", told_as="values"),
    "spread": Quantity("spread", "length", LENGTH_PAD),
    "neighbour": Quantity("distance between close neighbours", "length", FINE_PAD),
    "centre_x": Quantity("centre x", "x", told_as="values"),
    "centre_y": Quantity("centre y", "y", told_as="values"),
    "outward": Quantity("distance from the middle", "length"),
    "rarity": Quantity("rarity of the places used", told_as="seldom"),
}
INDEX = {name: i for i, name in enumerate(FIGURES)}
COUNT = len(FIGURES)  # the column after the figures; the count is compared with the reference, not forecast


@dataclass(frozen=True)
class CauseOfAlert:
    """Causes in one `family` are views of the same change, so only the leading one is news.

    A cause's score is multiplied by its `specificity` to choose the leading one: when a third of the group
    stops it is true, but less telling, that the group is slower.
    """

    phrase: str
    family: str
    specificity: float = 1.0


CAUSES = {
    "faster": CauseOfAlert("Moving faster", "motion"),
    "slower": CauseOfAlert("Moving more slowly", "motion"),
    "stopped": CauseOfAlert("Stopped moving", "motion", 1.35),
    "rhythm": CauseOfAlert("Speeding up and slowing down in a rhythm", "motion", 1.3),
    "gait": CauseOfAlert("Moving in an unusual manner", "motion", 0.8),
    "direction": CauseOfAlert("Moving in an unusual direction", "motion", 1.2),
    "closer": CauseOfAlert("Closer together", "arrangement", 1.4),
    "apart": CauseOfAlert("Further apart", "arrangement"),
    "place": CauseOfAlert("In an unusual place", "arrangement"),
    "fewer": CauseOfAlert("Fewer in view", "count"),
    "more": CauseOfAlert("More in view", "count"),
}
NAMES = list(CAUSES)

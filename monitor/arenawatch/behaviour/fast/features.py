"""The features that describe a group, and how they read to a user, for whom they are "figures".

Stored models go by these names, so a name keeps its formula for good. A new formula gets a new name.
"""

import math
from dataclasses import dataclass
from typing import Literal

# Added before a logarithm, in units of the reference's mean speed or size, so that zero stays finite
# and differences too small to see stay small.
SPEED_PAD, FINE_PAD, LENGTH_PAD = 0.1, 0.01, 0.02


@dataclass(frozen=True)
class Quantity:
    """A feature is stored in multiples of its `unit`; with a `pad`, as log(multiple + pad).

    `told_as` is how a reason words it. A ratio needs a feature that cannot be negative.
    """

    label: str
    unit: Literal["speed", "acceleration", "length", "x", "y", ""] = ""
    pad: float = 0.0
    told_as: Literal["ratio", "values", "share", "seldom"] = "ratio"

    def multiple(self, value: float) -> float:
        return max(math.exp(min(value, 50)) - self.pad, 0.0) if self.pad else value


@dataclass(frozen=True)
class Units:
    """A length in the positions is `factor` times as much in the unit `name`."""

    name: str = ""
    factor: float = 1.0

    def of(self, quantity: Quantity) -> tuple[str, float]:
        per = {"speed": "/s", "acceleration": "/s²"}.get(quantity.unit, "")
        return (f"{self.name or 'units'}{per}", self.factor) if quantity.unit else ("", 1.0)


@dataclass(frozen=True)
class Figure:
    """A feature of the group beside its forecast, which is within `low` and `high` about 95% of the time."""

    observed: float
    expected: float
    low: float
    high: float
    label: str
    unit: str


FEATURES = {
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

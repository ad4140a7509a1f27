"""The ways in which a group is watched for departing from its forecast."""

from dataclasses import dataclass

import numpy as np

from arenawatch.detection.figures import FIGURES

WARM_UP_S = 2.0  # the encoder, and the figures with a memory, need this before a forecast can start

# The least standard deviation that a figure's residual is given, in stored units. An alert takes about five,
# so these are a fifth of the smallest change worth one, however steady a short reference happened to be.
FLOOR = {
    "speed": 0.025,
    "slow_speed": 0.05,
    "fast_speed": 0.025,
    "relative_speed": 0.025,
    "acceleration": 0.025,
    "surge": 0.02,
    "unevenness": 0.005,
    "turning": 0.03,
    "still": 0.025,
    "progress": 0.08,
    "drift_x": 0.03,
    "drift_y": 0.03,
    "polarisation": 0.03,
    "rotation": 0.04,
    "spread": 0.05,
    "neighbour": 0.04,
    "centre_x": 0.08,
    "centre_y": 0.08,
    "outward": 0.035,
    "rarity": 0.06,
}
FLOORS = np.array([FLOOR[name] for name in FIGURES])

# Indices into the windows; the last is the longest window against the usual state.
ALL, SUSTAINED, LONG, BRIEF = (0, 1, 2, 3, 4, 5), (1, 2, 3, 4, 5), (2, 3, 4, 5), (0, 1)
# The few signs that something is wrong in most species get the narrowest margin. The rest swing more from
# hour to hour than any short reference shows, and are there for gross changes.
MAIN, SECOND, OTHER = 1.0, 0.85, 0.65


@dataclass(frozen=True)
class Sign:
    """A figure above (+1) or below (-1) its forecast, beyond what the residuals of `given` account for."""

    figure: str
    direction: int
    cause: str
    weight: float
    windows: tuple[int, ...] = SUSTAINED
    given: tuple[str, ...] = ()


MOBILITY = ("slow_speed", "still", "progress")  # given these, a figure speaks of the objects that do move
SIGNS = (
    Sign("acceleration", +1, "faster", MAIN, ALL),
    Sign("acceleration", +1, "faster", MAIN, given=MOBILITY),
    Sign("speed", +1, "faster", SECOND, ALL),
    Sign("fast_speed", +1, "faster", SECOND),
    Sign("surge", +1, "faster", SECOND, BRIEF),
    Sign("acceleration", -1, "slower", MAIN, ALL),
    Sign("acceleration", -1, "slower", MAIN, given=MOBILITY),
    Sign("speed", -1, "slower", SECOND, ALL),
    Sign("fast_speed", -1, "slower", SECOND),
    Sign("relative_speed", -1, "slower", SECOND, LONG),
    Sign("still", +1, "stopped", MAIN),
    Sign("progress", -1, "stopped", MAIN),
    Sign("slow_speed", -1, "stopped", SECOND, LONG),
    Sign("unevenness", -1, "gait", SECOND, LONG),
    Sign("unevenness", +1, "gait", OTHER),
    Sign("turning", +1, "gait", OTHER, LONG),
    Sign("turning", -1, "gait", OTHER, LONG),
    Sign("progress", +1, "faster", OTHER, LONG),
    *(Sign(axis, way, "direction", MAIN) for axis in ("drift_x", "drift_y") for way in (1, -1)),
    Sign("polarisation", +1, "direction", SECOND),
    Sign("polarisation", -1, "direction", OTHER, LONG),
    *(Sign("rotation", way, "direction", OTHER, LONG) for way in (1, -1)),
    Sign("neighbour", -1, "closer", MAIN, LONG),
    Sign("spread", -1, "closer", SECOND, LONG),
    Sign("neighbour", +1, "apart", OTHER, LONG),
    Sign("spread", +1, "apart", OTHER, LONG),
    Sign("rarity", +1, "place", SECOND),
    *(Sign(f, way, "place", OTHER, LONG) for f in ("centre_x", "centre_y", "outward") for way in (1, -1)),
)

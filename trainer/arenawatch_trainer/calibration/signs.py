"""The ways in which a group is watched for departing from its forecast."""

from dataclasses import dataclass

# Indices into the windows; the last is the longest window against the usual state.
ALL, SUSTAINED, LONG, SHORT = (0, 1, 2, 3, 4, 5), (1, 2, 3, 4, 5), (2, 3, 4, 5), (0, 1, 2)
MIDDLE, OUTER = (2, 3), (0, 1, 4, 5)
# The few signs that something is wrong in most species get the narrowest margin. The others, and the long
# windows, wander more from hour to hour than a reference shows: groups calm down, settle and spread out.
SUREST, SURE, MAIN, NEAR_MAIN, SECOND, THIRD, OTHER = 1.12, 1.06, 1.0, 0.92, 0.85, 0.75, 0.65
WINDOW_WEIGHTS = (0.95, 1.0, 1.04, 1.08, 0.92, 0.85)
# The features on which a change of pace is matched with its pattern.
PACE = (
    *("speed", "slow_speed", "fast_speed", "cruising_speed", "relative_speed"),
    *("acceleration", "effort", "unevenness", "turning", "still", "progress"),
)


@dataclass(frozen=True)
class Sign:
    """A feature above (+1) or below (-1) its forecast, alone or `together` with another.

    A `matched` sign is the whole pattern of its cause, and its feature serves only to describe it.
    """

    feature: str
    direction: int
    cause: str
    weight: float
    windows: tuple[int, ...] = SUSTAINED
    together: tuple[str, int] | None = None
    matched: bool = False

    @property
    def features(self) -> tuple[str, ...]:
        return PACE if self.matched else (self.feature, *(self.together or ())[:1])


DRIFTS = [(axis, way) for axis in ("drift_x", "drift_y") for way in (1, -1)]
SIGNS = (
    Sign("acceleration", +1, "faster", SUREST, MIDDLE),
    Sign("acceleration", +1, "faster", MAIN, OUTER),
    Sign("speed", +1, "faster", SUREST, MIDDLE, matched=True),
    Sign("speed", +1, "faster", MAIN, OUTER, matched=True),
    Sign("effort", +1, "faster", SUREST, MIDDLE),
    Sign("effort", +1, "faster", MAIN, OUTER[1:]),
    Sign("speed", +1, "faster", SECOND, ALL),
    *(Sign("acceleration", +1, "faster", SURE, SHORT, together=drift) for drift in DRIFTS),  # an escape
    *(Sign("unevenness", +1, "faster", NEAR_MAIN, SHORT, together=drift) for drift in DRIFTS),  # from rest
    Sign("acceleration", -1, "slower", MAIN, ALL),
    Sign("speed", -1, "slower", NEAR_MAIN, matched=True),
    Sign("speed", -1, "slower", SECOND, ALL),
    Sign("still", +1, "stopped", NEAR_MAIN),
    Sign("progress", -1, "stopped", NEAR_MAIN, (1, *MIDDLE)),
    Sign("progress", -1, "stopped", MAIN, OUTER[2:]),
    Sign("slow_speed", -1, "stopped", SECOND, LONG),
    Sign("unevenness", -1, "gait", SECOND, LONG),
    Sign("unevenness", +1, "gait", THIRD),
    Sign("turning", +1, "gait", THIRD, LONG),
    Sign("turning", -1, "gait", THIRD, LONG),
    *(Sign(axis, way, "direction", SECOND) for axis, way in DRIFTS),
    Sign("polarisation", +1, "direction", SECOND),
    Sign("polarisation", -1, "direction", OTHER, LONG),
    *(Sign("rotation", way, "direction", THIRD, LONG) for way in (1, -1)),
    Sign("inflow", +1, "closer", SECOND, (1, 2, 3)),
    Sign("inflow", -1, "apart", SECOND, (1, 2, 3)),
    Sign("neighbour", -1, "closer", SUREST, LONG),
    Sign("spread", -1, "closer", THIRD, LONG),
    Sign("neighbour", +1, "apart", THIRD, LONG),
    Sign("spread", +1, "apart", OTHER, LONG),
    Sign("rarity", +1, "place", SECOND),
    *(Sign(f, way, "place", THIRD, LONG) for f in ("centre_x", "centre_y", "outward") for way in (1, -1)),
)

"""A sudden, large change during an open alert, which is a second emergency and not more of the first."""

import numpy as np

from arenawatch.behaviour.slow.model import Rules
from arenawatch.behaviour.slow.state import State
from arenawatch.core.arrays import Floats

SUBJECT = "further change"


def follow(
    state: State, jumps: Floats, departure: Floats, limit: Floats, step_s: float, rules: Rules
) -> None:
    """Take a step in which some arena is in alert. `departure` (arenas,) is from normal; NaN is not seen.

    `jumps` is from `state.followed`. All must jump, and away from normal: a dawn moves only the activity,
    and a missed dawn only the departures.
    """
    shortest, short, *_, longest = -np.expm1(-step_s / np.array(rules.windows_s))
    seen, was = np.isfinite(departure), state.further != 0
    jumps, sign = np.where(seen, jumps, 0), np.sign(np.where(was, state.further, np.nan_to_num(departure)))
    # The reference may never have shown animals in this state, so their unrest is measured afresh.
    limit = np.maximum(np.maximum(limit, rules.further_change), rules.further_unrest * state.unrest)
    size = np.fmin((sign * jumps).min(axis=0), sign * departure) / limit
    lately = np.abs(state.further) + (size - np.abs(state.further)) * seen * short
    # While an alert is young its own change is still arriving, so the level keeps close behind it.
    young = state.alert_s <= rules.young_s
    going = np.where(was, lately >= rules.release, size >= 1) & ~young
    state.further_s = (state.further_s + step_s) * going
    lasted = state.further_s >= max(rules.further_lasts_s, 2 * step_s)
    state.further = sign * np.where(was, lately, size) * lasted
    state.followed += jumps * ~going * np.where(young, shortest, short)
    gain = np.maximum(longest, step_s / np.maximum(state.alert_s, step_s))
    state.unrest += (np.abs(jumps).min(axis=0) - state.unrest) * gain * (seen & ~going)

"""When the slow evidence opens an alert, and for how long that holds."""

import numpy as np

from arenawatch.behaviour.slow.latent import ACTIVITY
from arenawatch.behaviour.slow.model import HOUR_S, Rules
from arenawatch.behaviour.slow.state import State
from arenawatch.core.arrays import Bools, Floats, Ints
from arenawatch.core.durations import DAY_S

REFUTED_S = 2.5 * HOUR_S  # what one clock expected is two hours past when the last has had its turn


class Alerts:
    """Evidence is `signed`: running means in units of their limits, (arenas, forecasts, windows, latents)."""

    def __init__(self, rules: Rules, step_s: float, arenas: int) -> None:
        self._rules, self._step_s, self._arenas = rules, step_s, np.arange(arenas)
        self._deepening = -np.expm1(-step_s / rules.windows_s[0])

    def weigh_clocks(self, state: State, signed: Floats, misfit: Floats) -> tuple[Floats, Ints]:
        """Return each arena's score and the clock that it has been keeping, from evidence for each clock.

        The lights may have moved by an hour, so nothing alerts until every clock has lately failed to fit.
        """
        scores = np.abs(signed).reshape(*misfit.shape, -1).max(axis=2)
        state.refuted_s = np.where(scores >= 1, REFUTED_S, np.maximum(state.refuted_s - self._step_s, 0))
        state.misfit += (misfit - state.misfit) * min(self._step_s / DAY_S, 1)
        kept = state.misfit.argmin(axis=1)
        own, best = scores[self._arenas, kept], np.where(state.refuted_s > 0, np.inf, scores).min(axis=1)
        return np.where(best < 1, np.minimum(own, best), np.maximum(own, scores.max(axis=1) >= 1)), kept

    def in_company(self, state: State, signed: Floats, shares: Floats) -> Floats:
        """Return each arena's score, given that several which leave the room together are no chance.

        Those already in alert are no company, or they would lower the healthy ones' limits for hours.
        """
        flat = signed.reshape(len(signed), -1) * (state.sign == 0)[:, None]
        ways = np.concatenate([flat, -flat], axis=1)
        enough = -np.sort(-ways, axis=0) >= shares[:, None]
        scores: Floats = (ways / np.where(enough, shares[:, None], 1).min(axis=0)).max(axis=1)
        return scores

    def update(
        self,
        state: State,
        score: Floats,
        signed: Floats,
        quick: Floats,
        seen: Bools,
        due: Floats | None,
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Return each arena's score, hold, direction and the age of its change.

        `quick` is this step's evidence without the cap. `due` is the routine fall and rise, given a rhythm.
        """
        rules, step_s, arenas, was = self._rules, self._step_s, self._arenas, state.sign != 0
        flat = signed.reshape(len(arenas), -1)
        channel = np.where(was, state.channel.astype(np.int64), np.abs(flat).argmax(axis=1))
        sign, state.channel = np.where(was, state.sign, np.sign(flat[arenas, channel])), channel * 1.0
        # The clocks differ on when a missing dawn was due, so the middle one is believed.
        ages_s = np.sort(state.ages_s.reshape(len(arenas), -1, flat.shape[1])[arenas, :, channel])
        state.age_s = np.where(was, state.age_s + step_s, ages_s[:, ages_s.shape[1] // 2])
        alert = was | (score >= 1)
        state.open_s = np.maximum(state.open_s + np.where(alert, step_s, -step_s), 0)
        if not alert.any():
            return score, np.zeros_like(score), sign, state.age_s

        # The capped means cannot show that a change deepens.
        depth = np.abs(quick[arenas, channel * signed.shape[1] // flat.shape[1], 0]).max(axis=1)
        state.depth += (depth - state.depth) * self._deepening * alert * seen
        away, levels = sign * flat[arenas, channel], signed[:, 0].reshape(len(arenas), -1)
        strongest = np.maximum(away, np.abs(levels).max(axis=1) * (due is not None))
        if due is None:
            patience, most_s = rules.patience, rules.longest_wait_s
            turned = (sign[:, None] * signed[:, 0, :, ACTIVITY]).min(axis=1) <= -1  # which is news of its own
        else:
            patience, most_s, turned = rules.rhythm_patience, rules.rhythm_wait_s, np.zeros_like(was)
            away = np.maximum(away, np.abs(levels).max(axis=1) * rules.release / rules.rhythm_release)
            missed = alert & ~was & (np.where(sign > 0, due[0], due[1]) > rules.daily_event)
            # The wait for the latest clock may have outlasted the short means, but not the long ones.
            alike = state.means[:, :, 0, :, ACTIVITY] * sign[:, None, None] > 0
            longest_s = np.median((state.ages_s[:, :, 0, :, ACTIVITY] * alike).max(axis=2), axis=1)
            state.age_s = np.maximum(state.age_s, missed * np.minimum(longest_s, REFUTED_S))
            state.open_s = np.maximum(state.open_s, missed * rules.missed_event_s)
        state.calm_s = np.where(away >= rules.release, 0, state.calm_s + step_s * seen) * alert
        ended = was & (turned | (state.calm_s > np.minimum(patience * (state.open_s - state.calm_s), most_s)))
        score = np.where(was, np.maximum(strongest, state.depth * (strongest >= 1)) * ~ended, score)
        alert &= ~ended
        state.sign = sign * alert
        state.end(ended, timed=due is not None)
        return score, alert * np.maximum(away / rules.release, 1), sign, state.age_s

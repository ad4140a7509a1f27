"""Judges the latents, step by step, against what is normal for them."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from arenawatch.behaviour.scorer import Verdicts
from arenawatch.behaviour.slow import reasons
from arenawatch.behaviour.slow.alerts import Alerts
from arenawatch.behaviour.slow.evidence import Evidence, departures_of
from arenawatch.behaviour.slow.latent import ACTIVITY, Series, grown
from arenawatch.behaviour.slow.model import GroupModel, envelope
from arenawatch.behaviour.slow.state import CLOCKS_S, State
from arenawatch.core.arrays import Floats

SETTLING_STEPS = 5


@dataclass(frozen=True)
class Course:
    """For charts and metrics: the average animal's activity a second, each (steps, arenas)."""

    times_s: Floats  # (steps,) each one's end
    observed: Floats
    expected: Floats
    low: Floats  # a few minutes outside this band alert; a longer stay need not go so far
    high: Floats

    @property
    def bands(self) -> Floats:
        """Those four in one array."""
        return np.stack([self.observed, self.expected, self.low, self.high])


class Judge:
    """Judges the arenas of one `GroupModel`, each with `false_alarms_per_day` of its own."""

    def __init__(self, model: GroupModel, false_alarms_per_day: float, unit: str, per_unit: float) -> None:
        self._model, self._arenas, self.state = model, np.arange(len(model.offsets)), State.fresh(model)
        stretch = model.rules.reach(false_alarms_per_day) / model.rules.reach(model.false_alarms_per_day)
        self._steady, self._daily = (
            Evidence(replace(normal, limits=normal.limits * stretch), model.rules, model.step_s)
            for normal in (model.steady, model.daily or model.steady)
        )
        self._explain = partial(reasons.explain, model, unit, per_unit)
        self._alerts = Alerts(model.rules, model.step_s, len(model.offsets))

    def judge(self, series: Series) -> tuple[Verdicts, Course, list[str]]:
        """Return the verdicts on the next steps, their course, and what users should know about them."""
        model, daily, steps = self._model, self._daily.normal, len(series.times_s)
        slots = daily.slots(series.local_s[:, None] - CLOCKS_S)
        timed = np.isfinite(series.local_s) & (daily.known[slots[:, 0]] > 0) & (model.daily is not None)
        # Each is (steps, clocks, latents). A long row blurs the time of day as a wrong timer does.
        usual, low, high = bounds = np.tile(model.steady.profile, (3, steps, len(CLOCKS_S), 1))
        slacks_s = model.rules.timer_slack_s * np.maximum(
            np.ceil(series.row_s / model.rules.timer_slack_s), 1
        )
        for slack_s in np.unique(slacks_s[timed]):
            rows = timed & (slacks_s == slack_s)
            days = daily.profile, *envelope(daily.profile, slack_s)
            usual[rows], low[rows], high[rows] = (day[slots[rows]] for day in days)

        latents = (series.latents[..., : len(model.floors)] - model.offsets)[:, :, None]
        gaps_s = self.state.gaps_s(series, model.step_s)
        # An event is found to be missing only when the latest clock has waited for it.
        due = np.maximum(model.routine(series.local_s), model.routine(series.local_s - CLOCKS_S.max()))
        stories = np.empty((len(reasons.Story._fields), steps, len(self._arenas)))
        for i in range(steps):
            self.state.skip(gaps_s[i], model.rules)
            stories[:, i] = self._step(bool(timed[i]), latents[i], due[:, i], bounds[:, i])
        story, ends_s = reasons.Story(*stories), series.times_s + model.step_s
        seen = np.isfinite(series.latents[..., ACTIVITY])
        leads = np.stack([story.sign < 0, story.sign > 0], axis=2)
        course = Course(
            ends_s,
            model.speed(series.latents[..., ACTIVITY]),
            *(model.speed(z + model.offsets[:, ACTIVITY]) for z in (story.expected, story.low, story.high)),
        )
        verdicts = Verdicts(
            series.ready_s,
            np.where(seen, story.score, np.nan),
            leads * (story.score * seen)[..., None],
            leads * story.hold[..., None],
            seen & (story.steps_seen >= SETTLING_STEPS),
            lambda step, arena, *_: self._explain(series, timed, story, step, arena),
        )
        return verdicts, course, reasons.source_notes(model, series, timed)

    def _step(self, timed: bool, latent: Floats, due: Floats, bounds: Floats) -> reasons.Story:
        """Arrays are (arenas, clocks, forecasts, windows, latents), less the axes that they do not need."""
        state, model, rules, arenas = self.state, self._model, self._model.rules, self._arenas
        evidence, (usual, low, high) = self._daily if timed else self._steady, bounds
        growth = grown(usual, state.growth[:, None])
        level = latent - growth
        departure, with_the_room = departures_of(level, bounds, rules)
        known, seen = departure == departure, np.isfinite(latent[:, 0, ACTIVITY])
        errors, noise = evidence.errors(departure, with_the_room, state.recent)
        errors = np.where(known[:, :, None], errors, 0)
        surprise, floors = evidence.surprise(errors, noise, state.trust), (model.floors / noise)[..., None, :]
        below, above = (np.maximum(evidence.normal.limits[..., side], floors) for side in (0, 1))
        limit = np.where(surprise < 0, below[..., :1, :], above[..., :1, :])
        quick, sudden = surprise / limit, np.abs(surprise - state.means[..., :1, :]) > rules.sudden * limit
        state.sudden_s = (state.sudden_s + model.step_s) * sudden
        cap = np.where(sudden & (state.sudden_s <= rules.brief_s), rules.brief_cap, rules.cap)
        excess = np.maximum(np.abs(quick) / cap, 1)
        capped = surprise / excess
        state.means += (capped - state.means) * (evidence.gains * seen[:, None, None, None, None])
        signed = state.means / np.where(state.means < 0, below, above)
        state.ages_s = (state.ages_s + model.step_s) * (np.abs(signed) > rules.onset)
        state.steps_seen += seen

        score, kept = self._alerts.weigh_clocks(state, signed, np.abs(capped[:, :, 0, 0, ACTIVITY]))
        own = arenas, kept
        score, hold, sign, age_s = self._alerts.update(
            state, score * seen, signed[own], quick[own], seen, due if timed else None
        )

        # Nothing is learnt during an alert, so that a change never becomes the new level.
        learnt = errors / excess[..., 0, :] * (hold == 0)[:, None, None, None]
        state.recent, trust = evidence.forecast(state.recent, state.trust, learnt)
        state.trust[seen] = trust[seen]
        lasting = state.means[arenas, kept, 0, -1] * noise[arenas, kept, 0]
        state.grow(lasting * known[own], model.step_s, rules)
        state.shown += np.where(known[own], level[own] - usual[kept] - state.shown, 0) * evidence.gains[0]
        forecast, _, leading = np.unravel_index(state.channel.astype(np.int64), signed.shape[2:])
        base, width = growth[arenas, kept, ACTIVITY], noise[arenas, kept, 0, ACTIVITY]
        return reasons.Story(
            *(score, hold, sign, age_s, state.steps_seen),
            latent=leading.astype(np.float64),
            forecast=forecast.astype(np.float64),
            lately=state.shown[:, ACTIVITY],
            before=state.recent[arenas, kept, forecast, ACTIVITY],
            expected=base + usual[kept, ACTIVITY],
            low=base + low[kept, ACTIVITY] - width * below[arenas, kept, 0, 0, ACTIVITY],
            high=base + high[kept, ACTIVITY] + width * above[arenas, kept, 0, 0, ACTIVITY],
        )

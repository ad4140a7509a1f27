"""Judges each step against the slow model, and keeps one alert open for as long as a change lasts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from arenawatch.arrays import Floats
from arenawatch.behaviour.scorer import Verdicts
from arenawatch.behaviour.slow import reasons
from arenawatch.behaviour.slow.alerts import Alerts
from arenawatch.behaviour.slow.evidence import Evidence
from arenawatch.behaviour.slow.latent import ACTIVITY, Encoder, Series, grown
from arenawatch.behaviour.slow.model import SlowModel, envelope
from arenawatch.behaviour.slow.state import CLOCKS_S, State
from arenawatch.observations import Activity, Tracks

SETTLING_STEPS = 5


@dataclass(frozen=True)
class Course:
    """For charts and metrics: the average animal's activity a second, each (steps, arenas)."""

    times_s: Floats  # (steps,) each one's end
    observed: Floats
    expected: Floats
    low: Floats  # a few minutes outside this band alert; a longer stay need not go so far
    high: Floats


class SlowScorer:
    """After each `Verdicts`, `course` describes the same steps. `notes` gathers what users should be told."""

    scale = "slow"
    causes: tuple[str, ...] = ("slower", "faster")

    def __init__(self, model: SlowModel) -> None:
        self._model, self._state = model, State.fresh(model)
        self._encoder = Encoder(model.step_s, model.usual_speed, len(model.offsets))
        self._steady, self._daily = (
            Evidence(normal, model.rules, model.step_s)
            for normal in (model.steady, model.daily or model.steady)
        )
        self._alerts = Alerts(model.rules, model.step_s, len(model.offsets))
        self._arenas = np.arange(len(model.offsets))
        self.course: Course | None = None
        self.notes: list[str] = []

    def remember(self) -> bytes:
        return self._state.packed()

    def recall(self, memory: bytes) -> None:
        self._state = self._state.unpacked(memory)

    def push(self, block: Tracks | Activity) -> Iterator[Verdicts]:
        for series in self._encoder.push(block):
            if len(series.times_s):
                yield self._judge(series)

    def _judge(self, series: Series) -> Verdicts:
        model, daily, steps = self._model, self._daily.normal, len(series.times_s)
        slots = daily.slots(series.local_s[:, None] - CLOCKS_S)
        timed = np.isfinite(series.local_s) & (daily.known[slots[:, 0]] > 0) & (model.daily is not None)
        self.notes += [note for note in reasons.source_notes(model, series, timed) if note not in self.notes]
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
        gaps_s = self._state.gaps_s(series, model.step_s)
        # An event is found to be missing only when the latest clock has waited for it.
        due = np.maximum(model.routine(series.local_s), model.routine(series.local_s - CLOCKS_S.max()))
        stories = np.empty((len(reasons.Story._fields), steps, len(self._arenas)))
        for i in range(steps):
            self._state.skip(gaps_s[i], model.rules)
            stories[:, i] = self._step(bool(timed[i]), latents[i], due[:, i], bounds[:, i])
        story, ends_s = reasons.Story(*stories), series.times_s + model.step_s
        seen = np.isfinite(series.latents[..., ACTIVITY])
        leads = np.stack([story.sign < 0, story.sign > 0], axis=2)
        self.course = Course(
            ends_s,
            model.speed(series.latents[..., ACTIVITY]),
            *(model.speed(z + model.offsets[:, ACTIVITY]) for z in (story.expected, story.low, story.high)),
        )
        return Verdicts(
            ends_s,
            np.where(seen, story.score, np.nan),
            leads * (story.score * seen)[..., None],
            leads * story.hold[..., None],
            seen & (story.steps_seen >= SETTLING_STEPS),
            partial(reasons.explain, model, series, timed, story),
        )

    def _step(self, timed: bool, latent: Floats, due: Floats, bounds: Floats) -> reasons.Story:
        """Arrays are (arenas, clocks, forecasts, windows, latents), less the axes that they do not need."""
        state, model, rules, arenas = self._state, self._model, self._model.rules, self._arenas
        evidence, (usual, low, high) = self._daily if timed else self._steady, bounds
        growth = grown(usual, state.growth[:, None])
        level = latent - growth
        departure = level - np.minimum(np.maximum(level, low), high)
        known, seen = departure == departure, np.isfinite(latent[:, 0, ACTIVITY])
        errors, noise = evidence.errors(departure, usual, state.recent)
        errors = np.where(known[:, :, None], errors, 0)
        surprise, floors = evidence.surprise(errors, noise, state.trust), (model.floors / noise)[..., None, :]
        below, above = (np.maximum(evidence.normal.limits[..., side], floors) for side in (0, 1))
        quick = surprise / np.where(surprise < 0, below[..., :1, :], above[..., :1, :])
        capped = surprise / np.maximum(np.abs(quick) / rules.cap, 1)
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
        calm = (hold == 0)[:, None]
        state.recent, trust = evidence.forecast(state.recent, state.trust, errors * calm[..., None, None])
        state.trust[seen] = trust[seen]
        lasting = state.means[arenas, kept, 0, -1] * noise[arenas, kept, 0]
        state.grow(lasting * (known[own] & calm), model.step_s, rules)
        state.shown += np.where(known[own], level[own] - usual[kept] - state.shown, 0) * evidence.gains[0]
        forecast, _, leading = np.unravel_index(state.channel.astype(np.int64), signed.shape[2:])
        base, width = growth[arenas, kept, ACTIVITY], noise[arenas, kept, 0, ACTIVITY]
        return reasons.Story(
            *(score, hold, sign, age_s, state.steps_seen, leading * 1.0, forecast * 1.0),
            lately=state.shown[:, ACTIVITY],
            before=state.recent[arenas, kept, forecast, ACTIVITY],
            expected=base + usual[kept, ACTIVITY],
            low=base + low[kept, ACTIVITY] - width * below[arenas, kept, 0, 0, ACTIVITY],
            high=base + high[kept, ACTIVITY] + width * above[arenas, kept, 0, 0, ACTIVITY],
        )

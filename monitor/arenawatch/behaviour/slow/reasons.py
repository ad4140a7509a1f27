"""The slow model's verdicts and limits, in plain words."""

from datetime import UTC, datetime
from typing import NamedTuple

import numpy as np

from arenawatch.behaviour.scorer import Explanation
from arenawatch.behaviour.slow.latent import ACTIVE_SHARE, ACTIVITY, COARSE, LATENTS, PACE, Series
from arenawatch.behaviour.slow.model import GroupModel
from arenawatch.core.arrays import Bools, Floats
from arenawatch.core.durations import DAY_S
from arenawatch.core.wording import duration

AS_USUAL = 0.1  # when the minutes before were this near to usual, a reason need not mention them
WORTH_SAYING = 0.03  # a smaller change of the mean is not what a reason should lead with


class Story(NamedTuple):
    """What the scorer found, for each arena. The last five are of the activity latent."""

    score: Floats
    hold: Floats
    sign: Floats
    age_s: Floats
    steps_seen: Floats
    clock: Floats  # which one is being kept
    further: Floats  # a second change during the alert: its signed size, or 0,
    further_age_s: Floats
    further_before: Floats  # and the activity latent before it
    latent: Floats  # which one leads,
    forecast: Floats  # and against which forecast
    lately: Floats  # the last few minutes, less the profile
    before: Floats  # the leading forecast, less the profile
    expected: Floats
    low: Floats
    high: Floats


def explain(
    model: GroupModel,
    unit: str,
    per_unit: float,
    series: Series,
    timed: Bools,
    story: Story,
    step: int,
    arena: int,
    subject: str,
) -> Explanation:
    now = Story(*(values[step, arena] for values in story))
    if subject:
        now = _as_further(now)
    elif abs(now.before) < AS_USUAL:
        now = now._replace(before=now.before * 0, forecast=now.forecast * 0)
    # A running mean has taken in only part of a young change.
    taken = -np.expm1(-np.maximum(now.age_s, model.step_s) / model.rules.windows_s[0])
    change = (now.lately - now.before) / taken
    expected, observed = model.speed(
        now.expected + now.before + model.offsets[arena, ACTIVITY] + np.array([0, change])
    )
    ratio = float((observed + 1e-3 * model.usual_speed) / (expected + 1e-3 * model.usual_speed))
    usual = "before" if now.forecast else "usual at this hour" if timed[step] else "usual"
    if (ratio - 1) * now.sign > WORTH_SAYING:
        what = f"{_amount(ratio)} {usual}"
        if unit:
            what += f" ({observed * per_unit:.3g} {unit}/s, against {expected * per_unit:.3g})"
    elif now.latent == ACTIVE_SHARE and abs(ratio - 1) <= WORTH_SAYING:
        what = f"{'More' if now.sign > 0 else 'Fewer'} animals are active than {usual}"
    elif now.latent == PACE and abs(ratio - 1) <= WORTH_SAYING:
        what = f"Those that move are {'faster' if now.sign > 0 else 'slower'} than {usual}"
    else:
        what = f"Off the usual {'daily rhythm' if timed[step] else 'pattern of activity'}"
    age_s, local_s = float(now.age_s), float(series.local_s[step]) + model.step_s
    speeds = {"observed": float(observed * per_unit), "expected": float(expected * per_unit)}
    details = {"measure": LATENTS[int(now.latent)], **speeds}
    onset_s = float(series.times_s[step]) + model.step_s - age_s
    return Explanation(f"{what}, {_since(age_s, local_s)}.", onset_s, details)


def _as_further(story: Story) -> Story:
    """Tell of the second change, against the minutes before it."""
    return story._replace(
        sign=np.sign(story.further),
        age_s=story.further_age_s,
        latent=np.array(ACTIVITY),
        forecast=np.ones(()),
        before=story.further_before - story.expected,
    )


def _amount(ratio: float) -> str:
    if ratio >= 2:
        return f"{ratio:.1f} times as fast as"
    return f"{abs(ratio - 1):.0%} {'faster' if ratio > 1 else 'slower'} than"


def _since(age_s: float, local_s: float) -> str:
    if not 0 <= local_s - age_s < 1e11:  # unknown, or no date that can be written
        return f"for about {duration(age_s)}"
    began = datetime.fromtimestamp(round((local_s - age_s) / 300) * 300 - 300 * (age_s < 150), UTC)
    return f"since about {began:%H:%M}" + (f" on {began.day} {began:%B}" if age_s > DAY_S / 2 else "")


def reference_notes(model: GroupModel, dated: bool) -> list[str]:
    """Say what a model cannot know, given whether its references had a time of day."""
    if model.daily and model.daily.known.all():
        return []
    if model.daily:
        unseen = duration(float(1 - model.daily.known.mean()) * DAY_S)
        return [f"The reference leaves out {unseen} of the day; those are judged without the daily rhythm."]
    cause = (
        f"The reference ({duration(model.reference_s)}) does not show each time of day twice"
        if dated or model.reference_s < DAY_S
        else "The reference has no time of day (give --start)"
    )
    return [
        f"{cause}, so the model does not know the daily rhythm: it watches for lasting departures from this "
        "level, and a night or a meal that it has not seen will alert. Train on two days to teach it."
    ]


def source_notes(model: GroupModel, series: Series, timed: Bools) -> list[str]:
    """Say what about these steps weakens their verdicts."""
    seen = np.isfinite(series.latents[..., ACTIVITY])
    alone = (seen & np.isnan(series.latents[..., PACE])).any() and len(model.floors) > 1
    notes = {
        "The source has no time of day, so the daily rhythm is not used and only what would be unusual at "
        "any hour alerts; give --start.": model.daily and np.isnan(series.local_s).any(),
        "Some of the source is at hours that the reference never showed; those are judged without the daily "
        "rhythm.": model.daily and (np.isfinite(series.local_s) & ~timed).any(),
        f"Some rows are longer than the model's step of {duration(model.step_s)}; each is spread evenly, so "
        "short changes may be missed.": (series.row_s > COARSE * model.step_s).any(),
        "Only the group's mean activity is judged where the table does not give each animal's, step by "
        "step.": alone,
    }
    return [note for note, applies in notes.items() if applies]

"""What training has to tell the user about the reference and the model, in plain words."""

import shlex
from dataclasses import dataclass

import numpy as np

from arenawatch.detection.calibration import DAY_S
from arenawatch_trainer.fitting.training import Training
from arenawatch_trainer.references import Reference

SHORT_S, ENOUGH_S = 120.0, 1200.0
POOR_COVERAGE = 0.6


@dataclass(frozen=True)
class Advice:
    """One thing to know. If `serious`, the model should not be left unattended until it is dealt with."""

    text: str
    serious: bool = False


def duration(seconds: float) -> str:
    if seconds < SHORT_S:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.1f} hours"


def advise(training: Training, reference: Reference) -> list[Advice]:
    advice = []
    for regime, found in zip(training.model.regimes, training.findings, strict=True):
        names, amount = ", ".join(regime.references), duration(regime.duration_s)
        if regime.duration_s < SHORT_S:
            text = f"{amount} of {names} supports little: only gross, sudden changes will be caught, and ordinary "
            advice.append(
                Advice(text + "behaviour that it lacks will alert. Record 30 minutes or more.", True)
            )
        elif regime.duration_s < ENOUGH_S:
            text = f"{amount} of {names} will do for a trial. Before leaving the monitor on, record 30 minutes or "
            advice.append(
                Advice(text + "more, and add each ordinary part of the day, such as night and feeding.")
            )
        for episode in found.odd:
            text = f"{episode.name} looks odd from {episode.start_s:.0f} to {episode.end_s:.0f} s, so that was left out "
            text += f"(as with --exclude {shlex.quote(str(episode))}). If it is normal, add footage with more of it."
            advice.append(Advice(text))
        followed = float(np.mean(found.series.seen[found.series.piece >= 0])) / max(regime.usual_count, 1)
        if followed < POOR_COVERAGE:
            text = f"In {names} only {followed:.0%} of the objects are followed at a time, which blunts the model. "
            advice.append(
                Advice(text + "Check the tracking with `arenawatch track --overlay`; mask glare with --roi.")
            )
    for (name, reason), frames in reference.faults.items():
        advice.append(Advice(f"{frames} frames of {name} were left out. {reason}"))
    return [*advice, _budget(training)]


def _budget(training: Training) -> Advice:
    budget, held_out_s = (
        training.model.false_alarms_per_day,
        min(r.duration_s for r in training.model.regimes),
    )
    text = f"The threshold aims at {budget:g} false alarm{'s' * (budget != 1)} a day. "
    if (stretch := DAY_S / budget / held_out_s) <= 1:
        return Advice(text + f"{duration(held_out_s)} of held-out footage is enough to bear that out.")
    text += f"{duration(held_out_s)} of held-out footage can bear out no fewer than {DAY_S / held_out_s:.0f} a day; "
    return Advice(text + f"the remaining factor of {stretch:.0f} is extrapolation.")

"""How well alerts can be trusted: python -m tests.benchmarks.detection PART [--only TEXT]."""

import warnings
from collections import defaultdict
from itertools import pairwise

import click
import numpy as np

from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.evaluation.assessment import assess
from arenawatch_trainer.evaluation.trials import stretches
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, SHAM
from arenawatch_trainer.simulation.sampling import joined
from arenawatch_trainer.simulation.scene import Scene
from arenawatch_trainer.training import fit_model
from tests.benchmarks.detection_cases import CALM, INVENTED, MAIN, SHADOWED, halves, is_calm, shadows
from tests.benchmarks.detection_rivals import RIVALS
from tests.benchmarks.tables import heading, row

ONSETS = 8
GROSS = ["freeze", "fast2", "slow0.4", "third_stop"]
only_option = click.option("--only", default="", help="Run the rivals whose names hold this text.")


@click.group()
def main():
    warnings.simplefilter(
        "ignore", RuntimeWarning
    )  # the baselines' means of frames in which nothing was seen


@main.command()
@only_option
@click.option("--recording", "names", multiple=True, default=MAIN, help="Repeatable.")
def disturbances(only, names):
    """The share missed at zero false alarms: trained on one half and tested on the other, both ways round."""
    kinds, cases = DISTURBANCES | INVENTED | {"sham": SHAM}, []
    for name in names:
        for train, test in (halves(name), halves(name)[::-1]):
            trials = [(k, s.with_(d), s.onset_s) for s in stretches([test], ONSETS) for k, d in kinds.items()]
            cases.append((train, test, trials))
    heading(
        "Missed", "Smoothing", "**The nine**", *names, "**Invented**", "Sham caught", *DISTURBANCES, *INVENTED
    )
    for rival in (name for name in RIVALS if only in name):
        missed = defaultdict(list)
        for train, test, trials in cases:
            (_, calm), *scored = RIVALS[rival]([train]).score(
                [(test.tracks, -np.inf), *(t[1:] for t in trials)]
            )
            for (kind, *_), (_, scores) in zip(trials, scored, strict=True):
                for setting, series in scores.items():
                    missed[setting].append(
                        (test.name, kind, series.max() <= calm[setting].max() * (1 + 1e-6))
                    )

        def share(results, wanted, names=names):
            return float(np.mean([miss for name, kind, miss in results if kind in wanted and name in names]))

        setting, best = min(missed.items(), key=lambda item: share(item[1], DISTURBANCES))
        invented = min(missed.values(), key=lambda results: share(results, INVENTED))
        row(
            *(
                rival,
                setting,
                share(best, DISTURBANCES),
                *(share(best, DISTURBANCES, [name]) for name in names),
            ),
            *(share(invented, INVENTED), 1 - share(best, ["sham"])),
            *(share(best, [kind]) for kind in DISTURBANCES),
            *(share(invented, [kind]) for kind in INVENTED),
        )


@main.command()
@only_option
def stimuli(only):
    """Real shadows over mosquito larvae: missed unless the score around one tops all the calm time."""
    heading("Shadows missed", "Smoothing", "That drew a response", "All")
    for rival in (name for name in RIVALS if only in name):
        missed = defaultdict(list)
        for name in SHADOWED:
            starts, responses = shadows(name)
            edges = [-np.inf, *np.column_stack([starts - 2, starts + 30]).ravel(), np.inf]
            for train, test in (halves(name), halves(name)[::-1]):
                parts = [train.tracks.between(*span) for span in list(pairwise(edges))[::2]]
                fitted = RIVALS[rival]([Piece(name, part) for part in parts if len(part) > 1])
                ((times, scores),) = fitted.score([(test.tracks, -np.inf)])
                for setting, series in scores.items():
                    missed[setting] += [
                        (responded, series[(times >= s - 1) & (times <= s + 5)].max(initial=-np.inf) <= top)
                        for top in [series[is_calm(times, starts)].max()]
                        for s, responded in zip(starts, responses, strict=True)
                        if test.tracks.times_s[0] <= s <= test.tracks.times_s[-1]
                    ]
        setting, best = min(missed.items(), key=lambda item: sum(r and miss for r, miss in item[1]))
        responded, misses = np.array(best).T
        row(
            rival,
            setting,
            f"{(misses & responded).sum()} of {responded.sum()}",
            f"{misses.sum()} of {len(best)}",
        )


@main.command()
def threshold():
    """At the default threshold, trained on first halves and tested on second halves."""
    heading("Recording", "False alarms", "Highest score", "Verdict", *GROSS)
    rates = []
    for name in CALM:
        train, test = halves(name)
        result = assess(fit_model([train]).model, [test], onsets=2 * ONSETS)
        found = {rate.name: rate for rate in result.disturbances}
        caught = (f"{found[kind].caught} of {found[kind].trials}" for kind in GROSS)
        row(name, result.false_alarms, result.highest_calm_score, f"{result.verdict_share:.1%}", *caught)
        rates += result.disturbances
    heading("Disturbance", "Caught", "Median delay, s", "Leading cause right")
    groups = {kind: [kind] for kind in [*DISTURBANCES, "sham"]} | {
        "The gross four": GROSS,
        "The nine": DISTURBANCES,
    }
    for label, kinds in groups.items():
        own = [rate for rate in rates if rate.name in kinds]
        trials, caught, named = (
            sum(getattr(r, field) for r in own) for field in ("trials", "caught", "named")
        )
        delays = [rate.median_delay_s for rate in own if rate.caught]
        delay = f"{np.median(delays):.1f}" if delays else "-"
        row(label, f"{caught / trials:.0%}", delay, f"{named / caught:.0%}" if caught else "-")


@main.command()
@click.option("--days", default=2, help="Simulated days for each of three models.")
def budget(days):
    """False alarms a day on a simulated swarm, from 30 minutes of reference."""
    heading("Objects", "Days", "At a budget of 1", "At a budget of 24")
    for seed, objects in enumerate([20, 5, 20]):
        swarm = {"objects": objects, "fps": 10, "jitter_px": 0.3}
        reference = joined(Scene(duration_s=1800, seed=seed, **swarm).chunks())
        model = fit_model([Piece("swarm", Tracks.from_paths(*reference))]).model
        pipelines, alarms = [Pipeline(model, false_alarms_per_day=rate) for rate in (1, 24)], np.zeros(2)
        for chunk in Scene(duration_s=days * 86400, seed=seed + 100, **swarm).chunks():
            tracks = Tracks.from_paths(*chunk)
            alarms += [sum(e.state == "firing" for e in p.push_tracks(tracks).events) for p in pipelines]
        row(objects, days, *(alarms / days).tolist())


if __name__ == "__main__":
    main()

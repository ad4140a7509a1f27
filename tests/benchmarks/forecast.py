"""How good `forecast` is on footage after the reference, and how often its band holds what follows."""

import os
from pathlib import Path

import numpy as np

from arenawatch.sources.opening import open_source
from arenawatch_trainer.analysis.forecasting import forecast_group
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.training import fit_model

RECORDINGS, STARTS, HORIZONS_S = ("ants20", "zebrafish5"), 60, (0.4, 4.0, 14.0)


def measure(path):
    tracks = open_source(path)
    half = tracks.cut(0, len(tracks) // 2)
    model = fit_model([Piece(path.name, half)], (), false_alarms_per_day=1.0, seed=0).model
    starts_s = np.linspace(half.times_s[-1] + 1, tracks.times_s[-1] - HORIZONS_S[-1] - 1, STARTS)
    forecasts = [forecast_group(model, tracks, start_s, HORIZONS_S[-1]) for start_s in starts_s]
    observed, expected, decoded = (
        np.array([getattr(found, name) for found in forecasts])
        for name in ("observed", "expected", "decoded")
    )
    spread, ticks = np.nanstd(observed, axis=(0, 1)), [round(s / model.tick_s) - 1 for s in HORIZONS_S]
    errors = [
        np.nanmean(((guess - observed) / spread) ** 2, axis=(0, 2))[ticks] for guess in (expected, decoded)
    ]
    equation = model.regimes[0].dynamics.equation
    return [
        path.stem,
        f"{equation.size}, {np.count_nonzero(equation.coefficients)}",
        *(", ".join(f"{error:.2f}" for error in row) for row in errors),
        f"{np.mean([found.share_inside for found in forecasts]):.0%}",
    ]


def main():
    print("| Recording | Latents, terms | Error of `forecast` | Error of `decoded` | Inside the band |")
    print("|---|---|---|---|---|")
    for name in RECORDINGS:
        print(f"| {' | '.join(measure(Path(os.environ['ARENAWATCH_DATA']) / 'tracks' / f'{name}.csv'))} |")


if __name__ == "__main__":
    main()

"""The baselines, and Arenawatch with a part taken out.

A rival is fitted on pieces. It then scores many (tracks, start) at once, and gives for each the times from
the start on and a score series for each of its settings. The benchmark reports each rival's best setting.
"""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pandas as pd
import torch
from scipy.signal import lfilter

from arenawatch.behaviour.fast.group.state import group_features, velocities
from arenawatch.behaviour.fast.group.ticks import Ticker
from arenawatch.behaviour.paper import PaperScorer
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.fitting import chain, network
from arenawatch_trainer.fitting.floors import floors_of
from arenawatch_trainer.fitting.series import choose_settings, measure
from arenawatch_trainer.paper.settings import PaperSettings
from arenawatch_trainer.paper.training import train_paper
from arenawatch_trainer.training import fit_model

SMOOTHINGS_S = (0.3, 2.0, 8.0)


def standard(ticks, scales, settings):
    """The usual descriptors. Speeds and lengths are logarithms, which suits every baseline better."""
    size, samples, tick_s = len(ticks.times_s), ticks.samples[:, :, 0], settings.tick_s
    velocity = velocities(samples, tick_s)[-size:] / scales.speed
    before = velocities(samples, tick_s)[-size - 1 : -1] / scales.speed
    points = (samples[0] + 1j * samples[1])[-size:] / scales.size
    speed, centre, drift = np.abs(velocity), np.nanmean(points, axis=1), np.nanmean(velocity, axis=1)
    arms, heading = points - centre[:, None], velocity / (speed + 0.2)
    apart = np.abs(points[:, :, None] - points[:, None]) + np.diag(np.full(points.shape[1], np.nan))
    ranks = np.rint(np.outer(np.isfinite(speed).sum(axis=1) - 1, [0.1, 0.5, 0.9])).astype(int)
    weights = speed * np.abs(before) / (speed * np.abs(before) + 0.1)
    return np.column_stack(
        [
            np.log(np.nanmean(speed, axis=1) + 0.1),
            np.log(np.take_along_axis(np.sort(speed, axis=1), ranks, axis=1) + 0.1),
            *(drift.real, drift.imag, centre.real, centre.imag),
            np.log(np.nanmean(np.abs(arms), axis=1) + 0.02),
            np.log(np.nanmean(np.fmin.reduce(apart, axis=2), axis=1) + 0.02),
            np.abs(np.nanmean(heading, axis=1)),
            np.nanmean((heading * arms.conj()).imag / (np.abs(arms) + 0.05), axis=1),
            np.nansum(weights * np.abs(np.angle(velocity * before.conj())), axis=1)
            / (np.nansum(weights, axis=1) + 0.3),
            ticks.counts,
        ]
    )


def chart(train):
    return lambda rows: np.abs(rows).max(axis=1)


def mahalanobis(train):
    precision = np.linalg.inv(np.cov(train.T) + 0.05 * np.eye(train.shape[1]))
    return lambda rows: ((rows @ precision) * rows).sum(axis=1)


def isolation_forest(train):
    from pyod.models.iforest import IForest

    return IForest(random_state=0).fit(train).decision_function


def half_space_trees(train):
    from river.anomaly import HalfSpaceTrees

    limits = {
        i: (low - 1, high + 1) for i, (low, high) in enumerate(zip(train.min(0), train.max(0), strict=True))
    }
    forest = HalfSpaceTrees(n_trees=25, height=8, window_size=len(train), limits=limits, seed=0)
    for row in train.tolist():
        forest.learn_one(dict(enumerate(row)))
    return lambda rows: np.array([forest.score_one(dict(enumerate(row))) for row in rows.tolist()])


class Baseline:
    """`method` scores smoothed, standardised descriptors, or with `lags` their autoregression's residuals."""

    def __init__(self, pieces, method, *, lags=0, own_figures=False):
        self.settings, self.own_figures, self.lags = choose_settings(pieces), own_figures, lags
        series, self.scales = measure(pieces, self.settings)
        runs = [self._describe(piece.tracks)[1] for piece in pieces]
        if own_figures:  # with the places rated out of fold, as they are for Arenawatch
            runs = [series.figures[series.piece == i] for i in range(len(pieces))]
        self.mean = np.nanmean(np.vstack(runs), axis=0)
        runs = [self._filled(run) for run in runs if len(run)]
        if lags:
            past, now = np.vstack([self._past(run) for run in runs]), np.vstack(runs)
            ridge = 10 * np.diag(past.var(axis=0) + 1e-3)
            self.weights = np.linalg.solve(past.T @ past + ridge, past.T @ now)
        floors = floors_of(self.settings.features) if own_figures else np.array([0.03] * 13 + [0.3])
        smooth = np.concatenate([self._smoothed(run) for run in runs], axis=1)
        self.scale = np.hypot(smooth.std(axis=1, keepdims=True), floors * (0.2 if lags else 1))
        self.scorers = {name: method(rows) for name, rows in self._settings(smooth).items()}

    def _describe(self, tracks):
        describe = (lambda *a: group_features(*a)[0][:, 0]) if self.own_figures else standard
        blocks = list(Ticker(self.settings).push(tracks))
        rows = np.vstack([describe(ticks, self.scales, self.settings) for ticks in blocks])
        return np.concatenate([ticks.times_s for ticks in blocks]), rows

    def _filled(self, rows):
        return pd.DataFrame(rows - self.mean).ffill(limit=5).fillna(0).to_numpy()

    def _past(self, rows):
        return np.hstack(
            [
                np.vstack([np.zeros((lag, rows.shape[1])), rows])[: len(rows)]
                for lag in range(1, self.lags + 1)
            ]
        )

    def _smoothed(self, rows):
        rows = rows - self._past(rows) @ self.weights if self.lags else rows
        keep = np.exp(-self.settings.tick_s / np.array(SMOOTHINGS_S))
        return np.array([lfilter([1 - k], [1, -k], rows, axis=0) for k in keep])

    def _settings(self, smooth):
        rows = smooth / self.scale
        return {f"{s:g} s": r for s, r in zip(SMOOTHINGS_S, rows, strict=True)} | {
            "all three": np.hstack(rows)
        }

    def score(self, jobs):
        times, parts = [], []
        for tracks, start_s in jobs:
            times_s, rows = self._describe(tracks)
            wanted = times_s >= max(start_s, times_s[0] + 3)
            times.append(times_s[wanted])
            parts.append(self._smoothed(self._filled(rows))[:, wanted])
        settings, edges = (
            self._settings(np.concatenate(parts, axis=1)),
            np.cumsum([len(t) for t in times])[:-1],
        )
        scores = {name: np.split(self.scorers[name](rows), edges) for name, rows in settings.items()}
        return [(t, {name: split[i] for name, split in scores.items()}) for i, t in enumerate(times)]


class Published:
    def __init__(self, pieces):
        self.model = train_paper([piece.tracks for piece in pieces], PaperSettings(epochs=20), seed=0)

    def score(self, jobs):
        return [
            _from(start_s, tracks.times_s, PaperScorer(self.model).score(tracks)) for tracks, start_s in jobs
        ]


class Ours:
    def __init__(self, pieces, without=None):
        with without() if without else patch.dict({}):
            self.model = fit_model(pieces).model

    def score(self, jobs):
        outcomes = [(start_s, Pipeline(self.model).push_tracks(tracks)) for tracks, start_s in jobs]
        return [_from(start_s, np.array(o.times_s), np.array(o.scores)) for start_s, o in outcomes]


def _from(start_s, times_s, scores):
    return times_s[times_s >= start_s], {"": np.nan_to_num(scores[times_s >= start_s])}


def no_equation():
    """Always forecast the reference's mean."""

    def unforecast(encoded, sparsities, _chosen):
        decoder = encoded.dynamics.decoder
        return [replace(encoded.dynamics, decoder=replace(decoder, weight=0 * decoder.weight))] * len(
            sparsities
        )

    return patch.object(chain.Encoded, "with_equations", unforecast)


def no_lstm():
    """Encode each tick alone."""
    fit = network._fit

    def memoryless(examples, model):
        for parameter in model.lstm.parameters():
            torch.nn.init.zeros_(parameter).requires_grad_(False)
        return fit(examples, model)

    return patch.object(network, "_fit", memoryless)


BASELINES = {
    "Control chart": lambda pieces: Baseline(pieces, chart),
    "Mahalanobis distance": lambda pieces: Baseline(pieces, mahalanobis),
    "Vector autoregression": lambda pieces: Baseline(pieces, mahalanobis, lags=3),
    "Isolation forest (PyOD)": lambda pieces: Baseline(pieces, isolation_forest),
    "Half-space trees (River)": lambda pieces: Baseline(pieces, half_space_trees),
    "The published method": Published,
}
RIVALS = {
    "Arenawatch": Ours,
    **BASELINES,
    "Control chart on our figures": lambda pieces: Baseline(pieces, chart, own_figures=True),
    "Mahalanobis on our figures": lambda pieces: Baseline(pieces, mahalanobis, own_figures=True),
    "Autoregression on our figures": lambda pieces: Baseline(pieces, mahalanobis, lags=3, own_figures=True),
    "Arenawatch without the equation": lambda pieces: Ours(pieces, no_equation),
    "Arenawatch without the LSTM": lambda pieces: Ours(pieces, no_lstm),
}

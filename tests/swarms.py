"""Simulated tracks and models, made in the test's own process."""

from functools import cache

import numpy as np

from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.data.references import Piece
from arenawatch_trainer.simulation.disturbances import DISTURBANCES, Paths
from arenawatch_trainer.simulation.scene import Scene
from arenawatch_trainer.training import fit_model

JITTER_PX = 0.3


def swarm(duration_s, seed, *changes, fps=15, **options):
    """Return times and paths. Each change is a disturbance or its name, a start and perhaps an end."""
    times, paths = Scene("swarm", duration_s * (2 if changes else 1), seed=seed, fps=fps, **options).paths()
    for change, *span in changes:
        paths = Paths(times, paths).disturbed(DISTURBANCES.get(change, change), *span)
    kept = times < duration_s
    return times[kept], paths[kept] + np.random.default_rng(seed).normal(0, JITTER_PX, paths[kept].shape)


def piece(name, times, paths):
    return Piece(name, Tracks.from_paths(times, paths))


@cache
def swarm_model():
    return fit_model([piece("reference", *swarm(600, seed=1))]).model


def scan(times, paths, model=None, **options):
    return Pipeline(model or swarm_model(), **options).push_tracks(Tracks.from_paths(times, paths))


def story(outcome):
    """Return each event's kind and state, leaving out updates."""
    return [(event.kind, event.state) for event in outcome.events if event.state != "updated"]


ONE_ALERT = [("behaviour", "firing")]
ONE_INCIDENT = [("behaviour", "firing"), ("behaviour", "resolved")]

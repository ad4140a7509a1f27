from dataclasses import replace

import numpy as np
import pytest

from arenawatch.model.schema import load_model
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source
from arenawatch_trainer.data.references import Piece, Reference
from arenawatch_trainer.evaluation.checkup import waking_parts
from arenawatch_trainer.evaluation.long_trials import LastingRate
from arenawatch_trainer.evaluation.trials import catch_rates
from arenawatch_trainer.reports.advice import appraise
from arenawatch_trainer.training import fit_model


@pytest.fixture(scope="module")
def reference(tracks_scene):
    return Reference([Piece("day 1.csv", open_source(tracks_scene.reference))])


@pytest.fixture(scope="module")
def training(reference):
    """A training that passes for one on an hour of footage."""
    training = fit_model(reference.pieces)
    regimes = tuple(replace(regime, duration_s=3600) for regime in training.model.regimes)
    return replace(training, model=replace(training.model, regimes=regimes))


def test_a_long_calm_reference_is_fit_and_the_extrapolation_is_stated(training, reference):
    appraisal = appraise(training, reference)
    assert appraisal.verdict == "Fit to use" and "factor of 24 is extrapolation" in appraisal.budget


def test_a_reference_that_alerts_names_the_seconds_to_exclude(training, reference):
    found = training.findings[0]
    scores = np.where(np.abs(found.series.times_s - 70) < 1.1, 1.2, found.scores)
    appraisal = appraise(replace(training, findings=[replace(found, scores=scores)]), reference)
    assert appraisal.verdict == "Fit for a trial"
    assert "--exclude 'day 1.csv@67-72'" in appraisal.advice[0].remedy


def test_a_model_that_misses_a_freeze_is_not_fit(training, reference):
    rates = [replace(rate, caught=0) for rate in catch_rates(training.model, reference.pieces, 1)]
    assert appraise(training, reference, rates).verdict == "Not fit to use yet"
    in_minutes = LastingRate("lasting_freeze", "", 4, 4, 200.0, 4, 900.0, 1080.0, False)
    assert appraise(training, reference, rates, in_minutes).verdict == "Fit to use"
    assert appraise(training, reference, rates, replace(in_minutes, caught=2)).verdict == "Not fit to use yet"


def test_a_long_reference_is_tried_while_its_animals_are_awake():
    times_s = np.arange(0, 12 * 3600.0, 0.5)
    played_s = np.cumsum(np.where(times_s > 6 * 3600, 0.5, 0.01))
    paths = 100 * np.stack([np.cos(played_s / 5), np.sin(played_s / 5)], axis=1)[:, None]
    parts = waking_parts([Piece("day", Tracks.from_paths(times_s, paths))], 4)
    assert [part.tracks.times_s[0] > 6 * 3600 for part in parts] == [True] * 4


def test_a_reflection_is_located(training, reference, scene):
    tracks = reference.pieces[0].tracks
    paths = tracks.to_paths()
    filmed = replace(reference, scenes=load_model(scene.model).scenes, footage={"day 1.csv": None})
    assert not any("hardly moves" in advice.finding for advice in appraise(training, filmed).advice)
    paths[:, 0] = 300, 40
    filmed.pieces = [Piece("day 1.csv", Tracks.from_paths(tracks.times_s, paths))]
    assert "(300, 40)" in str(appraise(training, filmed).advice[0])

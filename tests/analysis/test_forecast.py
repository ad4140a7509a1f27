import numpy as np
import pandas as pd
import pytest

from arenawatch.behaviour.fast.features import FEATURES
from arenawatch.core.errors import InputError
from arenawatch.model.schema import load_model
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source
from arenawatch_trainer.analysis.forecasting import forecast_group
from tests.commands import refusal, run


@pytest.fixture(scope="module")
def model(tracks_scene):
    return load_model(tracks_scene.model)


@pytest.fixture(scope="module")
def normal(tracks_scene):
    return open_source(tracks_scene.normal)


def test_the_band_holds_normal_footage_and_not_a_freeze(model, normal, tracks_scene):
    shares = [forecast_group(model, normal, from_s, 10).share_inside for from_s in range(4, 30, 3)]
    assert 0.8 < np.mean(shares) < 0.995
    frozen = forecast_group(model, open_source(tracks_scene.disturbed), tracks_scene.onset_s, 5)
    assert (frozen.observed < frozen.low)[5:, list(FEATURES).index("speed")].all()


def test_a_forecast_starts_where_the_group_is_and_its_band_widens(model, normal):
    found, x = forecast_group(model, normal, 20, 600), list(FEATURES).index("centre_x")
    starts = [forecast_group(model, normal, from_s, 1) for from_s in range(4, 38, 2)]
    expected, decoded, observed = np.array([(f.expected, f.decoded, f.observed) for f in starts])[
        :, :, 0, x
    ].T
    assert np.abs(expected - observed).mean() < min(np.abs(decoded - observed).mean(), observed.std() / 3)
    width = (found.high - found.low)[:, x]
    assert width[-1] > 3 * width[0] > 0 and np.isfinite(found.expected).all()


def test_later_frames_do_not_change_a_forecast(model, normal):
    whole, cut = (forecast_group(model, tracks, 20, 5) for tracks in (normal, normal.between(0, 20.01)))
    assert np.array_equal(whole.expected, cut.expected) and cut.share_inside is None


def test_there_is_no_forecast_from_an_empty_arena(model, normal):
    paths = normal.to_paths()
    paths[150:] = np.nan
    with pytest.raises(InputError, match="No motion"):
        forecast_group(model, Tracks.from_paths(normal.times_s, paths), 20, 5)


def test_the_command_writes_a_table_and_a_figure(tracks_scene, tmp_path):
    table, figure = tmp_path / "out.csv", tmp_path / "out.png"
    printed = run("forecast", tracks_scene.model, tracks_scene.normal, "--for", 4, "-o", table, "-o", figure)
    rows = pd.read_csv(table)
    assert "speed" in printed.stdout and figure.read_bytes().startswith(b"\x89PNG")
    assert set(rows.figure) == set(FEATURES) and rows.time_s.max() == pytest.approx(44, abs=0.4)
    assert rows.forecast.between(rows.low, rows.high).all()
    assert "name a SOURCE" in refusal("forecast", tracks_scene.model)
    assert "no frame at 99 s" in refusal("forecast", tracks_scene.model, tracks_scene.normal, "--from", 99)

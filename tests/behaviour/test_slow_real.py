"""The slow model on real recordings."""

from dataclasses import replace

import numpy as np
import pytest

from arenawatch.observations import Tracks
from arenawatch_trainer.fitting.slow.training import fit_slow
from tests.slow_cases import DAY, LIGHTS_FAIL_S, halves, read_activity, read_paths, rows, scan, scorer_of


@pytest.mark.parametrize("name", ["zebrafish6_c", "robotfish_1"])
def test_fish_that_drift_and_rest_are_calm(data, name):
    first, second = halves(*read_paths(data / f"tracks/{name}.csv.gz"))
    assert not scan(fit_slow([first]).model, second).incidents


@pytest.mark.parametrize(("name", "within_min"), [("a", 180), ("b", 433)])
def test_the_failure_of_the_flies_lights_is_one_incident_for_days(data, name, within_min):
    table = read_activity(data / f"activity/flies32_{name}.csv.gz")
    training = table.times_s < 2 * DAY
    result = scan(fit_slow([rows(table, training)]).model, rows(table, ~training))
    [(opened_s, _, why)] = result.incidents
    assert 0 < opened_s - LIGHTS_FAIL_S < 60 * within_min
    assert why.onset_s == pytest.approx(LIGHTS_FAIL_S, abs=1800)
    assert result.share(opened_s) == 1


def test_no_dish_of_a_water_control_is_named(data):
    tracks = Tracks.from_paths(*read_paths(data / "treatments/albopictus_water.csv.gz"))
    plate = replace(tracks, arenas=tracks.ids.astype(np.int16))
    model = fit_slow([plate.between(0, 900)], arenas=int(plate.ids.max()) + 1).model
    assert max(np.nanmax(v.scores) for v in scorer_of(model).push(plate.between(900, np.inf))) < 1

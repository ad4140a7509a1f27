"""Single animals in real recordings."""

import numpy as np
import pytest

from arenawatch.sources.opening import open_source
from arenawatch_trainer.fitting.animals import fit_animals
from arenawatch_trainer.simulation.casualties import one_dies, one_removed
from tests.casualties import DAY_S, DEATHS_H, cases


@pytest.mark.parametrize("name", ["zebrafish6_c", "robotfish_1"])
def test_fish_that_rest_are_not_named_and_one_that_dies_or_is_removed_is(data, name):
    tracks = open_source(data / "tracks" / f"{name}.csv.gz")
    model, later = fit_animals([tracks.between(0, 930)]), tracks.between(930, np.inf)
    assert cases(model, later) == []
    for befall, cause in (one_dies, "stopped"), (one_removed, "fewer"):
        (case,) = cases(model, befall(later, 2, 1000))
        assert (case.cause, case.end_s) == (cause, np.inf)
        assert case.start_s <= 1300


def test_half_an_hour_of_flies_is_enough_not_to_name_the_sleepers(data):
    tracks = open_source(data / "tracks" / "flies10_23h.csv.gz")
    assert len(cases(fit_animals([tracks.between(7200, 9000)]), tracks.between(9000, np.inf))) <= 2


@pytest.mark.parametrize("name", ["flies32_a", "flies32_b"])
def test_real_deaths_are_named_within_a_day(data, name):
    days = open_source(data / "activity" / f"{name}.csv.gz")
    found = cases(fit_animals([days.between(0, 2 * DAY_S)]), days.between(2 * DAY_S, np.inf))
    named_h = {case.ids[0]: case.start_s / 3600 for case in found if case.end_s == np.inf}
    assert all(0 < named_h[fly] - death_h <= 24 for fly, death_h in DEATHS_H[name].items())
    assert len({case.ids[0] for case in found} - set(DEATHS_H[name])) <= 1

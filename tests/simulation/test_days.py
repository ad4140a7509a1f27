import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import arenawatch
from arenawatch.core.errors import InputError
from arenawatch_trainer.cli.simulate import command
from arenawatch_trainer.simulation import days
from arenawatch_trainer.simulation.days import Days
from arenawatch_trainer.simulation.routine import Death, Routine
from arenawatch_trainer.simulation.sampling import joined
from arenawatch_trainer.simulation.scene import Scene


def simulate(*arguments):
    CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


def test_a_table_has_the_rhythm_the_meal_the_ramp_and_the_death_of_its_truth(days_scene):
    table = pd.read_csv(days_scene.troubled, parse_dates=["time"]).pivot(index="time", columns="id").activity
    living = table.drop(columns=3).mean(axis=1)
    living /= living["2027-03-05 11:00":"2027-03-05 19:00"].mean()
    assert living["2027-03-05 21:00":"2027-03-06 07:00"].mean() == pytest.approx(0.25, rel=0.1)
    assert living["2027-03-06 09:00":"2027-03-06 09:18"].mean() == pytest.approx(1.6, rel=0.15)
    assert living["2027-03-05 09:20":"2027-03-05 09:58"].mean() == pytest.approx(2, rel=0.15)
    assert str(table.index[table[3] > 0][-1]) == "2027-03-06 11:58:00"
    truth = json.loads(days_scene.troubled.with_suffix(".csv.truth.json").read_text())
    assert truth["deaths"] == [{"id": 3, "time_s": 108_000}] and truth["start"] == "2027-03-05T06:00"


def test_dated_tracks_measure_as_the_table_of_the_same_days(tmp_path):
    options = [
        "--duration",
        "20m",
        "--start",
        "2027-03-01T19:45",
        "--lights",
        "8:00-20:00",
        "--death",
        "1@5m",
    ]
    simulate(tmp_path / "tracks.csv", *options, "--objects", 8)
    simulate(tmp_path / "table.csv", *options, "--objects", 8, "--bin", "1m")
    of_tracks, of_table = (
        arenawatch.measure(tmp_path / name, bin="5m").set_index("time").activity[:4]
        for name in ("tracks.csv", "table.csv")
    )
    assert list(of_tracks.index) == list(of_table.index) and str(of_table.index[0]) == "2027-03-01 19:45:00"
    np.testing.assert_allclose(of_tracks, of_table, rtol=0.12)


def test_paths_do_not_depend_on_the_size_of_blocks(monkeypatch):
    made = Days(Scene(duration_s=200, objects=3, fps=2), Routine(meals_s=(60,), deaths=(Death(0, 50),)))
    whole = joined(made.chunks())[1]
    monkeypatch.setattr(days, "BLOCK_ROWS", 150)
    np.testing.assert_allclose(joined(made.chunks())[1], whole, atol=1e-6)
    assert np.ptp(whole[100:, 0], axis=0).max() == 0


@pytest.mark.parametrize("form", [[], ["--bin", 20]])
def test_days_of_a_plate_name_their_arenas(tmp_path, form):
    simulate(tmp_path / "plate.csv", "--arenas", "2x2", "--empty", "A2", "--death", "2@0", *form)
    activity = arenawatch.measure(tmp_path / "plate.csv").groupby("arena", observed=True).activity.sum()
    assert (activity > 0).to_dict() == {"A1": True, "B1": True, "B2": False}


def test_growth_compounds():
    pace = Routine(growth_per_day=0.1).pace(np.arange(0, 8 * 86400, 600.0), 0).reshape(8, -1).mean(axis=1)
    assert pace[7] / pace[0] == pytest.approx(1.1**7, rel=0.03)


def test_only_a_simulated_table_is_replaced(tmp_path):
    (tmp_path / "real.csv").write_text("time,id,activity\n2027-03-01 09:00:00,0,4\n")
    with pytest.raises(InputError, match="overwrite"):
        simulate(tmp_path / "real.csv", "--bin", 10)
    for seconds in (30, 20):
        simulate(tmp_path / "made.csv", "--bin", 10, "--duration", seconds, "--objects", 1)
    assert len(pd.read_csv(tmp_path / "made.csv")) == 2


@pytest.mark.parametrize(
    "options",
    [
        *("--lights 8", "--lights 8:00-25:00", "--lights 8:00-8:00", "--feed noon", "--start monday"),
        *("--ramp 0.7", "--ramp 0.7@10-", "--ramp x@1-2", "--ramp 0.7@2h-3h", "--death 20@5", "--death 3"),
        *("--bin 0.1", "--bin 1h", "--feed 9:00 --disturb freeze@5-9", "--feed 9:00 --duration 300d"),
    ],
)
def test_days_that_cannot_be_made_are_refused_and_leave_nothing(tmp_path, options):
    with pytest.raises(InputError):
        simulate(tmp_path / "days.csv", *options.split())
    assert not list(tmp_path.iterdir())

"""What users are told of slow changes in activity tables, with all the scorers at work."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from arenawatch.observations import Legend
from arenawatch.pipeline import Pipeline
from arenawatch_trainer.data.references import Table
from arenawatch_trainer.training import fit_model
from tests.slow_cases import DAY, HOUR, days

BIN_S = 120
WELLS = tuple(f"W{number}" for number in range(12))


def group(count, seed, **changes):
    """Twelve like animals that keep in step."""
    table = days(count, seed, animals=12, bin_s=BIN_S, **changes)
    steady = table.amounts.mean(axis=1, keepdims=True) * 50
    rng = np.random.default_rng(seed)
    return replace(table, amounts=rng.poisson(steady, table.amounts.shape).astype(float))


def plate(count, seed):
    """Twelve wells of four, whose day is a sine that falls fastest at 18:00."""
    table = days(count, seed, animals=48, bin_s=BIN_S)
    rates = 60 - 30 * np.cos(2 * np.pi * table.times_s / DAY)
    amounts = np.random.default_rng(seed).poisson(rates[:, None], table.amounts.shape).astype(float)
    return replace(table, amounts=amounts, arenas=np.arange(48) // 4, legend=Legend(table.legend.ids, WELLS))


@cache
def model_of(kind):
    return fit_model([], tables=[Table("reference", kind(2, seed=1))]).model


def fired(kind, table):
    events = Pipeline(model_of(kind), binned=True).push_tracks(table).events
    return [event for event in events if event.state == "firing"]


def test_one_well_cannot_plead_a_clock_of_its_own():
    table = plate(1, seed=2)
    table.amounts[table.times_s >= 18 * HOUR, 20:24] *= 0.7
    [event] = fired(plate, table)
    assert event.arena == "W5"
    assert 0 < event.source_s - 18 * HOUR < 1800


def test_a_whole_plate_may_change_to_summer_time():
    table = plate(2, seed=3)
    assert not fired(plate, replace(table, local_s=table.local_s + HOUR * (table.times_s > 2 * HOUR)))


def test_a_change_is_not_dated_from_an_earlier_death():
    table = group(2, seed=4, factor=lambda t: 1 - 0.5 * np.clip(t / HOUR - 36, 0, 1))
    table.amounts[table.times_s >= 10 * HOUR, 3] = 0
    death, slowing = fired(group, table)
    assert death.details["ids"] == ["3"]
    assert slowing.onset_s == pytest.approx(36 * HOUR, abs=1800)


def test_a_sudden_halving_during_a_decline_is_its_own_incident():
    def factor(times_s):
        return (1 - 0.35 * np.clip(times_s / HOUR - 10, 0, 3) / 3) * np.where(times_s >= 16 * HOUR, 0.5, 1)

    decline, halving = fired(group, group(2, seed=5, factor=factor))
    assert decline.source_s < 14 * HOUR
    assert halving.onset_s == pytest.approx(16 * HOUR, abs=BIN_S)
    assert halving.source_s - halving.onset_s < 600
    assert halving.details["observed"] / halving.details["expected"] == pytest.approx(0.5, abs=0.1)
    assert halving.reason.endswith("slower than before, since about 16:00.")


def test_a_decline_that_ends_in_a_standstill_is_one_incident():
    table = group(1, seed=6, factor=lambda t: 1 - 0.95 * np.clip(t / HOUR - 12, 0, 1))
    assert [event.details["scale"] for event in fired(group, table)].count("slow") == 1

"""Models from version 0.1.0 open whole, keep their identity, and raise the events in expected.json."""

import json

import numpy as np
import pytest

import arenawatch
from arenawatch.behaviour.fast.features import FEATURES, Quantity
from arenawatch.behaviour.fast.settings import Settings
from arenawatch.behaviour.incidents.incident import Rules
from arenawatch.model.schema import load_any_model
from arenawatch.scanning.recording import scan_source
from arenawatch.sources.opening import open_source
from tests.stored.stored import FOLDER, footage

IDENTITIES = {"tracks": "d45108412ec7", "video": "9edad67dc373"}  # as that version worked them out
CASES = [
    *(("tracks", name) for name in ("calm", "freeze", "fast2", "slow0.4", "third_stop", "pulse", "huddle")),
    *(("video", name) for name in ("calm", "freeze", "fast2")),
    ("paper", "calm"),
]


def events_of(kind, name, folder):
    path = folder / ("footage.mp4" if kind == "video" else "footage.csv")
    footage(None if name == "calm" else name).write(path)
    outcomes = scan_source(load_any_model(FOLDER / f"{kind}.model"), open_source(path))
    return [event for outcome in outcomes for event in outcome.events]


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_a_released_model_raises_the_same_events(kind, name, tmp_path):
    expected = json.loads((FOLDER / "expected.json").read_text("utf-8"))[f"{kind} {name}"]
    events = events_of(kind, name, tmp_path)
    if kind == "video":  # encoders differ a little from one release to the next
        events, expected = events[:1], expected[:1]
    assert [event.state for event in events] == [state for state, *_ in expected]
    for event, (_, source_s, score, reason) in zip(events, expected, strict=True):
        assert event.source_s == pytest.approx(source_s, abs=0.5 if kind == "video" else 0.01)
        assert kind == "video" or (event.score, event.reason) == (pytest.approx(score, abs=0.002), reason)


@pytest.mark.parametrize("kind", IDENTITIES)
def test_a_released_model_keeps_its_identity_even_when_saved_again(kind, tmp_path):
    model = arenawatch.load_model(FOLDER / f"{kind}.model")
    model.save(tmp_path / "again")
    assert model.identity == arenawatch.load_model(tmp_path / "again").identity == IDENTITIES[kind]


def test_other_defaults_and_a_new_feature_do_not_change_a_stored_models_verdicts(tmp_path, monkeypatch):
    arenawatch.load_model(FOLDER / "tracks.model").save(tmp_path / "format2.model")
    footage("slow0.4").write(tmp_path / "slow.csv")

    def scans():
        found = [
            arenawatch.scan(tmp_path / "slow.csv", m)
            for m in (FOLDER / "tracks.model", tmp_path / "format2.model")
        ]
        return [
            ([(e.source_s, e.reason) for e in each.events], np.nan_to_num(each.scores).tolist())
            for each in found
        ]

    before = scans()
    monkeypatch.setitem(FEATURES, "depth", Quantity("depth"))
    for stored in (Settings, Rules):
        for name, field in stored.__dataclass_fields__.items():
            if isinstance(field.default, float):
                monkeypatch.setattr(field, "default", 1.5 * field.default)
                monkeypatch.setattr(stored, name, field.default)
    assert scans() == before and before[0] == before[1] and before[0][0]

"""tests/stored/state1 is a state folder of format 1, as version 0.1.0 left it, less its clips.

Its camera `passing` (video.model) froze and recovered, `lasting` (tracks.model) was frozen when the monitor
stopped, and `cleaned` was muted for 7 days.
"""

import shutil
import sqlite3
from contextlib import closing

import msgspec
import pytest

from arenawatch.service.storage import migrations
from arenawatch.service.storage.journal import Journal
from tests.service.samples import journalled
from tests.stored.stored import FOLDER, footage

MONITOR, OPEN, RESOLVED = "787321214d0f4bc5a172387de32fddc9", "7febef28112a47f6", "9fe8bdaf41cb4b38"


@pytest.fixture
def state(tmp_path):
    return shutil.copytree(FOLDER / "state1", tmp_path / "state")


def test_it_opens_whole(state):
    events = journalled(state)
    for _ in range(2):
        with closing(Journal(state)) as journal:
            assert (journal.monitor, journal.seq, journal.writable) == (MONITOR, 5, True)
            assert [msgspec.json.decode(raw) for raw in journal.replay(0).events] == events
            assert [each.seq for each in journal.latest(9)] == [1, 2, 3, 4, 5]
            assert {name: list(each.open) for name, each in journal.cameras.items()} == {
                "passing": [],
                "lasting": [OPEN],
                "cleaned": [],
            }
            mute = journal.cameras["cleaned"].mute
            assert (mute.reason, mute.duration_s) == ("cleaning", 7 * 86400)
            assert journal.cameras["lasting"].clock.source_s == 14.6


def test_a_migration_that_fails_leaves_the_journal_as_it_was(state, monkeypatch):
    def disk_full(_):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(migrations, "STEPS", (*migrations.STEPS, disk_full))
        assert not Journal(state).writable
    journal = Journal(state)
    assert journal.writable and list(journal.cameras["lasting"].open) == [OPEN]


def test_an_upgrade_keeps_the_open_incident_and_its_evidence(state, monitor, tmp_path):
    footage().write(tmp_path / "calm.csv")
    model = FOLDER / "tracks.model"
    running = monitor(tmp_path / "calm.csv", "--model", model, "--name", "lasting", "--loop", "--speed", 20)
    ended = running.event(incident=OPEN, state="resolved")
    assert (ended["monitor"], ended["seq"], ended["cause"]) == (MONITOR, 6, "recovered")
    snapshots = {each["incident"]: each["snapshot"] for each in running.json("/api/incidents")}
    for incident in (OPEN, RESOLVED):
        stored = FOLDER / "state1/evidence" / f"{incident}.jpg"
        assert running.get("/" + snapshots[incident]).body == stored.read_bytes()

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from arenawatch.core.errors import InputError
from arenawatch.service.storage import journal as journal_module
from arenawatch.service.storage.database import connect
from arenawatch.service.storage.journal import Journal
from tests.service.samples import an_event, journalled, locked

# Written by the first release. It must open in every later one.
FORMAT_1 = """
CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL);
CREATE TABLE state (id INTEGER PRIMARY KEY CHECK (id = 1), state TEXT NOT NULL);
PRAGMA user_version = 1;
INSERT INTO events VALUES (7, '{event}');
INSERT INTO state VALUES (1, '{{"monitor":"{monitor}","seq":7,"cameras":{{"tank":{{"open":{{"a":{event}}},
    "model":"m","source_s":2.0,"mute":{{"duration_s":60.0,"until":1.0,"reason":"feeding"}}}}}}}}');
"""


def filled(folder, count):
    journal = Journal(folder)
    for number in range(count):
        journal.append(an_event(str(number), "resolved"))
    return journal


def test_identity_seq_and_open_incidents_survive_a_restart(tmp_path):
    first = Journal(tmp_path)
    for event in [an_event("a"), an_event("b"), an_event("a", "resolved"), an_event("b", "updated")]:
        first.append(event)
    second = Journal(tmp_path)
    assert (second.monitor, second.seq) == (first.monitor, 4)
    assert [(each.incident, each.state) for each in second.cameras["tank"].open.values()] == [
        ("b", "updated")
    ]


def test_a_journal_of_the_first_format_opens(tmp_path):
    event = an_event().stamped("f" * 32, 7).to_json().decode()
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as old:
        old.executescript(FORMAT_1.format(event=event, monitor="f" * 32))
    journal = Journal(tmp_path)
    assert journal.cameras["tank"].mute.reason == "feeding"
    assert journal.append(an_event("a", "resolved")).seq == 8
    assert [(each.monitor, each.seq) for each in journal.latest(9)] == [("f" * 32, 7), ("f" * 32, 8)]


def test_a_newer_journal_is_refused_and_left_alone(tmp_path):
    filled(tmp_path, 1).close()
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as newer:
        newer.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer Arenawatch"):
        Journal(tmp_path)
    assert len(journalled(tmp_path)) == 1


def test_a_seq_that_was_not_journalled_is_named_as_missing_and_never_reused(tmp_path):
    first = filled(tmp_path, 2)
    with locked(tmp_path):
        lost = [first.append(an_event()) for _ in range(2)]
    assert [(each.seq, each.durable) for each in lost] == [(3, False), (4, False)]
    assert (first.writable, first.not_durable) == (False, 2)
    second = Journal(tmp_path)
    assert (second.monitor, second.append(an_event()).seq) == (first.monitor, 5)
    replay = second.replay(1)
    assert ([json.loads(bytes(raw))["seq"] for raw in replay.events], replay.missing) == ([2, 5], [(3, 4)])


def test_with_nothing_writable_events_take_a_new_identity(tmp_path, monkeypatch):
    def read_only(*_):
        raise OSError("read-only file system")

    first = filled(tmp_path, 1)
    with locked(tmp_path), monkeypatch.context() as patch:
        patch.setattr(Path, "replace", read_only)
        lost = [first.append(an_event()) for _ in range(2)]
    later = Journal(tmp_path).append(an_event())
    assert lost[0].monitor == lost[1].monitor != later.monitor


def test_room_is_made_before_an_event_is_given_up(tmp_path):
    filled(tmp_path, 1).close()
    journal = Journal(tmp_path, make_room=lambda: blocker.rollback() or True)
    with locked(tmp_path) as blocker:
        assert journal.append(an_event()).durable


def test_room_is_made_before_the_open_incidents_are_given_up(tmp_path, monkeypatch):
    def full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    with closing(Journal(tmp_path)) as first:
        first.append(an_event("a"))
    monkeypatch.setattr(sqlite3, "connect", full)
    second = Journal(tmp_path, make_room=lambda: monkeypatch.undo() or True)
    assert list(second.cameras["tank"].open) == ["a"]


@pytest.mark.parametrize(
    "damage", [lambda b: b"junk" * 999, lambda b: b[:9000], lambda b: b[:4096] + b[:8191:-1]]
)
def test_a_damaged_journal_is_set_aside_and_numbering_goes_on(tmp_path, damage):
    first = filled(tmp_path, 40)
    first.close()
    broken = damage((tmp_path / "journal.sqlite").read_bytes())
    (tmp_path / "journal.sqlite").write_bytes(broken)
    second = Journal(tmp_path)
    event = second.append(an_event())
    assert (event.monitor, event.seq, event.durable) == (first.monitor, 41, True)
    assert second.replay(0).missing == [(1, 40)]
    assert [path.read_bytes() for path in tmp_path.glob("damaged-*.sqlite")] == [broken]


def test_a_journal_that_is_deleted_while_open_is_begun_again(tmp_path):
    journal = filled(tmp_path, 2)
    (tmp_path / "journal.sqlite").unlink()
    journal.append(an_event())
    assert [event["seq"] for event in journalled(tmp_path)] == [3]


def test_the_oldest_events_give_way(tmp_path, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_EVENTS", 5)
    assert filled(tmp_path, 8).replay(0).missing == [(1, 3)]


def restore_over(backup, state):
    """As `rsync --delete` does: files that both have stay the same files."""
    for path in state.iterdir():
        if not (backup / path.name).exists():
            path.unlink()
    shutil.copytree(backup, state, dirs_exist_ok=True)


def restore_anew(backup, state):
    shutil.rmtree(state)
    shutil.copytree(backup, state, copy_function=shutil.copy)


@pytest.mark.parametrize("restore", [restore_over, restore_anew])
def test_after_a_restore_no_seq_is_used_twice_and_the_old_events_stay(tmp_path, restore):
    state, backup = tmp_path / "state", tmp_path / "backup"
    state.mkdir()
    with closing(filled(state, 2)) as first:
        first.save()
    shutil.copytree(state, backup)
    with closing(filled(state, 3)) as original:
        assert original.seq == 5
    restore(backup, state)
    restored = Journal(state)
    event = restored.append(an_event())
    assert event.seq > 5 and restored.replay(2).missing == [(3, event.seq - 1)]
    assert [each["seq"] for each in journalled(state)] == [1, 2, event.seq]
    assert Journal(state).append(an_event()).seq == event.seq + 1


def test_an_incident_that_the_journal_never_held_is_still_open_after_a_restart(tmp_path):
    first = Journal(tmp_path)
    with locked(tmp_path):
        for event in [an_event("a"), an_event("b"), an_event("c"), an_event("b", "resolved")]:
            first.append(event)
    second = Journal(tmp_path, cameras=["tank"])
    assert {key: each.onset_s for key, each in second.cameras["tank"].open.items()} == {"a": 10, "c": 10}
    second.append(an_event("a", "resolved"))
    assert list(Journal(tmp_path).cameras["tank"].open) == ["c"]


def test_open_incidents_outlive_a_damaged_journal(tmp_path):
    with closing(Journal(tmp_path)) as first:
        first.append(an_event("a"))
    (tmp_path / "journal.sqlite").write_bytes(b"junk" * 999)
    assert list(Journal(tmp_path, cameras=["tank"]).cameras["tank"].open) == ["a"]


def test_syncs_reach_the_disk_itself_on_macos(tmp_path):
    with closing(connect(tmp_path / "journal.sqlite")[0]) as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone() == (1,)

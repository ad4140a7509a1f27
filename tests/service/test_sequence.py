import json

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.service.delivery.sequence import Sequence
from arenawatch.service.protocol import Heartbeat, Replay, gaps


def body(seq, monitor="m"):
    return json.dumps({"monitor": monitor, "seq": seq}).encode()


def beat(seq, monitor="m", uptime_s=100, seq_at_start=0):
    return Heartbeat(
        monitor=monitor,
        seq=seq,
        time="",
        uptime_s=uptime_s,
        seq_at_start=seq_at_start,
        durable=True,
        cameras={},
        muted=[],
    )


def replay(after, through, stored, monitor="m"):
    present = [seq for seq in stored if after < seq <= through]
    events = [msgspec.Raw(body(seq, monitor)) for seq in present]
    missing = gaps(after, through, present)
    return Replay(monitor=monitor, after=after, through=through, events=events, missing=missing)


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 2), st.booleans(), st.booleans()), max_size=30), st.integers(1, 5))
def test_whatever_the_network_does_each_seq_is_accounted_for_once_and_in_order(fates, batch):
    sequence, stored, arrived = Sequence(since=0), [], []
    due = sequence.on_heartbeat(beat(0), 0)
    for seq, (copies, durable, answered) in enumerate(fates, 1):
        stored += [seq] * durable
        arrived += [seq] * copies
        for _ in range(copies):
            due += sequence.on_event(body(seq))
        if answered and (after := sequence.owed_after) is not None:
            answer = replay(after, min(seq, after + batch), stored)
            due += sequence.on_replay(answer) + sequence.on_replay(answer)
    due += sequence.on_heartbeat(beat(len(fates)), 0)
    while (after := sequence.owed_after) is not None:
        due += sequence.on_replay(replay(after, min(len(fates), after + batch), stored))
    spans = [(json.loads(item)["seq"],) * 2 if isinstance(item, bytes) else item for item in due]
    assert [seq for low, high in spans for seq in range(low, high + 1)] == list(range(1, len(fates) + 1))
    assert [item for item in due if isinstance(item, bytes)] == [
        body(seq) for seq in sorted({*stored, *arrived})
    ]


def test_a_late_subscriber_starts_now_and_an_early_one_with_the_monitor():
    late, early = Sequence(None), Sequence(None)
    late.on_heartbeat(beat(9, uptime_s=60, seq_at_start=7), listening_s=1)
    early.on_heartbeat(beat(9, uptime_s=1, seq_at_start=7), listening_s=60)
    assert (late.owed_after, early.owed_after) == (None, 7)


def test_an_event_that_overtakes_the_first_heartbeat_is_kept():
    sequence = Sequence(None)
    assert sequence.on_event(body(9)) + sequence.on_heartbeat(beat(9), 0) == [body(9)]


def test_a_new_journal_is_read_from_its_start():
    sequence = Sequence(None)
    sequence.on_heartbeat(beat(50), 0)
    sequence.on_heartbeat(beat(2, "new"), 0)
    assert sequence.on_replay(replay(0, 2, [1, 2], "new")) == [body(1, "new"), body(2, "new")]


def test_a_stored_seq_from_a_journal_that_was_lost_does_not_hide_the_new_ones_events():
    sequence = Sequence(since=500)
    sequence.on_heartbeat(beat(2), 0)
    assert sequence.on_replay(replay(0, 2, [1, 2])) == [body(1), body(2)]


def test_a_journal_restored_from_a_backup_does_not_hide_new_events():
    sequence = Sequence(None)
    sequence.on_heartbeat(beat(50), 0)
    sequence.on_heartbeat(beat(20, seq_at_start=20), 0)
    assert sequence.on_event(body(21)) == [body(21)]


def test_a_machine_that_was_rolled_back_and_has_overtaken_its_old_seq_hides_nothing():
    sequence = Sequence(None)
    sequence.on_heartbeat(beat(50), 0)
    sequence.on_heartbeat(beat(60, uptime_s=900, seq_at_start=20), 0)
    assert (sequence.owed_after, sequence.renumberings) == (20, 1)

import os
import shutil
from types import SimpleNamespace

import av
import numpy as np

from arenawatch.service.storage import evidence_folder as storage
from arenawatch.service.workers import evidence
from arenawatch.vision.views import View
from tests.service.samples import an_event

NEW, OLD = "a" * 16, "b" * 16


def stocked(folder):
    for age, name in enumerate([f"{NEW}.mp4", f"{NEW}.jpg", f"{OLD}.mp4", f"{OLD}.jpg", ".0123456789ab.mp4"]):
        (folder / name).write_bytes(bytes(100_000))
        os.utime(folder / name, (1000 - age, 1000 - age))
    return folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_old_clips_go_first_and_snapshots_last(tmp_path):
    assert storage.Storage(stocked(tmp_path), cap_mb=0.3).prune()
    assert names(tmp_path) == [f"{NEW}.jpg", f"{NEW}.mp4", f"{OLD}.jpg"]
    assert storage.Storage(tmp_path, cap_mb=0.1).prune()
    assert names(tmp_path) == [f"{NEW}.jpg"]


def test_what_users_keep_in_the_folder_stays_and_does_not_stop_the_pruning(tmp_path):
    own = [".notes", "20310517080000.mp4", "for the vet.mp4"]
    for name in own:
        (tmp_path / name).write_text("mine")
    (tmp_path / ".thumbnails").mkdir()
    for path in tmp_path.iterdir():
        os.utime(path, (1, 1))
    storage.Storage(stocked(tmp_path), cap_mb=0).prune()
    assert names(tmp_path) == sorted([*own, ".thumbnails"])


def test_clips_give_way_when_the_disk_is_nearly_full(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=storage.RESERVE_BYTES - 150_000))
    storage.Storage(stocked(tmp_path), cap_mb=1000).prune()
    assert names(tmp_path) == [f"{NEW}.jpg", f"{OLD}.jpg"]
    assert not storage.has_room(tmp_path)


def test_the_past_reaches_far_back_within_its_memory(monkeypatch):
    monkeypatch.setattr(evidence, "PAST_BYTES", 200_000)
    noise = np.random.default_rng(0).integers(0, 255, (32, 32), np.uint8)
    past = evidence.Past()
    for tenth in range(1000):
        past.add(View(tenth / 10, noise, (), None))
    assert sum(len(view.picture) for view in past.views) <= 200_000
    assert past.since(40)[0].time_s <= 40
    assert len(past.since(95)) == 50


def test_each_of_many_incidents_and_each_new_cause_gets_a_clip(tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MAX_WAITING_VIEWS", 1000)
    incidents = [f"{number:016x}" for number in range(12)]
    events = {
        12: [an_event(incident) for incident in incidents],
        30: [an_event(incidents[0], "updated", source_s=30)],  # only worse
        60: [an_event(incidents[0], "updated", cause="faster", source_s=60)],
    }
    keeper = evidence.Evidence(tmp_path, lambda view, event: view)
    for second in range(70):
        keeper.add(View(second, np.zeros((64, 64), np.uint8), (), None), events.get(second, []))
    keeper.close()
    stems = [*incidents, f"{incidents[0]}-60000ms"]
    assert names(tmp_path) == sorted(stem + suffix for stem in stems for suffix in (".jpg", ".mp4"))
    with av.open(tmp_path / f"{stems[-1]}.mp4") as clip:
        assert 24 < clip.duration / av.time_base < 27
    storage.Storage(tmp_path, cap_mb=0).prune()
    assert names(tmp_path) == []

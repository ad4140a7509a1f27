import os
import shutil
from types import SimpleNamespace

import numpy as np

from arenawatch.service import evidence, storage
from arenawatch.service.pictures import View


def stocked(folder):
    for age, name in enumerate(["new.mp4", "new.jpg", "old.mp4", "old.jpg", ".abandoned.mp4", "notes.txt"]):
        (folder / name).write_bytes(bytes(100_000))
        os.utime(folder / name, (1000 - age, 1000 - age))
    return folder


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_old_clips_go_first_and_snapshots_last(tmp_path):
    assert storage.Storage(stocked(tmp_path), cap_mb=0.3).prune()
    assert names(tmp_path) == ["new.jpg", "new.mp4", "notes.txt", "old.jpg"]
    assert storage.Storage(tmp_path, cap_mb=0.1).prune()
    assert names(tmp_path) == ["new.jpg", "notes.txt"]


def test_clips_give_way_when_the_disk_is_nearly_full(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=storage.RESERVE_BYTES - 150_000))
    storage.Storage(stocked(tmp_path), cap_mb=1000).prune()
    assert names(tmp_path) == ["new.jpg", "notes.txt", "old.jpg"]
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

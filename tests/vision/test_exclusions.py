import cv2
import numpy as np
import pytest

from arenawatch.core.errors import InputError
from arenawatch.sources.opening import open_source
from arenawatch.sources.video.encoding import VideoWriter
from arenawatch_trainer.data.exclusions import Exclusion
from arenawatch_trainer.data.references import read_reference
from tests.vision.clips import COUNT, FPS, looks, reference


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """A net lies in the arena for all but the first quarter of the time."""
    path = tmp_path_factory.mktemp("excluded") / "net.mp4"
    clip = reference().changed(lambda p, t: cv2.rectangle(p, (150, 100), (250, 200), 90, -1), 5)
    with VideoWriter(path, FPS) as writer:
        for frame in clip.frames():
            writer.write(frame.pixels)
    return open_source(path)


def test_the_scene_is_not_learnt_from_what_is_excluded(video):
    exclusions = [Exclusion.parse("a@0-"), Exclusion.parse("4.9-")]
    (look,) = read_reference({"a": video, "b": video}, exclusions).scenes
    assert look.count == COUNT
    assert np.quantile(np.abs(look.background - looks()[0].background.astype(int)), 0.99) < 15


def test_excluding_everything_is_refused(video):
    with pytest.raises(InputError, match="exclude"):
        read_reference({"a": video}, [Exclusion.parse("0-")])

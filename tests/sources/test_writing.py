import av
import numpy as np
import pytest

from arenawatch.core.errors import EndedEarlyError, InputError, SourceLostError
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source
from arenawatch.sources.tables.tracks_csv import write_tracks
from arenawatch.sources.video.encoding import VideoWriter
from tests.sources.scenes import COUNT, FPS, PICTURES, assert_scene

TRACKS = Tracks.from_paths(np.array([0, 0.04, 0.08]), np.array([[[1.5, 2]], [[np.nan, np.nan]], [[3, 4.25]]]))
TEXT = "frame,time_s,id,x,y\n0,0.000000,0,1.50,2.00\n1,0.040000,,,\n2,0.080000,0,3.00,4.25\n"


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.avi", "a.ts"])
def test_a_written_video_reads_back_the_same(tmp_path, name):
    with VideoWriter(tmp_path / name, FPS) as video:
        for i, pixels in enumerate(PICTURES):
            video.write(np.dstack([pixels] * 3) if i % 2 else pixels)
    assert_scene(open_source(tmp_path / name))


def test_times_odd_sizes_and_a_format_that_browsers_play(tmp_path):
    times_s = np.arange(COUNT) ** 1.2 / FPS
    with VideoWriter(tmp_path / "a.mp4", FPS) as video:
        for pixels, time_s in zip(PICTURES, times_s, strict=True):
            video.write(pixels[:-1, :-1], 500 + time_s)
    assert_scene(open_source(tmp_path / "a.mp4"), times_s)
    with av.open(tmp_path / "a.mp4") as saved:
        codec = saved.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")


@pytest.mark.parametrize(("error", "kept"), [(EndedEarlyError, True), (InputError, False)])
def test_a_video_is_kept_only_if_its_source_ended_early(tmp_path, error, kept):
    (tmp_path / "a.mp4").write_bytes(b"old")
    with pytest.raises(error), VideoWriter(tmp_path / "a.mp4", FPS, overwrite=True) as video:
        video.write(PICTURES[0])
        raise error
    assert [path.read_bytes() != b"old" for path in tmp_path.iterdir()] == [kept]


def test_tracks_are_written_to_the_contract(tmp_path):
    assert write_tracks(tmp_path / "a.csv", TRACKS) == 3
    assert (tmp_path / "a.csv").read_text() == TEXT
    np.testing.assert_array_equal(open_source(tmp_path / "a.csv").to_paths(), TRACKS.to_paths())


@pytest.mark.parametrize(
    ("error", "raised", "text"),
    [
        (EndedEarlyError, EndedEarlyError, TEXT),
        (SourceLostError, EndedEarlyError, TEXT),
        (InputError, InputError, "old"),
        (KeyboardInterrupt, KeyboardInterrupt, "old"),
    ],
)
def test_tracks_are_kept_only_if_their_source_gave_out(tmp_path, error, raised, text):
    def positions():
        yield from TRACKS
        raise error

    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(raised):
        write_tracks(tmp_path / "a.csv", positions())
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]

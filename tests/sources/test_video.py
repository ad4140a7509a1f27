import subprocess
import sys

import av
import numpy as np
import pytest
from PIL import Image

from arenawatch.core.errors import EndedEarlyError, InputError
from arenawatch.sources.opening import open_source
from arenawatch.sources.video import file as video
from arenawatch.sources.video import sampling
from tests.sources.scenes import (
    COUNT,
    FPS,
    PICTURES,
    assert_scene,
    ffmpeg,
    needs_ffmpeg,
    read_until,
    save,
    shown,
)

pytestmark = needs_ffmpeg
H264 = "-c:v libx264 -pix_fmt yuv420p"
H265 = "-c:v libx265 -preset ultrafast -crf 12 -x265-params log-level=none"
FORMS = {
    "h264.mp4": H264,
    "h264.mov": H264,
    "h264.avi": H264,
    "h264.mkv": H264,
    "h264.ts": H264,
    "fragments.mp4": f"{H264} -g 10 -movflags frag_keyframe+empty_moov",
    "full range.mp4": "-c:v libx264 -pix_fmt yuvj420p",
    "ten bits.mp4": "-c:v libx264 -pix_fmt yuv422p10le",
    "h265.mp4": f"{H265} -pix_fmt yuv420p",
    "h265 ten bits.mkv": f"{H265} -pix_fmt yuv420p10le",
    "mjpeg.avi": "-c:v mjpeg -q:v 2 -pix_fmt yuvj420p",
    "mpeg4.avi": "-c:v mpeg4 -q:v 2 -bf 2 -pix_fmt yuv420p",
    "raw rgb.avi": "-c:v rawvideo -pix_fmt bgr24",
    "raw rgb.mov": "-c:v rawvideo -pix_fmt rgb24",
    "raw grey.avi": "-c:v rawvideo -pix_fmt gray",
    "raw packed.avi": "-c:v rawvideo -pix_fmt yuyv422",
    "palette.avi": "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse -c:v rawvideo",
    "grey 12 bits.mkv": "-c:v ffv1 -pix_fmt gray12le",
    "grey 16 bits.mkv": "-c:v ffv1 -pix_fmt gray16le",
    "grey 16 bits big-endian.mov": "-c:v png -pix_fmt gray16be",
    "colour 16 bits.mkv": "-c:v ffv1 -pix_fmt yuv444p16le",
    "late.mp4": f"{H264} -output_ts_offset 500",
    "late.mkv": f"{H264} -output_ts_offset 500",
    "wrapping.ts": f"{H264} -output_ts_offset 95441.3",
    "jump.mkv": f"-vf setpts=PTS+gte(N\\,17)*3600/TB -vsync passthrough {H264}",
    "jump.mp4": f"-vf setpts=PTS+gte(N\\,17)*60/TB -vsync passthrough {H264}",
    "longer sound.mkv": f"-f lavfi -i sine=d=4 {H264} -c:a flac",
    "Bac à têtards 12:30 100%d.MP4": f"{H264} -f mp4",
}


@pytest.mark.parametrize("name", FORMS)
def test_a_scene_is_the_same_however_it_was_saved(tmp_path, name):
    footage = open_source(save(tmp_path / name, FORMS[name]))
    assert_scene(footage)
    bursts = [[shown(frame) for frame in burst] for burst in footage.bursts(4, 3)]
    assert len(bursts) >= 3
    assert all(burst == list(range(burst[0], burst[0] + len(burst))) for burst in bursts)
    assert bursts[-1][0] - bursts[0][0] >= COUNT / 2


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".avi"])
@pytest.mark.parametrize("key_frame_every", [5, 100])
def test_bursts_from_a_large_file_are_found_by_seeking(tmp_path, monkeypatch, suffix, key_frame_every):
    monkeypatch.setattr(sampling, "SMALL_FILE_BYTES", 0)
    footage = open_source(save(tmp_path / f"a{suffix}", f"{H264} -g {key_frame_every}"))
    bursts = list(footage.bursts(4, 3))
    firsts = [shown(burst[0]) for burst in bursts]
    assert firsts == pytest.approx([0, 10, 20, 30], abs=5)
    assert [[shown(frame) for frame in burst] for burst in bursts] == [[i, i + 1, i + 2] for i in firsts]
    assert [burst[0].index for burst in bursts] == pytest.approx(firsts, abs=2)


def test_uncompressed_avi_stored_bottom_up(tmp_path):
    path = save(tmp_path / "a.avi", "-c:v rawvideo -pix_fmt bgr24 -flipped_raw_rgb 1", PICTURES[:, ::-1])
    assert_scene(open_source(path))


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_mjpeg_stored_bottom_up(tmp_path, subsampling):
    options = {"subsampling": subsampling, "comment": "Metasoft MJPEG Codec"}  # FFmpeg knows that it flips
    with (tmp_path / "a.mjpeg").open("wb") as file:
        for picture in PICTURES:
            Image.fromarray(picture[::-1]).convert("RGB").save(file, "JPEG", quality=95, **options)
    assert_scene(open_source(tmp_path / "a.mjpeg", fps=FPS))


def test_twelve_bits_kept_in_sixteen(tmp_path):
    assert_scene(open_source(save(tmp_path / "a.mkv", "-c:v ffv1", PICTURES.astype(np.uint16) * 16)))


def test_a_variable_rate_keeps_each_frames_time(tmp_path):
    options = f"-vf setpts=N+max(0\\,N-20)*2 -vsync passthrough {H264}"
    index = np.arange(COUNT)
    assert_scene(open_source(save(tmp_path / "a.mp4", options)), (index + (index - 20).clip(0) * 2) / FPS)


def test_joined_streams_whose_clock_resets(tmp_path):
    parts = [save(tmp_path / "part.ts", H264, half).read_bytes() for half in np.split(PICTURES, 2)]
    (tmp_path / "a.ts").write_bytes(b"".join(parts))
    assert_scene(open_source(tmp_path / "a.ts"))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phones_rotation_tag_is_applied(tmp_path, degrees):
    save(tmp_path / "sideways.mp4", H264, np.rot90(PICTURES, -degrees // 90, axes=(1, 2)))
    ffmpeg(
        "-i",
        tmp_path / "sideways.mp4",
        "-c",
        "copy",
        "-metadata:s:v",
        f"rotate={degrees}",
        tmp_path / "a.mp4",
    )
    with av.open(tmp_path / "a.mp4") as tagged:
        if not next(tagged.decode()).rotation:
            pytest.skip("this ffmpeg does not write the rotate tag")
    assert_scene(open_source(tmp_path / "a.mp4"))


def test_a_clip_cut_without_encoding_is_not_damaged(tmp_path):
    ffmpeg("-ss", 0.75, "-i", save(tmp_path / "whole.mp4", f"{H264} -g 10"), "-c", "copy", tmp_path / "a.mp4")
    frames = list(open_source(tmp_path / "a.mp4").frames())
    assert [shown(frame) for frame in frames] == list(range(15, COUNT))
    assert frames[0].time_s == 0


def test_a_stream_caught_between_key_frames_starts_at_the_next(tmp_path):
    path = save(tmp_path / "a.ts", f"{H264} -g 10")
    path.write_bytes(path.read_bytes()[188 * 12 :])
    assert [shown(frame) for frame in open_source(path).frames()] == list(range(10, COUNT))


@pytest.mark.parametrize(("name", "options"), [("a.h264", H264), ("a.mjpeg", FORMS["mjpeg.avi"])])
def test_a_bare_stream_asks_for_fps(tmp_path, name, options):
    path = save(tmp_path / name, options)
    with pytest.raises(InputError, match="--fps"):
        open_source(path)
    assert_scene(open_source(path, fps=FPS))
    assert len(list(open_source(path, fps=FPS).bursts(2, 3))) == 2


def test_fps_overrides_the_clock(tmp_path):
    footage = open_source(save(tmp_path / "a.mp4"), fps=50)
    assert_scene(footage, np.arange(COUNT) / 50)
    assert (footage.frame_count, footage.duration_s) == (COUNT, COUNT / 50)
    assert all(frame.time_s == shown(frame) / 50 for burst in footage.bursts(3, 2) for frame in burst)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", f"{H264} -g 5 -bf 0 -movflags faststart"),
        ("a.mkv", f"{H264} -g 5 -bf 0"),
        ("a.avi", FORMS["mjpeg.avi"]),
        ("a.avi", FORMS["raw grey.avi"]),
    ],
)
def test_a_cut_off_file_is_read_as_far_as_it_goes(tmp_path, name, options):
    path = save(tmp_path / name, options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 7 // 10])
    frames, message = read_until(EndedEarlyError, open_source(path))
    assert "ended early" in message
    assert 10 < len(frames) < COUNT
    assert [shown(frame) for frame in frames] == list(range(len(frames)))
    assert list(open_source(path).bursts(8, 2))


@pytest.mark.parametrize("threaded_from", [0, 10**9])
def test_damage_in_the_middle_costs_only_the_frames_it_touches(tmp_path, monkeypatch, threaded_from):
    monkeypatch.setattr(video, "THREADED_PIXELS", threaded_from)
    path = save(tmp_path / "a.mp4", f"{H264} -g 10 -bf 0")
    with av.open(path) as saved:
        packet = list(saved.demux())[23]
    content = bytearray(path.read_bytes())
    content[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(content)
    frames, message = read_until(EndedEarlyError, open_source(path))
    assert "damaged at about 1." in message
    assert [shown(frame) for frame in frames] == [*range(23), *range(30, COUNT)]
    assert [frame.time_s for frame in frames] == pytest.approx([shown(frame) / FPS for frame in frames])


def test_a_hole_in_a_transport_stream_is_noticed(tmp_path):
    path = save(tmp_path / "a.ts", f"{H264} -g 20 -bf 0")
    with av.open(path) as saved:
        places = [packet.pos for packet in saved.demux()]
    content = path.read_bytes()
    path.write_bytes(content[: places[12]] + content[places[15] :])
    frames, _ = read_until(EndedEarlyError, open_source(path))
    seen = [shown(frame) for frame in frames]
    assert seen[:8] == list(range(8)) and seen[-20:] == list(range(20, COUNT))
    assert not set(seen) & set(range(12, 20))


def test_an_unfinished_mp4_and_a_sound_file_are_refused(tmp_path):
    path = save(tmp_path / "a.mp4")
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(InputError, match="damaged or unfinished"):
        open_source(path)
    ffmpeg("-f", "lavfi", "-i", "sine=d=0.1", tmp_path / "a.wav")
    with pytest.raises(InputError, match="no video"):
        open_source(tmp_path / "a.wav")


def test_a_huge_picture_is_refused_from_its_header(tmp_path):
    path = tmp_path / "a.y4m"
    path.write_bytes(b"YUV4MPEG2 W10000 H10000 F25:1 Ip A1:1 Cmono\nFRAME\n" + bytes(1000))
    with pytest.raises(InputError, match="10000×10000, over the limit"):
        open_source(path)


def test_only_the_needed_libraries_are_imported(tmp_path):
    (tmp_path / "a.csv").write_text("time_s,x,y\n0,1,2\n")
    script = (
        "import sys; from arenawatch.sources.opening import open_source; open_source(sys.argv[1]);"
        "print(*sorted({'av', 'h5py', 'pandas', 'tifffile', 'PIL'} & set(sys.modules)))"
    )
    for path, expected in [(save(tmp_path / "a.mp4"), "av"), (tmp_path / "a.csv", "pandas")]:
        assert subprocess.check_output([sys.executable, "-c", script, path], text=True).split() == [expected]


def test_real_recordings_are_read_to_their_stated_end(data):
    for name in ("bacteria.mp4", "plankton.mp4", "zebrafish8_b.avi"):
        footage = open_source(data / "video" / name)
        assert sum(1 for _ in footage.frames()) == footage.frame_count


def test_an_avi_written_through_a_pipe_is_whole_unless_it_is_cut(tmp_path):
    path = save(tmp_path / "a.avi", "-c:v mjpeg -q:v 2 -seekable 0")
    footage = open_source(path)
    assert_scene(footage)
    assert footage.frame_count is None
    path.write_bytes(path.read_bytes()[:-100])
    assert "ended early" in read_until(EndedEarlyError, open_source(path))[1]


def test_tags_that_are_not_utf8_do_no_harm(tmp_path):
    path = save(tmp_path / "a.mkv", "-pix_fmt yuv420p -metadata title=Gro_e -metadata:s:v title=Gro_e")
    path.write_bytes(path.read_bytes().replace(b"Gro_e", "Große".encode("latin-1")))
    assert_scene(open_source(path))

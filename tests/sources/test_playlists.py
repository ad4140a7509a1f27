import threading
import time
from contextlib import closing
from itertools import islice

import numpy as np

from arenawatch.service.workers import live
from arenawatch.service.workers.feeds import Arrival
from arenawatch.sources.live.camera import Camera
from tests.sources.scenes import COUNT, FPS, PICTURES, needs_ffmpeg, shown
from tests.sources.servers import save_hls, serving

SEGMENT_S = 6


@needs_ffmpeg
def test_segments_longer_than_the_deadline_reach_the_monitor_as_a_steady_stream(tmp_path):
    playlist = save_hls(tmp_path, SEGMENT_S, np.tile(PICTURES, (15, 1, 1)))
    head, *segments = playlist.read_text().replace("#EXT-X-ENDLIST", "").split("#EXTINF")
    began = time.monotonic()

    def film(_path):
        ready = 2 + int((time.monotonic() - began) / SEGMENT_S)
        playlist.write_text("#EXTINF".join([head, *segments[:ready]]))

    class OneConnection(Camera):
        def frames(self):
            with closing(super().frames()) as frames:
                yield from islice(frames, wanted)
            threading.Event().wait()  # or the feed would go on reconnecting after the test

    wanted, arrivals = FPS * (2 * SEGMENT_S + 1), []
    with serving(tmp_path, on_request=film) as address:
        for step in filter(None, live.LiveFeed(OneConnection(f"{address}/live.m3u8"), 0.0, strict=False)):
            assert isinstance(step, Arrival) and not step.cut, step
            arrivals.append(step.item)
            if step.item.index == wanted - 1:
                break
    assert len(arrivals) > 0.9 * wanted
    assert all(shown(frame) == frame.index % COUNT for frame in arrivals)

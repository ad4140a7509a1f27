from dataclasses import replace

import numpy as np

from arenawatch.observations import Legend, Positions, Tracks
from arenawatch.vision.marks import MARK_COLOUR
from arenawatch.vision.scene.layout import Layout
from arenawatch.vision.views import Canvas, View
from tests.vision.clips import looks, reference

SQUARE = np.array([[0, 0], [50, 0], [50, 50], [0, 50]])


def marks(picture):
    return np.argwhere((picture == MARK_COLOUR).all(axis=2))[:, ::-1]


def test_a_marked_view_points_out_its_arena_and_enlarges_it_elsewhere():
    layout = Layout.of(["a", "b"], [(SQUARE + 20).tolist(), (SQUARE + 200).tolist()])
    view = View(0, reference().pictures[0].pixels, (), replace(looks()[0], layout=layout)).packed()
    assert np.array_equal(view.marked([], []).drawn(), view.drawn()) and not len(marks(view.drawn()))
    marked = marks(view.marked(["a"], []).drawn())
    at_arena = (marked < 80).all(axis=1)
    assert at_arena.any() and np.ptp(marked[~at_arena], axis=0).min() > 1.5 * 50
    ring = marks(view.marked([], [(100, 250)]).drawn())
    assert np.abs(ring[ring[:, 0] < 200].mean(axis=0) - (100, 250)).max() < 1


def test_arenas_with_their_own_coordinates_are_drawn_side_by_side():
    rng, arenas = np.random.default_rng(0), np.arange(6, dtype=np.int16)
    frames = [Positions(i, i / 10, np.arange(6), rng.random((6, 2)), arenas=arenas) for i in range(200)]
    view = Canvas(replace(Tracks.from_positions(frames), legend=Legend(arenas=tuple("abcdef")))).at(10)
    chart = view.placement.layout.chart(view.picture.shape, 1)
    for seen in view.trail:
        assert chart[tuple(np.rint(seen.xy).astype(int).T[::-1])].tolist() == arenas.tolist()
    ring = marks(view.marked(["e"], [frames[100].xy[4]]).drawn())
    assert np.count_nonzero(np.abs(np.hypot(*(ring - view.trail[-1].xy[4]).T) - 22) < 3) > 100

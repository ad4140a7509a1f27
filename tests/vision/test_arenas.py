import logging
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from arenawatch.core.errors import InputError
from arenawatch.model import archive
from arenawatch.sources.opening import open_source
from arenawatch.vision.arenas.finding import find_layout
from arenawatch.vision.arenas.grid import arena_name
from arenawatch.vision.learning.scenes import learn_scenes
from arenawatch.vision.scene.model import Overrides, SceneModel
from arenawatch_trainer.simulation.plates import Plate
from arenawatch_trainer.simulation.rendering import render
from arenawatch_trainer.simulation.scene import Episode, Scene
from tests.vision.clips import FPS, SIZE, Clip, faults, reference, shifted, watch
from tests.vision.grids import drawn_grid, misplaced_share

WELLS, RACK = Plate(3, 4, empty=("A1", "C3"), turn_deg=3), Plate(2, 2, "tank", empty=("B2",))


def paths_of(plate, seed, *disturbances):
    scene = Scene("swarm", 10, 1 if plate is WELLS else 3, FPS, SIZE, 12, seed=seed, plate=plate)
    return replace(scene, disturbances=tuple(map(Episode.parse, disturbances))).paths()[1], scene.arenas


def filmed(plate, paths):
    return Clip(
        list(render(np.arange(len(paths)) / FPS, paths, size=SIZE, body_px=12, shading=plate.shading(SIZE)))
    )


@cache
def footage(plate):
    return filmed(plate, paths_of(plate, 0)[0])


@cache
def scenes(plate):
    return learn_scenes([footage(plate)], Overrides(arenas="auto"))


def layout_of(clip=None, **options):
    pictures = [burst[0].pixels for burst in (clip or footage(WELLS)).bursts(24, 1)]
    return find_layout(pictures, np.full(pictures[0].shape, 255, np.uint8), Overrides(**options))[0]


def rows_of(seen):
    """Return the id and the arena of each position."""
    found = [each.positions for each in seen if len(each.positions.ids)]
    return np.concatenate([np.column_stack([each.ids, each.arenas]) for each in found])


@pytest.mark.parametrize("seed", range(270, 278))
def test_grids_of_many_kinds_are_found(seed):
    drawn = drawn_grid(seed)
    arenas = "{}x{}".format(*drawn.size) if "none" in drawn.about else "auto"  # without walls, say how many
    layout = find_layout(drawn.pictures, np.full_like(drawn.pictures[0], 255), Overrides(arenas=arenas))[0]
    assert layout.names[-1] == arena_name(drawn.size[0] - 1, drawn.size[1] - 1), drawn.about
    assert misplaced_share(drawn, layout) < 0.01, drawn.about


@pytest.mark.parametrize("arenas", ["auto", "6x8"])
def test_the_wells_of_a_real_plate_are_found(data, arenas):
    layout = layout_of(open_source(data / "video" / "flies48_wells.mp4"), arenas=arenas)
    corners = {"A1": (193, 76), "A8": (1058, 77), "F1": (178, 845), "F8": (1062, 849)}  # model-labelled
    assert len(layout.names) == 48
    for name, centre in corners.items():
        assert np.abs(layout.centres[layout.names.index(name)] - centre).max() < 5


def test_rows_go_on_after_z():
    assert [arena_name(row, 0) for row in (0, 25, 26, 31)] == ["A1", "Z1", "AA1", "AF1"]


def test_each_arena_is_named_counted_and_stored(tmp_path):
    layout = scenes(WELLS)[0].layout
    assert layout.names == WELLS.names
    assert np.abs(layout.centres - WELLS.outlines(SIZE).mean(axis=1)).max() < 2
    assert layout.counts == (0, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1)
    assert scenes(RACK)[0].layout.counts == (3, 3, 3, 0)
    archive.save(tmp_path / "s.model", "scene", scenes(WELLS)[0])
    assert archive.load(tmp_path / "s.model", {"scene": SceneModel}).layout == layout


def test_a_single_animal_keeps_its_id_through_sleep_a_fault_and_a_shift():
    paths, arenas = paths_of(WELLS, 1, "freeze@0@B2")
    clip = filmed(WELLS, paths).changed(lambda pixels, _: pixels * 0, 3, 4)
    seen = watch(clip.changed(lambda pixels, _: shifted(pixels, 3, -2), 6), scenes(WELLS))
    assert set(faults(seen)) == {None, "dark"} and not any(faults(seen)[5 * FPS :])
    pairs, frames = np.unique(rows_of(seen), axis=0, return_counts=True)
    assert pairs.tolist() == [[arena, arena] for arena in arenas]
    assert frames.min() > 0.95 * faults(seen).count(None)


def test_an_arena_that_seemed_empty_gets_one_id_when_its_animal_wakes():
    paths, _ = paths_of(WELLS, 1)
    paths[:, 0] += np.subtract(*WELLS.outlines(SIZE).mean(axis=1)[:2])  # from A2 to A1
    rows = rows_of(watch(filmed(WELLS, paths), scenes(WELLS)))
    woke = (np.linalg.norm(paths[:, 0] - paths[0, 0], axis=1) > 12).argmax()
    assert set(rows[rows[:, 1] == 0, 0]) == {0} and (rows[:, 1] == 0).sum() >= len(paths) - woke > 50
    assert 1 not in rows[:, 1]


def test_no_id_crosses_a_wall_even_if_an_animal_does(tmp_path):
    (tmp_path / "halves.csv").write_text("name,shape\nleft,0,0,200,300\nright,200,0,200,300\n")
    seen = watch(reference(), learn_scenes([reference()], Overrides(arenas=str(tmp_path / "halves.csv"))))
    pairs = np.unique(rows_of(seen), axis=0)
    assert len(pairs) == len(set(pairs[:, 0])) > 8
    for each in seen:
        assert (np.abs(each.positions.xy[:, 0] - 100 - 200 * each.positions.arenas) < 101).all()


def test_each_tank_keeps_its_own_animals():
    rows = rows_of(watch(filmed(RACK, paths_of(RACK, 2)[0]), scenes(RACK)))
    assert np.bincount(np.unique(rows, axis=0)[:, 1]).tolist() == [3, 3, 3]
    assert len(rows) > 0.97 * 9 * 10 * FPS


def test_an_arenas_width_gives_the_scale():
    width_px = np.ptp(WELLS.outlines(SIZE)[0, :, 0])
    assert layout_of(arenas="3x4", arena_mm=16).px_per_mm == pytest.approx(width_px / 16, rel=0.03)
    assert layout_of(px_per_mm=4).px_per_mm == 4
    with pytest.raises(InputError, match="needs an arena"):
        layout_of(reference(), arena_mm=16)


def test_a_plain_grid_that_was_not_asked_for_is_mentioned(caplog):
    with caplog.at_level(logging.WARNING):
        assert not layout_of(reference()).names and not caplog.text
        assert not layout_of().names and "--arenas 3x4" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "name,group,shape\ntank 4,10,10,20,100,80\nbowl,,300,100,50\n",
        '\ufeffName,Shape,Group\r\ntank 4,"10,20,100,80",10\r\nbowl,300 100 50,\r\n,,\r\n',
        "tank;x;y;width;height;radius;group\ntank 4;10,0;20;100;80;;10\nbowl;300;100;;;50;\n",
        "name\tgroup\tshape\ntank 4\t10\t9.5,19.5 109.5,19.5 109.5,99.5 9.5,99.5\nbowl\t\t300,100,50\n",
    ],
)
def test_shapes_can_be_typed_or_saved_from_a_spreadsheet(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    layout = layout_of(arenas=tmp_path / "a.csv")
    assert (layout.names, layout.groups) == (("tank 4", "bowl"), ("10", ""))
    assert layout.centres == pytest.approx(np.array([[59.5, 59.5], [300, 100]]), abs=0.01)


def test_a_file_without_shapes_gives_the_groups_of_a_grid(tmp_path):
    (tmp_path / "a.csv").write_text("well,group\na02,control\nC4,5 µM\n")
    assert layout_of(arenas=tmp_path / "a.csv").groups == ("", "control", *[""] * 9, "5 µM")


@pytest.mark.parametrize(
    ("arenas", "says", "shown"),
    [
        ("name,shape\na,0,0,100,100\nb,60,60,50", "'b' overlaps 'a'", True),
        ("name,shape\na,0,0,100,100\nb,380,100,50", "'b' lies outside the 400×300", True),
        ("name,shape\na,0,0,100,100\nA,200,100,50", "Line 3 .* name 'A' again", False),
        ("name,shape\na,0,0,wide", "Line 2 .* no shape", False),
        ("name,shape,group\na,0,0,100,100,x", "in quotes", False),
        ("a,0,0,100,100\n", "no heading", False),
        ("name,group\nZ9,control", "grid ends at C4", False),
        ("4x3", "3 rows of 4 arenas, not 4 of 3", True),
        ("0x3", "give 1 to", False),
        ("plate", "is missing", False),
    ],
)
def test_bad_arenas_get_one_line_and_a_picture_where_it_helps(tmp_path, monkeypatch, arenas, says, shown):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    if "\n" in arenas:
        (tmp_path / "a.csv").write_text(arenas)
    with pytest.raises(InputError, match=says) as caught:
        layout_of(arenas=tmp_path / "a.csv" if "\n" in arenas else arenas)
    picture = re.search(r"See (\S+)$", str(caught.value))
    assert "\n" not in str(caught.value) and bool(picture) == shown
    assert not shown or cv2.imread(Path(picture[1])).shape == (*SIZE[::-1], 3)


@pytest.mark.parametrize("arenas", ["auto", "2x3"])
def test_one_open_arena_is_no_grid(arenas):
    with pytest.raises(InputError, match="No grid"):
        layout_of(reference(), arenas=arenas)

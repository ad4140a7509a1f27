"""Whatever is wrong with a model file, loading it says so with an InputError, or the model works."""

import io
import json
import struct
import tracemalloc
import zipfile
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arenawatch.core.errors import InputError
from arenawatch.core.limits import MAX_MODEL_BYTES
from arenawatch.model import archive
from arenawatch.model.schema import Model, load_any_model, load_model
from arenawatch.pipeline import Pipeline
from arenawatch.scanning.job import Job, Summary
from arenawatch.scanning.run import run_job
from arenawatch.sources.opening import open_source
from arenawatch_trainer.paper.settings import PaperSettings
from arenawatch_trainer.paper.training import train_paper

KINDS = st.sampled_from(["monitor", "paper"])
STRANGERS = [None, True, "", "arrays/0.npy", [], [[]], {}, -1, 0, 1, 0.5, 1e-300, 1e9, 1e308, 10**30]
ARRAY_CHANGES = {
    "empty": lambda a: a[:0],
    "short": lambda a: a[:-1],
    "doubled": lambda a: np.concatenate([a, a]),
    "flat": lambda a: a.ravel(),
    "deeper": lambda a: a[None],
    "scalar": lambda a: np.array(1, a.dtype),
    "transposed": lambda a: a.T,
    "zero": np.zeros_like,
    "negative": lambda a: (a * -1.0).astype(a.dtype if a.dtype.kind != "u" else int),
    "huge": lambda a: a + 1e300,
    "large": lambda a: a + np.int64(10**9),
    "nan": lambda a: a * np.nan,
    **{kind: lambda a, kind=kind: a.astype(kind) for kind in ("f8", "i8", "?", "c16", ">f8", "U3", "O")},
}


@pytest.fixture(scope="module")
def bench(scene, tracks_scene, tmp_path_factory):
    return Bench(scene, tracks_scene, tmp_path_factory.mktemp("models"))


class Bench:
    """A model of each kind, and a little footage that makes them alert."""

    def __init__(self, scene, tracks_scene, folder):
        self.path = folder / "changed.model"
        reference = open_source(tracks_scene.reference).cut(0, 120)
        archive.save(self.path, "paper", train_paper([reference], PaperSettings(epochs=1), seed=0))
        self.files = {"monitor": scene.model.read_bytes(), "paper": self.path.read_bytes()}
        self.frames = list(islice(open_source(scene.normal).frames(), 3))
        self.tracks = {
            "monitor": open_source(f"{scene.disturbed}.truth.csv").between(0, scene.onset_s + 2),
            "paper": reference.cut(0, 10),
        }

    def members(self, kind):
        with zipfile.ZipFile(io.BytesIO(self.files[kind])) as file:
            return {name: file.read(name) for name in file.namelist()}

    def packed(self, members, method=zipfile.ZIP_STORED):
        with zipfile.ZipFile(self.path, "w", method) as file:
            for name, data in members.items():
                file.writestr(name, data)
        return self.path

    def is_refused_or_works(self, kind):
        try:
            model = load_any_model(self.path)
        except InputError as error:
            return str(self.path) in str(error) and "\n" not in str(error)
        try:
            outcomes = list(run_job(model, Job(self.tracks[kind], "tracks"), Summary()))
            if isinstance(model, Model):
                pipeline = Pipeline(model)
                for frame in self.frames:
                    pipeline.push_frame(frame)
                pipeline.push_tracks(self.tracks[kind].between(1, 5))
                assert pipeline.status.state and model.identity and model.equation_lines()
        except InputError:  # a valid model of another arena
            return True
        return not np.isinf([score for outcome in outcomes for score in outcome.scores]).any()


def places(tree):
    """Yield each (container, key) of a JSON tree."""
    for key in tree if isinstance(tree, dict) else range(min(len(tree), 3)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from places(tree[key])


def test_a_model_survives_saving_byte_for_byte(scene, tmp_path):
    load_model(scene.model).save(tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == scene.model.read_bytes()


@given(KINDS, st.floats(0, 0.9999))
def test_a_truncated_file_is_refused(bench, kind, share):
    bench.path.write_bytes(bench.files[kind][: int(share * len(bench.files[kind]))])
    with pytest.raises(InputError, match="damaged"):
        load_any_model(bench.path)


@settings(max_examples=150)
@given(KINDS, st.randoms(use_true_random=False), st.booleans())
def test_flipped_bytes(bench, kind, random, in_directory):
    data = bytearray(bench.files[kind])
    for _ in range(random.randint(1, 3)):
        data[-random.randint(1, 2000 if in_directory else len(data))] ^= random.randint(1, 255)
    bench.path.write_bytes(data)
    assert bench.is_refused_or_works(kind)


@settings(max_examples=150)
@given(KINDS, st.integers(0, 10**4), st.sampled_from([*STRANGERS, "absent"]))
def test_a_changed_header(bench, kind, place, value):
    members = bench.members(kind)
    header = json.loads(members[archive.HEADER])
    found = list(places(header))
    container, key = found[place % len(found)]
    container[key] = value
    if value == "absent":
        del container[key]
    bench.packed(members | {archive.HEADER: json.dumps(header)})
    assert bench.is_refused_or_works(kind)


@settings(max_examples=150)
@given(KINDS, st.integers(0, 10**4), st.sampled_from(list(ARRAY_CHANGES)))
def test_a_changed_array(bench, kind, place, change):
    members, buffer = bench.members(kind), io.BytesIO()
    name = f"arrays/{place % (len(members) - 1)}.npy"
    np.save(buffer, ARRAY_CHANGES[change](np.load(io.BytesIO(members[name]))))
    bench.packed(members | {name: buffer.getvalue()})
    assert bench.is_refused_or_works(kind)


@pytest.mark.parametrize("kind", ["monitor", "paper"])
def test_a_newer_model_asks_for_an_upgrade(bench, kind):
    header = {"format_version": archive.FORMAT_VERSION + 1, "method": kind, "content": ["unheard of"]}
    with pytest.raises(InputError, match=r"newer Arenawatch.*upgrade"):
        load_model(bench.packed({archive.HEADER: json.dumps(header)}))


def test_the_monitor_refuses_a_paper_model(bench):
    with pytest.raises(InputError, match="--method paper"):
        load_model(bench.packed(bench.members("paper")))


@pytest.mark.parametrize("member", [archive.HEADER, "arrays/0.npy"])
@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
@pytest.mark.parametrize("stated", [100, MAX_MODEL_BYTES + 1])
def test_a_bomb_is_not_unpacked_whatever_size_it_states(bench, member, method, stated):
    members = bench.members("paper")
    del members[member]
    data = bytearray(bench.packed(members | {member: bytes(20_000_000)}, method).read_bytes())
    struct.pack_into("<I", data, data.rindex(b"PK\x01\x02") + 24, stated)
    bench.path.write_bytes(data)
    tracemalloc.start()
    try:
        with pytest.raises(InputError):
            load_any_model(bench.path)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_an_array_cannot_claim_more_than_it_holds(bench):
    buffer = io.BytesIO()
    np.lib.format.write_array_header_1_0(buffer, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    with pytest.raises(InputError, match="damaged"):
        load_any_model(bench.packed(bench.members("paper") | {"arrays/0.npy": buffer.getvalue()}))


def test_deep_nesting_is_refused(bench):
    header = '{"format_version": 1, "method": "monitor", "content": ' + "[" * 10**5 + "]" * 10**5 + "}"
    with pytest.raises(InputError, match="damaged"):
        load_model(bench.packed({archive.HEADER: header}))

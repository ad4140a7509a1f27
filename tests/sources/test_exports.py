import h5py
import numpy as np
import pandas as pd
import pytest

from arenawatch.core.errors import InputError
from arenawatch.sources.opening import open_source

PATHS = np.array([[[1, 2], [3, 4]], [[np.nan, np.nan], [5, 6]], [[7, 8], [9, 10]]])


def save_hdf5(path, attributes=(), **arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)
        file.attrs.update(attributes)
    return path


def save_trex(folder, suffix="npz"):
    for number, path in enumerate(np.nan_to_num(PATHS, nan=np.inf).swapaxes(0, 1)):
        fields = {"frame": [0.0, 1, 2], "time": [0, 0.1, 0.2], "X": [0, 0, 0], "Y": [0, 0, 0]}
        fields |= {"X#wcentroid": path[:, 0], "Y#wcentroid": path[:, 1]}
        if suffix == "npz":
            np.savez(folder / f"bugs_id{number}.npz", frame_rate=[10], **fields)
        else:
            pd.DataFrame(fields).to_csv(folder / f"bugs_fish{number}.csv", index=False)
    np.savez(folder / "bugs_posture_id0.npz", outline=[1])
    return folder


def test_idtracker_ai(tmp_path):
    tracks = open_source(save_hdf5(tmp_path / "a.h5", {"frames_per_second": 10}, trajectories=PATHS))
    np.testing.assert_array_equal(tracks.to_paths(), PATHS)
    assert tracks.times_s.tolist() == [0, 0.1, 0.2]
    assert open_source(tmp_path / "a.h5", fps=2).times_s.tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(("names", "shift"), [([b"head", b"tail"], 1), ([b"centroid", b"tail"], 0)])
def test_sleap_gives_the_centre_of_the_parts(tmp_path, names, shift):
    poses = np.stack([PATHS, PATHS + 2]).transpose(2, 3, 0, 1)
    path = save_hdf5(tmp_path / "a.analysis.h5", tracks=poses, node_names=names)
    np.testing.assert_array_equal(open_source(path, fps=10).to_paths(), PATHS + shift)
    with pytest.raises(InputError, match="--fps"):
        open_source(path)


@pytest.mark.parametrize("suffix", ["npz", "csv"])
def test_a_trex_folder(tmp_path, suffix):
    tracks = open_source(save_trex(tmp_path, suffix))
    np.testing.assert_array_equal(tracks.to_paths(), PATHS)
    assert tracks.times_s.tolist() == [0, 0.1, 0.2]
    assert open_source(tmp_path, fps=2).times_s.tolist() == [0, 0.5, 1]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path):
    trap = np.array([Trap(tmp_path / "sprung")], object)
    np.save(tmp_path / "trajectories.npy", trap)
    np.savez(tmp_path / "a_id0.npz", X=trap, Y=trap, frame=trap)
    with pytest.raises(InputError, match=r"pickle.*trajectories\.h5"):
        open_source(tmp_path / "trajectories.npy")
    with pytest.raises(InputError, match="does not hold numbers"):
        open_source(tmp_path / "a_id0.npz")
    assert not (tmp_path / "sprung").exists()


def test_a_plain_array_is_read(tmp_path):
    np.save(tmp_path / "a.npy", PATHS)
    np.testing.assert_array_equal(open_source(tmp_path / "a.npy", fps=10).to_paths(), PATHS)


def test_a_small_file_that_claims_a_vast_array_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("trajectories", (10**9, 1000, 2), "f8", chunks=(10, 10, 2))
    with pytest.raises(InputError, match="over the limit"):
        open_source(tmp_path / "a.h5", fps=10)


def test_another_hdf5_file_names_the_export_to_use(tmp_path):
    with pytest.raises(InputError, match=r"DeepLabCut.*CSV"):
        open_source(save_hdf5(tmp_path / "a.h5", df_with_missing=[1]))


# Frames, objects, positions, and the first position.
SAMPLES = {
    "deeplabcut/mouse_multi.csv": (27, 2, 54, [1028.0, 784.9]),
    "deeplabcut/mouse_single.csv": (11, 0, 0, []),  # every likelihood is under 0.01: there is no mouse yet
    "idtracker/termites.txt": (2800, 8, 22326, [506.8, 699.3]),
    "idtrackerai/trajectories.csv": (508, 8, 4057, [853.3, 173.4]),
    "idtrackerai/trajectories.h5": (508, 8, 4057, [853.3, 173.4]),
    "mot/ants.txt": (1375, 116, 6740, [1926.5, 914]),
    "sleap/three_mice.analysis.h5": (601, 3, 1575, [773.2, 1061.7]),
    "trackmate/Spots in tracks statistics.csv": (1074, 118, 19819, [72.0, 47.8]),
    "tracktor/termites.csv": (2799, 8, 22392, [627.8, 197.2]),
    "trex/beetle.csv": (19, 1, 19, [9.4, 3.9]),
    "trex": (4999, 5, 23901, [25.7, 17.5]),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_real_exports(data, name):
    *counts, first = SAMPLES[name]
    tracks = open_source(data / "exports" / name, fps=50)
    assert [len(tracks), len(np.unique(tracks.ids)), len(tracks.ids)] == counts
    assert tracks.xy[:1].ravel() == pytest.approx(first, abs=0.1)
    np.testing.assert_allclose(tracks.times_s, tracks.frames / 50)


def test_the_termite_exports_agree(data):
    known = open_source(data / "tracks/termites8.csv").to_paths()
    idtracker = open_source(data / "exports/idtracker/termites.txt", fps=30)
    np.testing.assert_allclose(idtracker.to_paths(), known, atol=0.01)
    tracktor = open_source(data / "exports/tracktor/termites.csv", fps=30).cut(0, 2790)
    apart_px = np.linalg.norm(known[tracktor.frames, :, None] - tracktor.to_paths()[:, None], axis=3)
    assert np.nanmedian(np.nanmin(apart_px, axis=1)) < 7  # two trackers' idea of a termite's centre

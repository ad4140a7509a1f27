import re
from dataclasses import replace

import numpy as np
import pytest
import torch

from arenawatch.behaviour.equation import Equation
from arenawatch.behaviour.paper import Columns, PaperScorer, Piece
from arenawatch.core.errors import InputError
from arenawatch.model import archive
from arenawatch.observations import Tracks
from arenawatch.sources.opening import open_source
from arenawatch_trainer.fitting.conversion import export_dense, export_lstm
from arenawatch_trainer.paper.coordinates import main_ids
from arenawatch_trainer.paper.decoding import normal_course
from arenawatch_trainer.paper.network import Network, chain_order
from arenawatch_trainer.paper.settings import PaperSettings
from arenawatch_trainer.paper.sindy import fit_equation
from arenawatch_trainer.paper.training import train_paper
from tests.commands import events_of, refusal, run

QUICK = PaperSettings(epochs=10)


@pytest.mark.parametrize(("frames", "authors"), [(500, 1.8e-4), (1000, 1.7e-4)])
def test_the_ants_are_reconstructed_as_well_as_by_the_authors(data, frames, authors):
    model = train_paper([open_source(data / "tracks/ants20.csv").cut(0, frames)])
    assert model.reconstruction_mse <= authors
    assert model.correlation >= 0.99


def test_the_reported_error_is_that_of_min_max_scaled_coordinates(clip):
    network, paths = clip.model.autoencoder, clip.paths[:250]
    error = (network.decode(network.encode(paths)) - paths) / np.ptp(paths, axis=0)
    assert clip.model.reconstruction_mse == pytest.approx((error**2).mean(), rel=1e-3)
    assert clip.model.reconstruction_mse < 1e-4 and clip.model.correlation > 0.99


def test_numpy_matches_torch(clip):
    torch.manual_seed(0)
    network, own = Network(16, 32, 2).double(), clip.model.autoencoder
    exported = replace(
        own,
        encoder=export_lstm(network.encoder),
        to_latent=export_dense(network.to_mean),
        from_latent=export_dense(network.from_latent),
        decoder=export_lstm(network.decoder),
    )
    with torch.no_grad():
        latent, _ = network.encode(torch.from_numpy((clip.paths - own.mean) / own.extent).flatten(1))
        features = network.features(latent)
    assert np.allclose(exported.encode(clip.paths), latent[:, 0])
    assert np.allclose(exported.features(latent[:, 0].numpy()), features)


def test_the_chain_comes_from_positions_and_not_from_frame_numbers(clip):
    shuffled = np.random.default_rng(0).permutation(250)
    order = chain_order(clip.paths[shuffled].reshape(250, -1))
    assert abs(np.corrcoef(order, shuffled)[0, 1]) > 0.999


def test_a_known_equation_is_recovered_in_seconds_from_pieces():
    times_s = np.linspace(0, 20, 600)
    latents = [2 * np.tan(0.1 * times_s - phase) for phase in (1.0, 0.8)]  # z' = 0.2 + 0.05 z²
    equation = fit_equation([Piece(times_s + 100, z, z) for z in latents], 20, 2, 0.01)
    assert equation.coefficients[0] == pytest.approx([0.2, 0, 0.05], abs=2e-4)


def test_the_same_seed_gives_the_same_file(clip, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        archive.save(tmp_path / name, "paper", train_paper([clip.tracks.cut(0, 100)], QUICK, seed=seed))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes() != (tmp_path / "c").read_bytes()


def test_gaps_pieces_and_an_object_that_never_moves(clip):
    paths = clip.paths[:600].copy()
    paths[:, 0] = 50
    paths[np.random.default_rng(0).random(paths.shape[:2]) < 0.3] = np.nan
    tracks = Tracks.from_paths(clip.times_s[:600], paths)
    model = train_paper(
        [tracks.cut(0, 30), tracks.cut(40, 42), tracks.cut(300, 600)], PaperSettings(epochs=100)
    )
    assert len(model.ids) == 8 and len(model.pieces) == 2 and model.reconstruction_mse < 2e-3
    assert normal_course(model, tracks.times_s).latent[[0, 300]] == pytest.approx(
        [p.smoothed[0] for p in model.pieces]
    )


def test_an_object_keeps_its_column_under_a_new_id(clip):
    broken = np.full((300, 10, 2), np.nan)
    broken[:, :8] = clip.paths[:300]
    broken[100:, [2, 5]] = np.nan
    broken[105:, [9, 8]] = clip.paths[105:300, [2, 5]]
    tracks = Tracks.from_paths(clip.times_s[:300], broken)
    seen, held = Columns(main_ids(tracks)).arrange(tracks)
    assert np.allclose(seen[105:], clip.paths[105:300], atol=1e-3)
    assert np.isnan(seen[102, 2]).all() and np.array_equal(held[102, 2], seen[99, 2])


def test_a_reference_that_cannot_serve_is_refused(clip):
    still, fewer = np.ones((200, 3, 2)), clip.paths[:100, :3]
    for references, cause in (
        ([clip.tracks.cut(0, 99)], "needs 100 frames"),
        ([], "needs 100 frames"),
        ([Tracks.from_paths(clip.times_s[:200], still)], "Nothing moves"),
        ([clip.tracks, Tracks.from_paths(clip.times_s[:100], fewer)], "same 8 objects"),
    ):
        with pytest.raises(InputError, match=cause):
            train_paper(references, QUICK)


def test_scores_are_low_in_training_and_finite_when_the_solution_runs_off(clip):
    scores, scorer = PaperScorer(clip.model).score(clip.tracks), PaperScorer(clip.model)
    assert scores[:250].max() < 1 < np.median(scores[250:])
    blocks = [scorer.score(clip.tracks.cut(start, start + 77)) for start in range(0, 1800, 77)]
    assert np.allclose(np.concatenate(blocks), scores)
    runaway = replace(clip.model, equation=Equation(np.array([[0], [2]]), np.array([[5.0, 5.0]])))
    assert np.isnan(runaway.solve(0.0, clip.times_s)[-1]) and runaway.correlation == 0
    scores = PaperScorer(runaway).score(clip.tracks)
    assert np.isfinite(scores).all() and scores[30:].min() > 1


def test_there_is_no_verdict_while_most_objects_are_unseen(clip):
    paths = clip.paths[:250].copy()
    paths[:5] = paths[100:110, 3:] = np.nan
    scores = PaperScorer(clip.model).score(Tracks.from_paths(clip.times_s[:250], paths))
    assert np.flatnonzero(np.isnan(scores)).tolist() == [*range(5), *range(100, 110)]


def test_train_scan_and_monitor(clip, tmp_path):
    path = tmp_path / "paper.model"
    options = "--exclude 5- --layers 1 --width 16 --loss smoothl1 --path-window 10 --epochs 200"
    printed = run("train", clip.source, "-o", path, "--method", "paper", *options.split()).stdout
    assert "z' = " in printed and float(re.search(r"reconstruction MSE (\S+)", printed)[1]) < 1e-3
    events = events_of(run("scan", clip.source, "--model", path))
    assert events[0]["state"] == "firing" and events[0]["source_s"] > 4.9
    assert "--method paper" in refusal("monitor", clip.source, "--model", path, "--check")
    assert "add --method paper" in refusal("train", clip.source, "-o", path, "--width", 8)

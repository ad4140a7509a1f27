"""Many arenas are scored in one pass, and each as it would be alone."""

from dataclasses import replace

import numpy as np

from arenawatch.behaviour.fast.scorer import FastScorer
from arenawatch.observations import Tracks
from arenawatch.pipeline import Pipeline
from tests.swarms import swarm, swarm_model


def rack(*tanks):
    tracks = Tracks.from_paths(tanks[0][0], np.concatenate([paths for _, paths in tanks], axis=1))
    return replace(tracks, ids=tracks.ids % 20, arenas=(tracks.ids // 20).astype(np.int16))


def test_each_arena_scores_as_it_does_alone():
    tanks, regimes = [swarm(40, 2), swarm(40, 3, ("fast2", 20)), swarm(40, 4)], swarm_model().regimes
    tanks[2][1][200:400, :7] = np.nan
    together = np.concatenate([each.scores for each in FastScorer(regimes, 3, arenas=3).push(rack(*tanks))])
    for arena, tank in enumerate(tanks):
        alone = np.concatenate(
            [each.scores for each in FastScorer(regimes, 1).push(Tracks.from_paths(*tank))]
        )
        np.testing.assert_allclose(together[:, arena], alone[:, 0], atol=1e-6)


def test_incidents_in_several_arenas_are_open_at_once_and_survive_a_restart():
    tracks = rack(swarm(120, 2, ("freeze", 20)), swarm(120, 3), swarm(120, 4, ("fast2", 35, 70)))
    names = ["A1", "A2", "A3"]
    before = Pipeline(swarm_model(), arenas=names).push_tracks(tracks.between(0, 50)).events
    assert [event.arena for event in before if event.state == "firing"] == ["A1", "A3"]
    still_open = {event.incident: event for event in before}
    restarted = Pipeline(swarm_model(), arenas=names, open_incidents=list(still_open.values()))
    after = [
        event for event in restarted.push_tracks(tracks.between(55, 120)).events if event.state != "updated"
    ]
    assert [(event.arena, event.state, event.incident in still_open) for event in after] == [
        ("A3", "resolved", True)
    ]

"""The Prometheus metrics, read afresh at each scrape so that none can go stale."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import get_args

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from arenawatch.behaviour.status import State
from arenawatch.events import Kind, rfc3339
from arenawatch.service.news import News
from arenawatch.service.site import Site
from arenawatch.service.web.stories import news_of, open_incidents, stories
from arenawatch.service.workers.messages import LATENCY_BUCKETS_S, Reading
from arenawatch.service.workers.watch import Watch

# A cause is shown at least this long, so that an incident between two scrapes is not missed.
CAUSE_SHOWN_S = 120
# An arena's state is one series and not four, because there may be hundreds of arenas.
STATE_CODES = {"normal": 0, "warming_up": 1, "cannot_see": 2, "alert": 3}
# A value that is None or not finite gives no series.
Rows = Iterable[tuple[tuple[object, ...], float | None]]


def registry_for(site: Site) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Metrics(site))
    ProcessCollector("arenawatch", registry=registry)
    return registry


def _family(name: str, description: str, labels: list[str], rows: Rows) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"arenawatch_{name}", description, labels=labels)
    for label_values, value in rows:
        if value is not None and math.isfinite(value):
            family.add_metric([str(each) for each in label_values], value)
    return family


class _Metrics(Collector):
    def __init__(self, site: Site) -> None:
        self._site = site

    def collect(self) -> Iterator[Metric]:
        yield from _of_readings({watch.camera.name: watch.reading for watch in self._site.watches})
        yield from _of_watches({watch.camera.name: watch for watch in self._site.watches})
        yield from _of_slow_steps(self._site.watches)
        yield from _of_arenas(self._site.watches)
        yield _of_causes(self._site)
        hub, journal = self._site.hub, self._site.hub.journal
        fired = (
            ((name, kind), hub.fired[name, kind])
            for name in self._site.supervisors
            for kind in get_args(Kind)
        )
        yield _family("incidents_total", "Incidents opened.", ["camera", "kind"], fired)
        for name, description, value in [
            ("stuck", "1 while the service publishes nothing; /healthz then fails.", self._site.stuck),
            ("last_seq", "The seq of the last event.", journal.seq),
            ("journal_writable", "1 if the last write to the journal worked.", journal.writable),
            ("events_not_durable_total", "Events published without being journalled.", journal.not_durable),
            ("evidence_bytes", "Disk space taken by snapshots and clips.", self._site.storage.used_bytes),
        ]:
            yield _family(name, description, [], [((), value)])


def _of_causes(site: Site) -> Metric:
    """Alertmanager tells alerts apart by their labels alone, so each emergency needs its own."""
    still_open, recently = open_incidents(site), rfc3339(time.time() - CAUSE_SHOWN_S)
    rows = (
        ((event.camera, event.kind, incident, *news), 1)
        for incident, story in stories(site).items()
        for news, event in news_of(story).items()
        if incident in still_open or event.time > recently
    )
    description = "1 for each cause of an incident that is open, or was raised in the last 2 minutes."
    return _family("incident_cause", description, ["camera", "kind", "incident", *News._fields], rows)


def _of_readings(readings: dict[str, Reading]) -> Iterator[Metric]:
    cameras = readings.items()
    for name, field, description in [
        ("anomaly_score", "score", "The score; 1 is the alert threshold. Absent while there is no verdict."),
        ("objects", "objects", "Objects in view."),
        ("coverage_ratio", "coverage", "The share of the usual objects whose motion is measured."),
    ]:
        yield _family(
            name, description, ["camera"], (((camera,), getattr(r, field)) for camera, r in cameras)
        )
    scores = (((camera, scale), score) for camera, r in cameras for scale, score in r.scores.items())
    yield _family("scale_score", "The score of each kind of evidence.", ["camera", "scale"], scores)
    states = (((camera, state), r.state == state) for camera, r in cameras for state in get_args(State))
    yield _family("state", "1 for the camera's present state.", ["camera", "state"], states)
    for name, field, description in [
        ("figure", "observed", "A figure of the group's motion, as observed."),
        ("figure_forecast", "expected", "The figure as the equation forecast it."),
    ]:
        figures = (
            ((camera, key), getattr(f, field)) for camera, r in cameras for key, f in r.figures.items()
        )
        yield _family(name, description, ["camera", "figure"], figures)
    for name, description in [
        ("latent", "The latent state, as encoded."),
        ("latent_forecast", "The latent state as the equation forecast it."),
    ]:
        values = (((camera, i), z) for camera, r in cameras for i, z in enumerate(getattr(r, name), 1))
        yield _family(name, description, ["camera", "dimension"], values)


def _of_slow_steps(watches: list[Watch]) -> Iterator[Metric]:
    figures = [(watch.camera.name, figure) for watch in watches if (figure := watch.reading.activity)]
    for name, field, description in [
        ("activity", "observed", "The average animal's activity a second, in the last slow step."),
        ("activity_expected", "expected", "The activity that is usual at this hour."),
    ]:
        rows = (((camera, figure.unit), getattr(figure, field)) for camera, figure in figures)
        yield _family(name, description, ["camera", "unit"], rows)


def _of_arenas(watches: list[Watch]) -> Iterator[Metric]:
    arenas = [
        ((watch.camera.name, name), watch.ready.unit, arena)
        for watch in watches
        if watch.ready
        for name, arena in watch.arenas.items()
    ]
    labels, codes = ["camera", "arena"], ", ".join(f"{code} {state}" for state, code in STATE_CODES.items())
    states = ((key, STATE_CODES[arena.state]) for key, _, arena in arenas)
    yield _family("arena_state", f"An arena's own state: {codes}.", labels, states)
    yield _family("arena_score", "An arena's own score.", labels, ((key, a.score) for key, _, a in arenas))
    for name, field, description in [
        ("arena_activity", "activity", "The activity a second of an arena's average animal."),
        ("arena_activity_expected", "expected", "The activity that is usual for an arena at this hour."),
    ]:
        rows = (((*key, unit), getattr(arena, field)) for key, unit, arena in arenas)
        yield _family(name, description, [*labels, "unit"], rows)
    muted = (((watch.camera.name, arena), 1) for watch in watches for arena in watch.mutes.now.arenas)
    yield _family("arena_muted", "1 for each arena that is muted.", labels, muted)


def _of_watches(watches: dict[str, Watch]) -> Iterator[Metric]:
    cameras = watches.items()

    def each(name: str, description: str, value: Callable[[Watch], float | None]) -> Metric:
        return _family(
            name, description, ["camera"], (((camera,), value(watch)) for camera, watch in cameras)
        )

    yield each("frames_total", "Frames analysed.", lambda w: w.counts.frames)
    yield each("frames_dropped_total", "Frames dropped to keep up, or as damaged.", lambda w: w.counts.drops)
    yield each("reconnects_total", "Times that a lost camera came back.", lambda w: w.counts.reconnects)
    yield each("worker_restarts_total", "Times that the camera's process was replaced.", lambda w: w.restarts)
    yield each("last_frame_timestamp_seconds", "When the last frame came.", lambda w: w.last_frame_time)
    yield each("muted", "1 while the camera is muted.", lambda w: w.muted_s > 0)
    open_now = (
        ((camera, kind), any(event.kind == kind for event in watch.memory.open.values()))
        for camera, watch in cameras
        for kind in get_args(Kind)
    )
    yield _family("incident_open", "1 while any incident is open.", ["camera", "kind"], open_now)
    models = (((camera, watch.ready.model), 1) for camera, watch in cameras if watch.ready)
    yield _family("model_info", "The identity of the model in use.", ["camera", "model"], models)
    latency = HistogramMetricFamily(
        "arenawatch_frame_latency_seconds", "From a frame's arrival to its verdict.", labels=["camera"]
    )
    for camera, watch in cameras:
        counts = watch.counts
        buckets = zip([*map(str, LATENCY_BUCKETS_S), "+Inf"], accumulate(counts.latencies), strict=True)
        latency.add_metric([camera], list(buckets), counts.latency_sum_s)
    yield latency

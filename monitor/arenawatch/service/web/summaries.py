"""The JSON that the page is drawn from. docs/events.md describes it."""

import time
from typing import Any

from msgspec.structs import replace

from arenawatch.events import rfc3339
from arenawatch.service.protocol import Published
from arenawatch.service.site import Site
from arenawatch.service.storage.evidence_folder import CLIP, SNAPSHOT, evidence_path
from arenawatch.service.web.stories import open_incidents, stories
from arenawatch.service.workers.watch import Watch


def status(site: Site) -> dict[str, Any]:
    journal = site.hub.journal
    return {
        "monitor": journal.monitor,
        "seq": journal.seq,
        "time": rfc3339(time.time()),
        "stuck": site.stuck,
        "durable": journal.writable,
        "cameras": [overview(watch) for watch in site.watches],
    }


def overview(watch: Watch) -> dict[str, Any]:
    reading = watch.reading
    return {
        "name": watch.camera.name,
        "state": reading.state,
        "score": reading.score,
        "objects": reading.objects,
        "coverage": reading.coverage,
        "source_s": reading.source_s,
        "ended": watch.ended,
        "frames": watch.counts.frames,
        "drops": watch.counts.drops,
        "last_frame": watch.last_frame_time and rfc3339(watch.last_frame_time),
        "pictures": not watch.ready or watch.ready.pictures,
        "notes": watch.notes,
        "muted": watch.mutes.summary(),
        "muted_arenas": {arena: watch.mutes.summary(arena) for arena in watch.mutes.now.arenas},
        "open": list(watch.memory.open.values()),
    }


def detail(watch: Watch, after_s: float) -> dict[str, Any]:
    reading, ready = watch.reading, watch.ready
    return overview(watch) | {
        "model": ready and ready.model,
        "equation": ready.equations[min(reading.scene, len(ready.equations) - 1)] if ready else [],
        "figures": reading.figures,
        "latent": reading.latent,
        "latent_forecast": reading.latent_forecast,
        "history": watch.history(after_s),
        "scores": reading.scores,
        "activity": reading.activity,
        "arenas": watch.arenas,
    }


def course(watch: Watch, arena: str | None, after_s: float) -> dict[str, Any]:
    ready = watch.ready
    column = ready.arena_names.index(arena) if ready and arena is not None else -1
    return {
        "unit": ready and ready.unit,
        "step_s": ready and ready.step_s,
        "samples": watch.course.samples(column, after_s),
    }


def incidents(site: Site, camera: str | None, arena: str | None, limit: int) -> list[dict[str, Any]]:
    """Return the open incidents and then the latest others, each newest first."""
    still_open = open_incidents(site)
    chosen = [story for story in stories(site).values() if camera in (None, story[0].camera)]
    if arena is not None:
        chosen = [story for story in chosen if any(arena in e.details.get("arenas", ()) for e in story)]
    chosen.sort(key=lambda story: story[0].incident in still_open)

    def links(event: Published) -> dict[str, str | None]:
        paths = {
            name: evidence_path(site.storage.folder, event, suffix)
            for name, suffix in [("snapshot", SNAPSHOT), ("clip", CLIP)]
        }
        return {name: f"evidence/{path.name}" if path.exists() else None for name, path in paths.items()}

    def summary(story: list[Published]) -> dict[str, Any]:
        first = story[0]
        updates = [{"seq": event.seq} | links(event) for event in story if event.state == "updated"]
        return {
            "incident": first.incident,
            "camera": first.camera,
            "kind": first.kind,
            "open": first.incident in still_open,
            "events": story,
            **links(replace(first, state="firing")),  # which may be too old to be in the story
            "later_evidence": [each for each in updates if each["snapshot"] or each["clip"]],
        }

    return [summary(story) for story in chosen[::-1][:limit]]

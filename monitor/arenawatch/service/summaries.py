"""The JSON that the page is drawn from. docs/events.md describes it."""

import time
from typing import Any

from arenawatch.events import rfc3339
from arenawatch.service.protocol import Published
from arenawatch.service.site import Site
from arenawatch.service.storage import CLIP, SNAPSHOT, evidence_path
from arenawatch.service.watch import Watch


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
    reading, mute, muted_s = watch.reading, watch.memory.mute, watch.muted_s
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
        "muted": {"remaining_s": round(muted_s, 1), "reason": mute.reason} if mute and muted_s else None,
        "open": list(watch.memory.open.values()),
    }


def detail(watch: Watch, after_s: float) -> dict[str, Any]:
    reading, ready = watch.reading, watch.ready
    return overview(watch) | {
        "model": ready and ready.model,
        "equation": ready.equations[min(reading.look, len(ready.equations) - 1)] if ready else [],
        "figures": reading.figures,
        "latent": reading.latent,
        "latent_forecast": reading.latent_forecast,
        "history": watch.history(after_s),
    }


def incidents(site: Site, camera: str | None, limit: int) -> list[dict[str, Any]]:
    """Return the open incidents and then the latest others, each newest first."""
    still_open = {key: event for watch in site.watches for key, event in watch.memory.open.items()}
    by_seq = {event.seq: event for event in [*still_open.values(), *site.hub.recent()]}
    stories: dict[str, list[Published]] = {}
    for _, event in sorted(by_seq.items()):
        if camera in (None, event.camera):
            stories.setdefault(event.incident, []).append(event)

    def link(incident: str, suffix: str) -> str | None:
        path = evidence_path(site.storage.folder, incident, suffix)
        return f"evidence/{path.name}" if path.exists() else None

    return [
        {
            "incident": key,
            "camera": stories[key][0].camera,
            "kind": stories[key][0].kind,
            "open": key in still_open,
            "events": stories[key],
            "snapshot": link(key, SNAPSHOT),
            "clip": link(key, CLIP),
        }
        for key in sorted(stories, key=lambda key: key in still_open)[::-1][:limit]
    ]

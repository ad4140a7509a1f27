"""The HTTP server: metrics, health, the page and its JSON."""

import logging
import mimetypes
import socket
import threading

import msgspec
from flask import Flask, abort, request, send_from_directory
from prometheus_client import generate_latest
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from waitress.server import create_server
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from arenawatch.core.names import unknown_arena
from arenawatch.service.muting import MuteRequest
from arenawatch.service.protocol import MAX_SEQ_DIGITS
from arenawatch.service.site import Site
from arenawatch.service.web import summaries
from arenawatch.service.web.access import guard
from arenawatch.service.web.metrics import registry_for
from arenawatch.service.workers.messages import Ready
from arenawatch.service.workers.supervisor import Supervisor
from arenawatch.service.workers.watch import Watch

THREADS = 8
MAX_REQUEST_BYTES = 4096
# Above what waitress ever buffers, so that it needs no temporary files: the disk may be full or read-only.
MAX_BUFFERED_BYTES = 64 * 2**20
MAX_CONNECTIONS = 500  # each open page keeps several, and waitress's default is 100
INCIDENTS_SHOWN = 50
# On Windows, Python takes these from the registry, where other programs leave wrong ones.
MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
    ".jpg": "image/jpeg",
    ".mp4": "video/mp4",
}
NOT_MUTED = "The mute was refused, because the journal cannot be written; check the monitor's disk."
UNMUTED_FOR_NOW = "It is unmuted, but a restart may mute it again, because the journal cannot be written."


def serve(site: Site, listener: socket.socket, loopback: bool, token: str | None) -> None:
    """Serve from threads that end with the process."""
    logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns whenever a request has to wait
    app = application(site)
    guard(app, loopback, token)
    server = create_server(
        app,
        sockets=[listener.dup()],
        threads=THREADS,
        max_request_body_size=MAX_REQUEST_BYTES,
        outbuf_overflow=MAX_BUFFERED_BYTES,
        ident="arenawatch",
        connection_limit=MAX_CONNECTIONS,
        asyncore_use_poll=True,
    )
    threading.Thread(target=server.run, daemon=True).start()


def application(site: Site) -> Flask:
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = Flask(__name__, static_folder="page")
    registry = registry_for(site)

    def supervisor_of(name: str) -> Supervisor:
        if name not in site.supervisors:
            abort(404, f"There is no camera {name!r}; the cameras are {', '.join(site.supervisors)}.")
        return site.supervisors[name]

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> Response:
        return _json({"error": error.description}, error.code or 500)

    @app.get("/metrics")
    def metrics() -> Response:
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    @app.get("/healthz")
    def healthz() -> Response:
        return Response("stuck\n", 503) if site.stuck else Response("ok\n")

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/status")
    def status() -> Response:
        return _json(summaries.status(site))

    @app.get("/api/cameras/<name>")
    def camera(name: str) -> Response:
        after_s = request.args.get("after", float("-inf"), float)
        return _json(summaries.detail(supervisor_of(name).watch, after_s))

    @app.get("/api/cameras/<name>/arenas")
    def arenas(name: str) -> Response:
        return _json(_ready(supervisor_of(name).watch).arenas)

    @app.get("/api/cameras/<name>/course")
    def course(name: str) -> Response:
        watch, after_s = supervisor_of(name).watch, request.args.get("after", float("-inf"), float)
        return _json(summaries.course(watch, _known(watch, request.args.get("arena")), after_s))

    @app.get("/api/cameras/<name>/picture")
    def picture(name: str) -> Response:
        supervisor = supervisor_of(name)
        jpeg = supervisor.picture(_known(supervisor.watch, request.args.get("arena")))
        return Response(jpeg, mimetype="image/jpeg") if jpeg else Response(status=204)

    @app.post("/api/cameras/<name>/mute")
    def mute(name: str) -> Response:
        watch = supervisor_of(name).watch
        if not request.is_json:  # which a form on another site cannot claim to be
            abort(415, "Send JSON, with Content-Type: application/json.")
        try:
            wanted = msgspec.json.decode(request.data, type=MuteRequest)
        except (msgspec.DecodeError, UnicodeError) as error:
            abort(400, f"{error}.")
        # An arena that was muted under an earlier model can still be unmuted.
        arena = wanted.arena if wanted.arena in watch.memory.arena_mutes else _known(watch, wanted.arena)
        if not watch.mutes.change(arena, wanted.seconds, wanted.reason, site.hub.save):
            abort(503, NOT_MUTED if wanted.seconds else UNMUTED_FOR_NOW)
        return _json(summaries.overview(watch))

    @app.get("/api/incidents")
    def incidents() -> Response:
        limit = max(0, request.args.get("limit", INCIDENTS_SHOWN, int))
        return _json(summaries.incidents(site, request.args.get("camera"), request.args.get("arena"), limit))

    @app.get("/api/events")
    def events() -> Response:
        replay = site.hub.replay(min(max(0, request.args.get("after", 0, int)), 10**MAX_SEQ_DIGITS))
        return _json(replay or abort(503, "The journal cannot be read; try again."))

    @app.get("/evidence/<name>")
    def evidence(name: str) -> Response:
        return send_from_directory(site.storage.folder, name)

    return app


def _ready(watch: Watch) -> Ready:
    return watch.ready or abort(503, "The camera's model is still loading; try again in a moment.")


def _known(watch: Watch, arena: str | None) -> str | None:
    if arena is not None and arena not in (names := _ready(watch).arena_names):
        abort(404, unknown_arena(arena, names))
    return arena


def _json(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, mimetype="application/json")

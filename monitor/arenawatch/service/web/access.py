"""Who may see pictures and events over HTTP."""

import hashlib
import hmac
from urllib.parse import urlsplit

from flask import Flask, abort, current_app, redirect, request
from werkzeug import Response

from arenawatch.service.addresses import is_loopback

PUBLIC = {"metrics", "healthz"}
BEFORE_SIGNING_IN = {"static", "sign_in"}
SIGNED_IN_FOR_S = 365 * 86400  # a screen on the wall stays on; changing the token signs everyone out
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}


def guard(app: Flask, loopback: bool, token: str | None) -> None:
    # Browsers share cookies between the ports of a host, so each token has a cookie of its own.
    digest = hashlib.sha256(f"cookie {token}".encode()).hexdigest()
    cookie, proof = f"arenawatch-{digest[:8]}", digest[8:]

    @app.before_request
    def check() -> Response | None:
        if request.endpoint in PUBLIC:
            return None
        if token is None:
            if not loopback:
                abort(403, "This monitor has no token; make one with `arenawatch keys` and give it --keys.")
            # Another site could point its own name at 127.0.0.1 and read the page through a browser here.
            if not _names_loopback(request.headers.get("Host", "")):
                abort(403, "Open this page as localhost or 127.0.0.1, or give the monitor a token.")
            return None
        # Not `request.authorization`, which takes a token with = in it for a list of parameters.
        _scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        if _same(bearer.strip(), token) or _same(request.cookies.get(cookie), proof):
            return None
        if request.endpoint == "page":
            return _sign_in_form()
        if request.endpoint not in BEFORE_SIGNING_IN:
            abort(401, "The token is missing or wrong; send it as `Authorization: Bearer TOKEN`.")
        return None

    @app.post("/sign-in")
    def sign_in() -> Response:
        if token is None or not _same(request.form.get("token", "").strip(), token):
            return redirect("./#refused", 303)
        response = redirect("./#", 303)
        response.set_cookie(cookie, proof, SIGNED_IN_FOR_S, httponly=True, samesite="Lax")
        return response

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        if response.status_code == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


def _sign_in_form() -> Response:
    with current_app.open_resource("page/sign-in.html") as file:
        return Response(file.read(), 401, mimetype="text/html")


def _same(given: str | None, secret: str) -> bool:
    return hmac.compare_digest((given or "").encode(errors="replace"), secret.encode())


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False

"""A web server on loopback that stands for a camera, and certificates for it."""

import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.sources.scenes import FPS, PICTURES, save


def make_certificate(path, name, *options):
    key = [
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-keyout",
        path.with_suffix(".key"),
    ]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", path, *options]
    subprocess.run(command, check=True, capture_output=True)
    return path


def save_hls(folder, segment_s, pictures=PICTURES):
    options = f"-pix_fmt yuv420p -bf 0 -g {FPS} -sc_threshold 0 -hls_time {segment_s} -hls_list_size 0"
    return save(folder / "live.m3u8", options, pictures)


@contextmanager
def serving(folder, certificate=None, on_request=lambda path: None, login=None):
    """Yield the address at which the files of `folder` are served."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            on_request(self.path)
            if login and self.headers["Authorization"] != f"Basic {b64encode(login.encode()).decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="camera"')
                self.end_headers()
            else:
                super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.handle_error = lambda *_: None
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()

"""Web servers on loopback."""

import contextlib
import http.server
import re
import ssl
import threading
from functools import partial
from pathlib import Path


class Stock(http.server.SimpleHTTPRequestHandler):
    """Python's own, which has no ranges. It notes each request."""

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.server.requests.append((self.path, self.headers))
        self.answer()

    def answer(self):
        super().do_GET()

    def data(self):
        return Path(self.translate_path(self.path)).read_bytes()

    def reply(self, status, data=b"", **headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)


class Ranged(Stock):
    """Like some caches, it sends only so much at a time."""

    def answer(self):
        first, last = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["Range"]).groups()
        data = self.data()
        part = data[int(first) : int(last) + 1 if last else int(first) + 100_000]
        span = f"bytes {first}-{int(first) + len(part) - 1}/{len(data)}"
        self.reply(206, part, Content_Length=len(part), Content_Range=span)


class Lengthless(Stock):
    def answer(self):
        self.reply(200, self.data())


def secure(server, certificate):
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        certificate.configure_cert(context)
        server.socket = context.wrap_socket(server.socket, server_side=True)


@contextlib.contextmanager
def website(folder, handler=Stock, certificate=None):
    """A server with its `url`, and the path and headers of its `requests`."""
    handler = partial(handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        secure(server, certificate)
        server.url = f"http{'s' * bool(certificate)}://127.0.0.1:{server.server_port}"
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

"""A local web server for one file, which answers range requests and counts what it sends."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Server(ThreadingHTTPServer):
    def __init__(self, path: Path) -> None:
        super().__init__(("127.0.0.1", 0), Ranges)
        self.data = path.read_bytes()
        self.address = f"http://127.0.0.1:{self.server_port}/{path.name}"
        self.sent: list[int] = []
        """The bytes of each answer."""


class Ranges(BaseHTTPRequestHandler):
    server: Server

    def do_HEAD(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.data)))
        self.end_headers()

    def do_GET(self) -> None:
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        part = self.server.data[first : last + 1]
        self.server.sent.append(len(part))
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(self.server.data)}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, format: str, *arguments: object) -> None:
        pass


@contextmanager
def served(path: Path) -> Iterator[Server]:
    with Server(path) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()

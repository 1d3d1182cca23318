"""The review's web server. It answers only its own page, on this computer."""

import json
import re
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from secrets import token_hex
from typing import Any

from pydantic import TypeAdapter

from ood_monitor.errors import MonitorError
from ood_monitor.report.html import render
from ood_monitor.review.session import Session

_LARGEST = 16_384  # bytes of a request
_LOCAL = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # any port, since SSH may forward another


class Server(ThreadingHTTPServer):
    """Serves a session on loopback. Port 0 takes a free one."""

    def __init__(self, session: Session, port: int, **page: Any) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise MonitorError(f"--port {port}: {error.strerror}. Choose another.") from error
        # A tab that is left over from an earlier review must not mark this one's items.
        self.session, self.key = session, token_hex(8)
        self.url = f"http://127.0.0.1:{self.server_port}/"
        data = {"items": session.listing(), "key": self.key}
        self.page = render("review.html", data=data, file=session.file, **page)


class _Handler(BaseHTTPRequestHandler):
    server: Server
    timeout = 30

    def do_GET(self) -> None:
        host, site = self.headers.get("Host", ""), self.headers.get("Sec-Fetch-Site", "none")
        ours = self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        opened = self.path == "/" and self.command == "GET"  # a link to the page is harmless
        if not (_LOCAL.fullmatch(host) and ours and (opened or site in ("none", "same-origin"))):
            return self._send(403, {"error": "Only the review's own page may ask this."})
        if opened:
            return self._send(200, self.server.page)
        try:
            return self._send(200, self._answer())
        except MonitorError as error:
            return self._send(409, {"error": str(error)})
        except ModuleNotFoundError as error:
            return self._send(
                501, {"error": f"`{error.name}` is missing. Install the `formats` extra."}
            )
        except Exception as error:  # a damaged video must not end the review
            return self._send(400, {"error": f"{type(error).__name__}: {error}"})

    do_POST = do_GET  # noqa: N815

    def _answer(self) -> Any:
        session = self.server.session
        key, what, *number = self.path.strip("/").split("/")
        if key != self.server.key:
            raise MonitorError("This page is of an earlier review. Reload it.")
        if what != "marks":
            parts = {
                "details": session.details,
                "signals": session.signals,
                "frames": session.frames,
            }
            return parts[what](int(*number))
        if self.command == "POST":
            if not 0 < (length := int(self.headers["Content-Length"])) <= _LARGEST:
                raise MonitorError("That note is too long.")
            fields = TypeAdapter(dict[str, str]).validate_json(self.rfile.read(length))
            session.save(int(*number), {k: v for k, v in fields.items() if k in ("mark", "note")})
        return session.marks()

    def _send(self, status: int, content: Any) -> None:
        page = isinstance(content, bytes)
        body = content if page else json.dumps(content).encode()
        with suppress(ConnectionError):  # the reader has moved on
            self.send_response(status)
            self.send_header("Content-Type", "text/html" if page else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Cache-Control", "no-store")
            self.send_header("X-Frame-Options", "DENY")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Keep the terminal quiet."""

"""Serves the page and its WebSocket on loopback, to that page alone, from a thread of its own."""

from __future__ import annotations

import asyncio
import contextlib
import errno
import json
import logging
import math
import re
import socket
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Mapping, Protocol

from tornado import httpserver, ioloop, netutil, routing, web, websocket

from dronerl_core.common.errors import InputError
from dronerl_tools.view.encoding import Parts
from dronerl_tools.view.feed import Feed

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8420
# Any other name is someone else's, even if it has been made to resolve to this computer. A tunnel may have any port.
OWN_NAMES = r"(localhost|127\.0\.0\.1|\[::1\])$"
MOST_PAGES = 8
LARGEST_MESSAGE, LARGEST_FILE = 4096, 5_000_000  # bytes
ABANDONED = 30.0  # s without an answer, after which a page's place is given up
TICK = 0.02  # s

_FILES = Path(__file__).parent / "page"


@dataclass(frozen=True)
class Request:
    """Something that a page asks for."""

    page: str
    action: str
    values: Mapping[str, Any]
    seen_at: float  # when the newest update that the page had was sent, on the monotonic clock
    content: bytes = b""  # of a file


class Source(Protocol):
    """A flight, live or recorded. It is called on the server's thread, and must not keep that waiting."""

    def parts(self, page: str, at: float) -> tuple[Parts, Parts]:
        """Those that are urgent, and the bulk. `at` is where the page's slider stands."""

    def on_request(self, request: Request) -> None: ...


class Pages:
    """The pages that are connected, by the name that each chose when it was loaded. Any thread may ask."""

    def __init__(self) -> None:
        self.sockets: dict[str, _Socket] = {}

    def __len__(self) -> int:
        return len(self.sockets)

    def __contains__(self, page: str) -> bool:
        return page in self.sockets

    def silence(self, page: str) -> float:
        """Seconds since it last answered."""
        connected = self.sockets.get(page)
        return time.monotonic() - connected.feed.answered_at if connected else math.inf


def listen(port: int | None) -> socket.socket:
    """With no port given, the usual one, or any if that is taken."""
    try:
        return netutil.bind_sockets(USUAL_PORT if port is None else port, LOOPBACK)[0]
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(0)
        raise InputError(f"cannot serve the view on port {port}: {error.strerror}") from None


def address_in(output: str) -> str:
    """As `serving` prints it, or empty."""
    found = re.search(r"The view is at (http://localhost:\d+/)", output)
    return found[1] if found else ""


@contextlib.contextmanager
def serving(listener: socket.socket, source: Source, pages: Pages) -> Iterator[None]:
    loop = asyncio.new_event_loop()
    stop = loop.create_future()

    async def serve() -> None:
        server = httpserver.HTTPServer(_application(source, pages), max_body_size=LARGEST_FILE)
        server.add_socket(listener)
        feeding = ioloop.PeriodicCallback(lambda: _feed(pages), 1000 * TICK)
        feeding.start()
        await stop
        feeding.stop()
        server.stop()
        for page in list(pages.sockets.values()):
            page.close()
        await server.close_all_connections()

    logging.getLogger("tornado.access").disabled = True
    thread = threading.Thread(target=loop.run_until_complete, args=(serve(),), name="view", daemon=True)
    thread.start()
    try:
        print(f"The view is at http://localhost:{listener.getsockname()[1]}/", flush=True)
        yield
    finally:
        loop.call_soon_threadsafe(stop.set_result, None)
        thread.join()
        loop.close()


def _application(source: Source, pages: Pages) -> web.Application:
    shared = {"source": source, "pages": pages}
    handlers = [
        (r"/socket/(\w{1,64})", _Socket, shared),
        (r"/mission/(\w{1,64})", _Upload, shared),
        (r"/(.*)", _File, {"path": str(_FILES), "default_filename": "index.html"}),
    ]
    return web.Application([(routing.HostMatches(OWN_NAMES), handlers)], websocket_max_message_size=LARGEST_MESSAGE)


def _feed(pages: Pages) -> None:
    for page in list(pages.sockets.values()):
        page.send_what_is_due()


def _from_own_page(handler: web.RequestHandler) -> bool:
    """A browser names the page behind every WebSocket and POST, and no script can change that."""
    return handler.request.headers.get("Origin") == f"http://{handler.request.host}"


class _File(web.StaticFileHandler):
    def set_extra_headers(self, path: str) -> None:
        # Another site must not frame the page either, and so steer a click onto its buttons.
        policy = f"default-src 'self'; connect-src 'self' ws://{self.request.host}; frame-ancestors 'none'"
        self.set_header("Content-Security-Policy", policy)
        self.set_header("Cross-Origin-Opener-Policy", "same-origin")
        self.set_header("Cross-Origin-Resource-Policy", "same-origin")
        self.set_header("Cache-Control", "no-cache")


class _Socket(websocket.WebSocketHandler):
    def initialize(self, source: Source, pages: Pages) -> None:
        self._source, self._pages = source, pages
        self.feed = Feed()
        self._name, self._slider, self._opened_at = "", 0.0, time.monotonic()

    def prepare(self) -> None:
        if not _from_own_page(self):
            raise web.HTTPError(403)

    def open(self, *path: str, **_: str) -> None:
        sockets, (name,) = self._pages.sockets, path
        if name in sockets:  # The page has noticed first that its old connection is dead.
            sockets[name].close()
        elif len(sockets) >= MOST_PAGES:
            self.close(1013, f"{MOST_PAGES} pages are open already")
            return
        self._name, sockets[name] = name, self
        self.set_nodelay(True)

    def on_close(self) -> None:
        if self._pages.sockets.get(self._name) is self:
            del self._pages.sockets[self._name]

    def on_message(self, message: str | bytes) -> None:
        try:
            values = json.loads(message)
            seen, self._slider = int(values["seen"]), float(values.get("at", self._slider))
        except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
            self.close(1003, "that is not a message of the page's")
            return
        self.feed.on_answer(seen, time.monotonic())
        if "action" in values:
            self._source.on_request(Request(self._name, str(values["action"]), values, self.feed.sent_at(seen)))

    def send_what_is_due(self) -> None:
        now = time.monotonic()
        if now - max(self.feed.answered_at, self._opened_at) > ABANDONED:
            self.close()
        elif self.feed.ready(now):
            with contextlib.suppress(websocket.WebSocketClosedError):
                sent = self.write_message(self.feed.update(*self._source.parts(self._name, self._slider), now))
                sent.add_done_callback(lambda future: future.exception())  # A page may leave at any time.


class _Upload(web.RequestHandler):
    """A file goes beside the WebSocket, where it would hold up the page's answers and its Release."""

    def initialize(self, source: Source, pages: Pages) -> None:
        self._source, self._pages = source, pages

    def post(self, page: str) -> None:
        if not _from_own_page(self) or page not in self._pages:
            raise web.HTTPError(403)
        values = {name: self.get_query_argument(name) for name in self.request.query_arguments}
        self._source.on_request(Request(page, "preview", values, time.monotonic(), self.request.body))

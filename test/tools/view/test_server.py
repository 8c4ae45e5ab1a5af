"""Who may connect to the view, and what a bad message does. Each test has its own server on loopback."""

import contextlib
import json
import queue
import time
from types import SimpleNamespace

import pytest
import urllib3
import websocket

from dronerl_core.common.errors import InputError
from dronerl_tools.view import server


@pytest.fixture
def view():
    requests = queue.Queue()
    source = SimpleNamespace(parts=lambda page, at: ({"at": json.dumps(at)}, {}), on_request=requests.put)
    listener, pages = server.listen(0), server.Pages()
    host = f"localhost:{listener.getsockname()[1]}"
    with server.serving(listener, source, pages), contextlib.ExitStack() as cleanup:

        def connect(name="a", **options):
            options = {"origin": f"http://{host}", "timeout": 10, **options}
            page = websocket.create_connection(f"ws://{host}/socket/{name}", **options)
            cleanup.callback(page.shutdown)
            return page

        yield SimpleNamespace(host=host, listener=listener, pages=pages, requests=requests, connect=connect)


def fetch(view, method, path, body=None, **headers):
    return urllib3.request(method, f"http://{view.host}{path}", headers=headers, body=body, retries=False)


def test_it_listens_on_loopback_alone_and_names_a_port_that_is_taken(view, monkeypatch):
    address, port = view.listener.getsockname()
    assert address == "127.0.0.1"
    with pytest.raises(InputError, match=f"port {port}: Address already in use"):
        server.listen(port)
    monkeypatch.setattr(server, "USUAL_PORT", port)
    with server.listen(None) as other:
        assert other.getsockname()[1] != port


@pytest.mark.parametrize("host", ["localhost:9000", "127.0.0.1:9000", "[::1]:9000"])
def test_a_tunnel_may_have_any_port(view, host):
    assert json.loads(view.connect(host=host, origin=f"http://{host}").recv())["number"] == 1


@pytest.mark.parametrize(
    ("host", "origin"),
    [
        (None, "http://site.test"),
        (None, "http://localhost:1"),
        (None, "null"),
        (None, ""),
        ("site.test:8420", "http://site.test:8420"),  # a name that was made to resolve to this computer
        ("localhost.site.test:8420", "http://localhost.site.test:8420"),
    ],
)
def test_no_other_site_may_watch_or_command(view, host, origin):
    view.connect().recv()
    with pytest.raises(websocket.WebSocketBadStatusException, match="40[34]"):
        view.connect("b", host=host, origin=origin, suppress_origin=not origin)
    assert fetch(view, "POST", "/mission/a", b"x", Host=host or view.host, Origin=origin).status in (403, 404)
    assert fetch(view, "GET", "/", Host=host or view.host).status == (404 if host else 200)
    assert len(view.pages) == 1 and view.requests.empty()


def test_a_file_comes_only_from_a_page_that_is_open(view):
    view.connect().recv()
    own = {"Origin": f"http://{view.host}"}
    assert [fetch(view, "POST", f"/mission/{page}?name=n", b"x", **own).status for page in "ba"] == [403, 200]
    request = view.requests.get_nowait()
    assert (request.page, request.values, request.content) == ("a", {"name": "n"}, b"x") and view.requests.empty()


def test_only_the_page_s_files_are_served(view):
    assert "frame-ancestors 'none'" in fetch(view, "GET", "/").headers["Content-Security-Policy"]
    assert fetch(view, "GET", "/%2e%2e/server.py").status == 403


@pytest.mark.parametrize("message", ["", "[]", "{}", '{"seen": "x"}', '{"seen": 1e999}', "[" * 4000, " " * 5000])
def test_a_bad_message_ends_only_its_own_connection(view, message, caplog):
    page, other = view.connect(), view.connect("b")
    page.send(message)
    assert not all(page.recv() for _ in range(3))
    other.send(json.dumps({"seen": json.loads(other.recv())["number"], "action": "release"}))
    assert view.requests.get(timeout=10).action == "release" and "Traceback" not in caplog.text


def test_a_request_says_how_old_the_page_s_picture_was(view):
    page = view.connect()
    page.recv()
    received = time.monotonic()
    time.sleep(0.2)
    page.send(json.dumps({"seen": 1, "action": "engage"}))
    assert received - 10 < view.requests.get(timeout=10).seen_at <= received


def test_one_page_too_many_is_told_so(view):
    for number in range(server.MOST_PAGES):
        view.connect(number).recv()
    assert b"pages are open already" in view.connect("more").recv_frame().data
    assert view.connect(0).recv()  # One that comes back keeps its place.

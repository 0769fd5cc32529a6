"""Faults that a real server will not produce on demand come from a stand-in on loopback."""

import json
import shutil
import ssl
import subprocess
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import httpx
import pytest

from metaindex.errors import InputError
from metaindex.search.engines import connection, server
from metaindex.search.engines.connection import Address, Connection, ServerError
from metaindex.search.index import fields
from metaindex.search.index.indexing import build_index
from metaindex.search.index.store import Sources
from metaindex.search.searcher import Searcher


@pytest.fixture(autouse=True)
def no_waiting_or_credentials(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0)
    for name in (connection.USER, connection.PASSWORD, connection.API_KEY):
        monkeypatch.delenv(name, raising=False)


@contextmanager
def stand_in(answer, tls=None):
    """`answer(headers, lines)` gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
            status, body = answer(self.headers, list(map(json.loads, lines)))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as listener:
        if tls:
            listener.socket = tls.wrap_socket(listener.socket, server_side=True)
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{listener.server_port}"
        finally:
            listener.shutdown()


def load(address, ids="ab"):
    with closing(Connection(address)) as opened:
        server.load(opened, "index", [{"id": name} for name in ids])


def indexes_on(url):
    with closing(Connection(Address.of(url))) as opened:
        return set(opened.request("GET", "metaindex-*/_alias"))


def test_back_pressure_resends_only_what_was_turned_away():
    requests = []

    def answer(_, lines):
        requests.append("".join(line["id"] for line in lines[1::2]))
        if len(requests) == 1:
            return 429, {"error": "busy"}
        busy = {"status": 429, "error": {"type": "rejected_execution_exception"}}
        items = [busy if (name, len(requests)) == ("b", 2) else {} for name in requests[-1]]
        return 200, {"items": [{"index": item} for item in items]}

    with stand_in(answer) as url:
        load(Address.of(url), "abc")
    assert requests == ["abc", "abc", "b"]


@pytest.mark.parametrize(
    "busy",
    [
        {"status": 429, "error": {"type": "rejected_execution_exception"}},
        {"_shards": {"failures": [{"reason": {"type": "es_rejected_execution_exception"}}]}},
    ],
)
def test_searches_that_were_turned_away_are_sent_again(busy):
    requests = []

    def answer(_, lines):
        requests.append([line["query"]["term"]["title"] for line in lines[1::2]])
        whole = {"timed_out": False, "_shards": {"failed": 0}}
        responses = [whole | {"hits": {"total": {"value": len(word)}}} for word in requests[-1]]
        return 200, {"responses": [busy, responses[1]] if len(requests) == 1 else responses}

    with stand_in(answer) as url, closing(Connection(Address.of(url))) as opened:
        engine = server.ServerEngine(opened, "index", 9)
        assert engine.frequencies([("title", "a"), ("title", "bb")]) == [1, 2]
    assert requests == [["a", "bb"], ["a"]]


def test_an_index_is_created_even_if_the_first_answer_was_lost(server_url, monkeypatch):
    statuses, send = [], Connection._send

    def through_a_gateway(*arguments, **options):
        response = send(*arguments, **options)
        statuses.append(response.status_code)
        return httpx.Response(504) if len(statuses) == 1 else response

    monkeypatch.setattr(Connection, "_send", through_a_gateway)
    with closing(Connection(Address.of(server_url))) as opened:
        server.create_index(opened, "metaindex-twice", "trials", 1)
        server.delete_index(opened, "metaindex-twice")
    assert statuses == [200, 400, 200]


def test_a_server_that_stays_busy_is_an_error():
    with stand_in(lambda *_: (429, {"error": "busy"})) as url, pytest.raises(ServerError):
        load(Address.of(url))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_and_credentials(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -days 2 -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    seen = []

    def answer(headers, _):
        seen.append(headers["Authorization"])
        refusal = {"error": {"type": "security_exception", "reason": "no right to [refresh]"}}
        return (200, {"items": [{"index": {}}] * 2}) if seen[-1] else (403, refusal)

    with stand_in(answer, tls) as url:
        with pytest.raises(ServerError, match="--ca-file"):
            load(Address.of(url))
        with pytest.raises(ServerError, match=r"access denied.*no right to \[refresh\]"):
            load(Address.of(url, certificate.read_text()))
        address = Address.of(url.replace("//", "//ann:secret@"), certificate.read_text())
        load(address)
        monkeypatch.setenv(connection.API_KEY, "key")
        load(Address.of(url, certificate.read_text()))
    assert seen == [None, "Basic YW5uOnNlY3JldA==", "ApiKey key"]
    assert "secret" not in repr(address)


@pytest.mark.parametrize("url", ["http://ann:secret@search.invalid", "ann:secret@host", "ftp://a"])
def test_unsafe_addresses_are_refused_before_any_request(url):
    with pytest.raises(InputError) as raised:
        Address.of(url)
    assert "secret" not in str(raised.value)


def test_a_refused_document_fails_the_run_and_leaves_the_old_index(served, server_url, monkeypatch):
    before, held = Searcher(served).manifest, indexes_on(server_url)
    # The mapping is strict, so the server refuses each trial for its undeclared field.
    monkeypatch.setattr(server, "NUMBER_FIELDS", fields.NUMBER_FIELDS | {"trials": ()})
    with pytest.raises(ServerError, match=r"refused NCT\d+: strict_dynamic_mapping_exception"):
        build_index(served, Sources(url=server_url.replace("//", "//ann:secret@")))
    after = Searcher(served)
    assert after.manifest == before
    assert after.holding({"1", "NCT00000001", "absent"}) == {"1", "NCT00000001"}
    assert indexes_on(server_url) == held
    stored = [p for p in Path(served).rglob("*") if p.is_file()]
    assert not any(b"secret" in path.read_bytes() for path in stored)

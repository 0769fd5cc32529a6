import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from annif_client import AnnifClient

from metaindex.errors import InputError
from metaindex.serve import limits, server
from metaindex.serve.access import Access, read_tokens
from tests.serve.running import KUZEL, TEXT, client_of, ok, refusal, save

TOKEN, SITE = "sixteen-characters-or-more", "https://catalogue.example"


@pytest.fixture
def tokens(tmp_path):
    (path := tmp_path / "tokens").write_bytes(f"\ufeff# Staff\r\nAnn Owl\t{TOKEN} \r\n".encode())
    return path


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "localhost.example", "127.1"])
def test_any_other_address_needs_tokens(host, tokens, monkeypatch):
    class WouldStartError(Exception):
        pass

    def start(*_):
        raise WouldStartError

    monkeypatch.setattr(socket, "socket", None)
    monkeypatch.setattr(server, "Service", start)
    with pytest.raises(InputError, match="needs --tokens"):
        server.serve(None, None, host, 0)
    for allowed, given in ((host, tokens), ("localhost", None), ("::1", None)):
        with pytest.raises(WouldStartError):
            server.serve(None, None, allowed, 0, given)


@pytest.mark.parametrize(
    "text", ["", TOKEN, "ann secret", f"a {TOKEN}\nb {TOKEN}", f"a:b c:{TOKEN}"]
)
def test_a_bad_file_of_tokens_is_refused_without_quoting_it(text, tokens):
    tokens.write_text(text)
    with pytest.raises(InputError, match=str(tokens)) as error:
        read_tokens(tokens)
    assert TOKEN not in str(error.value) and "secret" not in str(error.value)


def test_a_token_opens_the_service_and_signs_decisions(service, tokens):
    with client_of(service, Access(read_tokens(tokens))) as client:
        assert ok(client.get("/health")) == {"status": "ok", "model": "first"}
        for path in ("/", "/page/main.js", "/metrics", "/api/batches", "/v1/projects", "/docs"):
            for given in ("", "Bearer", f"Bearer {TOKEN}x", "Basic !", f"Other {TOKEN}"):
                refusal(client.get(path, headers={"authorization": given}), 401)
        assert AnnifClient(f"http://any:{TOKEN}@127.0.0.1:{client.base_url.port}/v1/").projects
        client.headers.update({"authorization": f"Bearer {TOKEN}", "host": "index.example"})
        id = ok(client.post("/api/batches/text", json={"text": TEXT}))["first"]
        assert ok(save(client, id, 0, reviewer="Someone else"))["reviewer"] == "Ann Owl"


def test_other_sites_cannot_write_and_one_that_is_allowed_can_only_ask(service):
    with client_of(service, Access(origins=[SITE])) as client:
        for headers in (
            {"origin": SITE},
            {"origin": "null"},
            {"origin": "http://127.0.0.1:1"},
            {"sec-fetch-site": "same-site"},
            {"host": "rebound.example", "sec-fetch-site": "same-origin"},
        ):
            sent = client.post("/api/batches/file", files={"file": TEXT}, headers=headers)
            assert refusal(sent, 403) and "access-control-allow-origin" not in sent.headers
        assert ok(client.get("/api/batches")) == []
        own = {"origin": str(client.base_url)}
        ok(client.post("/api/batches/file", files={"file": TEXT}, headers=own))
        path, form = "/v1/projects/mesh/suggest", {"text": TEXT}
        asked = client.post(path, data=form, headers={"origin": SITE})
        assert ok(asked) and asked.headers["access-control-allow-origin"] == SITE
        refusal(client.post(path, data=form, headers={"origin": "https://other.example"}), 403)


def test_a_body_past_its_limit_is_refused_whether_or_not_it_says_so(client, monkeypatch):
    monkeypatch.setattr(limits, "BODY_BYTES", 1000)
    monkeypatch.setattr(limits, "UPLOAD_BYTES", 3000)
    refusal(client.post("/api/suggest", json={"text": "a " * 600}), 413)
    refusal(client.post("/api/suggest", content=iter([b" " * 600] * 2)), 413)
    assert client.post("/api/suggest/file", files={"file": "a " * 600}).status_code == 200
    refusal(client.post("/api/suggest/file", files={"file": "a " * 1600}), 413)


def test_overload_gets_429_and_does_not_stop_a_save(client, service, monkeypatch):
    id = ok(client.post("/api/batches/text", json={"text": TEXT}))["first"]
    monkeypatch.setitem(limits.IN_PROGRESS, limits.SUGGESTIONS, 3)
    released, refused = threading.Event(), threading.Semaphore(0)
    service.batcher._shared_thread.submit(released.wait, 30)

    def ask(_):
        response = client.post("/api/suggest", json={"text": TEXT})
        refused.release()
        return response.status_code, response.headers.get("retry-after")

    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(ask, range(8))
        assert all(refused.acquire(timeout=30) for _ in range(5))
        ok(save(client, id, 0, {"ui": KUZEL, "verdict": "accepted"}))
        released.set()
        assert sorted(answers) == [(200, None)] * 3 + [(429, "1")] * 5
    assert ask(None) == (200, None)


def test_a_failure_is_logged_without_the_text(client, service, monkeypatch, capfd):
    def fail(citations):
        raise ValueError(citations[0].abstract)

    monkeypatch.setattr(service.model.broadest, "suggest", fail)
    response = client.post("/v1/projects/mesh/suggest", data={"text": TEXT})
    assert "kuzel" not in refusal(response, 500)
    ok(client.post("/api/suggest", json={"text": TEXT}))
    logged = capfd.readouterr().err
    assert "ValueError" in logged and "in fail" in logged and "kuzel" not in logged

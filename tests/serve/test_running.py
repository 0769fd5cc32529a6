"""The command itself, and what happens around a running service."""

import os
import re
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count, cycle
from pathlib import Path

import httpx
import pytest

from metaindex.errors import InputError
from metaindex.model import built_in
from metaindex.model.file import ModelFile
from metaindex.serve import service as serving
from metaindex.serve.server import listening
from metaindex.workspace import storage
from metaindex.workspace.reviews.places import saved_reviews
from metaindex.workspace.s3 import HADOOP_VARIABLES
from tests import tiny
from tests.cluster.standalone import BUCKET, Standalone
from tests.serve.running import KUZEL, TEXT, client_of, indexer, ok, promote, refusal, save

WEED = os.environ.get("METAINDEX_TEST_WEED") or shutil.which("weed")


@contextmanager
def started(*arguments, **variables):
    """With no Java to be found."""
    command = [sys.executable, "-m", "metaindex", "serve", "--port=0", *map(str, arguments)]
    environment = {
        name: value for name, value in os.environ.items() if name not in HADOOP_VARIABLES
    }
    environment |= {"PATH": "", "JAVA_HOME": "/absent", **variables}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, **options) as process:
        try:
            address = next(filter(None, (re.search(r"http://\S+", s) for s in process.stdout)))[0]
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                yield process, client
        finally:
            process.kill()


def until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_kill_loses_no_confirmed_save_and_a_stop_hands_over_the_last(served, tmp_path):
    arguments, confirmed = ("-w", served, "--reviews", tmp_path / "elsewhere.db"), {}

    def review(id):
        with suppress(httpx.TransportError):
            for revision, verdict in zip(count(), cycle(["accepted", "rejected"])):
                confirmed[id] = ok(save(client, id, revision, {"ui": KUZEL, "verdict": verdict}))

    with started(*arguments) as (process, client), ThreadPoolExecutor(4) as pool:
        texts = [{"text": f"{TEXT} {'Again. ' * at}"} for at in range(4)]
        ids = [ok(client.post("/api/batches/text", json=text))["first"] for text in texts]
        reviewing = pool.map(review, ids)
        until(lambda: len(confirmed) == 4 and sum(r["revision"] for r in confirmed.values()) > 30)
        process.kill()
        list(reviewing)

    with started(*arguments) as (process, client):
        for id, shown in confirmed.items():
            stored = ok(client.get("/api/review", params={"id": id}))
            # The save that the kill cut short may have been stored, but never in part.
            assert stored == shown or stored["revision"] == shown["revision"] + 1
            assert (stored["entries"] == shown["entries"]) == (stored == shown)
        ok(save(client, id, stored["revision"], is_finished=True))
        client.get("/api/headings", params={"q": "kuzel"})
        client.post("/api/suggest/file", files={"file": ("a.bib", "@article{kuzel, title={kuzel")})
        process.terminate()
        assert process.wait(30) == 0 and process.stdout.read() == ""
    assert [each.id for each in saved_reviews(served) if each.is_finished] == [id]


@pytest.mark.skipif(not WEED, reason="no S3 server; see .ci/cluster")
def test_a_workspace_on_s3_is_served_and_gets_its_reviews(served):
    folder = storage.local_path(served.uri)
    with pytest.MonkeyPatch.context() as patch, Standalone() as cluster:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        cluster.start(WEED, with_spark=False)
        for file in filter(Path.is_file, folder.rglob("*")):
            cluster.upload(file, f"work/{file.relative_to(folder)}")
        settings = {"METAINDEX_SPARK_CONF": cluster.driver_variables["METAINDEX_SPARK_CONF"]}
        with started("-w", f"s3a://{BUCKET}/work", **settings) as (process, client):
            id = ok(client.post("/api/batches/new", json={}))["first"]
            ok(save(client, id, 0, {"ui": KUZEL, "verdict": "accepted"}, is_finished=True))
            process.terminate()
            assert process.wait(60) == 0, process.stdout.read()
        (key,) = cluster.keys("work/reviews")
        (copy := folder / "reviews").mkdir()
        (copy / Path(key).name).write_bytes(cluster.s3.open_input_stream(key).read())
    assert [review.indexed().heading_uis for review in saved_reviews(served)] == [[KUZEL]]


def test_with_no_model_named_the_built_in_one_is_served(served, monkeypatch, tmp_path):
    monkeypatch.setattr(built_in, "FILE", tiny.write_file(tmp_path / "built-in", indexer()))
    with client_of(serving.Service()) as client:
        assert ok(client.get("/api/session"))["model"] == indexer().manifest["id"]
        ok(client.post("/api/batches/text", json={"text": TEXT}))
        assert "-w" in refusal(client.post("/api/batches/new", json={}), 400)
    assert (tmp_path / "data/metaindex/reviews.sqlite").is_file()


def test_a_promoted_model_is_picked_up_with_no_failed_request(served, service, monkeypatch):
    monkeypatch.setattr(serving, "RELOAD_SECONDS", 0.05)
    answered_by, done = [], threading.Event()

    def ask():
        while not done.wait(0.02):
            response = client.post("/api/suggest", json={"text": TEXT})
            answered_by.append((response.headers["metaindex-model"], ok(response)["id"]))

    with client_of(service) as client, service.in_background(), ThreadPoolExecutor(2) as pool:
        asking = [pool.submit(ask) for _ in range(2)]
        try:
            promote(served, "damaged", stored=False)
            until(lambda: 'failures_total{task="reload"}' in client.get("/metrics").text)
            until(lambda: answered_by)
            promote(served, "second")
            until(lambda: answered_by[-1][0] == "second")
        finally:
            done.set()
        assert [each.result() for each in asking] == [None, None]
    assert list(dict(answered_by)) == ["first", "second"]


def test_a_model_file_is_read_again_when_it_is_replaced(tmp_path):
    service = serving.Service(None, str(path := tiny.write_file(tmp_path / "m", indexer())))
    first = service.model
    service.reload()
    assert service.model is first
    tiny.write_file(path, ModelFile(indexer().manifest | {"id": "newer"}, indexer().parts))
    service.reload()
    assert service.model.id == "newer"


def test_a_port_in_use_is_named():
    with listening("127.0.0.1", 0) as taken, pytest.raises(InputError, match="already in use"):
        listening("127.0.0.1", taken.getsockname()[1])

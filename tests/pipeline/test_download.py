import gzip
import hashlib
import json
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from filelock import FileLock
from typer.testing import CliRunner

from metaindex.cli import app
from metaindex.download import nlm as downloading
from metaindex.download import transfer
from metaindex.download.nlm import download
from metaindex.download.transfer import DownloadError
from metaindex.errors import InputError
from metaindex.formats.citations.record import Citation
from metaindex.workspace.locks import WorkspaceBusyError
from tests.invented import pubmed_xml, write_mesh

ERROR_PAGE = b"<html><body>Try later. Reference 0123456789abcdef0123456789abcdef</body></html>"
FIRST, SECOND = "pubmed26n0001.xml.gz", "pubmed26n0002.xml.gz"


class Mirror(BaseHTTPRequestHandler):
    """Serves `files` under /pub/. Each request for a name uses up one of its `faults`."""

    def do_GET(self):
        site, name = self.server, self.path.removeprefix("/pub/")
        site.requests.append((name, self.headers["Range"]))
        listing = "".join(f'<a href="{file}">{file}</a>\n' for file in site.files).encode()
        body = site.files.get(name) if name else listing
        fault = site.faults[name].pop(0) if site.faults[name] else None
        status = 200
        if isinstance(fault, int) or body is None:
            status, body = fault or 404, b""
        elif isinstance(fault, bytes):
            body = fault
        elif self.headers["Range"] and fault != "no ranges":
            body = body[int(self.headers["Range"].removeprefix("bytes=").rstrip("-")) :]
            status = 206 if body else 416
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if fault == "encoded":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body[:50] if fault == "cut" else body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(monkeypatch):
    monkeypatch.setattr(transfer, "FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setattr(downloading, "NLM_FOLDERS", {})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Mirror) as site:
        site.url = f"http://127.0.0.1:{site.server_port}/pub"
        site.files, site.faults, site.requests = {"README.txt": b""}, defaultdict(list), []
        for name in (FIRST, SECOND):
            publish(site, name)
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


def publish(site, name):
    content = site.files[name] = gzip.compress(pubmed_xml([Citation("1", name)]))
    site.files[f"{name}.md5"] = f"MD5({name})= {hashlib.md5(content).hexdigest()}\n".encode()


def held(folder):
    return {path.name: path.read_bytes() for path in folder.glob("[!.]*")}


def test_a_second_run_fetches_only_what_is_new(mirror, tmp_path):
    download("updates", tmp_path, mirror.url, limit=1)
    mirror.requests.clear()
    summary = download("updates", tmp_path, mirror.url)
    assert (summary.fetched, summary.already_present) == ([str(tmp_path / SECOND)], 1)
    assert [name for name, _ in mirror.requests] == ["", f"{SECOND}.md5", SECOND]
    assert held(tmp_path) == {name: mirror.files[name] for name in (FIRST, SECOND)}


def test_a_cut_transfer_resumes(mirror, tmp_path):
    mirror.faults[FIRST] = ["cut", "cut"]
    download("baseline", tmp_path, mirror.url, limit=1)
    ranges = [wanted for name, wanted in mirror.requests if name == FIRST]
    assert ranges == [None, "bytes=50-", "bytes=100-"]
    assert held(tmp_path) == {FIRST: mirror.files[FIRST]}


@pytest.mark.parametrize(
    "faults",
    [[503, 429], ["cut", "no ranges"], [ERROR_PAGE], [gzip.compress(b"other")], ["encoded"]],
    ids=["busy", "no ranges", "error page", "wrong checksum", "content encoding"],
)
def test_passing_faults_are_overcome(mirror, tmp_path, faults):
    mirror.faults[FIRST] = list(faults)
    assert not download("baseline", tmp_path, mirror.url, limit=1).failed
    assert held(tmp_path) == {FIRST: mirror.files[FIRST]}


@pytest.mark.parametrize("left", ["whole", "stale"])
def test_a_partial_file_from_an_earlier_run(mirror, tmp_path, left):
    (tmp_path / f"{FIRST}.part").write_bytes(mirror.files[FIRST] if left == "whole" else b"stale")
    download("baseline", tmp_path, mirror.url, limit=1)
    assert held(tmp_path) == {FIRST: mirror.files[FIRST]}


@pytest.mark.parametrize(
    ("served", "cause"),
    [
        ({FIRST: ERROR_PAGE}, "error page"),
        ({FIRST: gzip.compress(b"other")}, "MD5 checksum does not match"),
        ({f"{FIRST}.md5": ERROR_PAGE}, "holds no checksum"),
        ({FIRST: ERROR_PAGE, f"{FIRST}.md5": None}, "error page"),
        ({FIRST: gzip.compress(b"other")[:-3], f"{FIRST}.md5": None}, "cut off"),
        ({FIRST: None}, "404"),
    ],
)
def test_a_bad_file_is_named_and_not_kept(mirror, tmp_path, served, cause):
    mirror.files |= served
    url = mirror.url.replace("//", "//user:secret@")
    result = CliRunner().invoke(app, ["download", "updates", str(tmp_path), "--url", url, "--json"])
    (failure,) = json.loads(result.stdout)["failed"]
    assert result.exit_code == 1
    assert failure.startswith(f"{mirror.url}/{FIRST}: ")
    assert cause in failure
    assert "secret" not in result.output
    assert list(held(tmp_path)) == [SECOND]


def test_it_stops_when_every_file_fails(mirror, tmp_path):
    mirror.files = dict.fromkeys(f"pubmed26n{number:04}.xml.gz" for number in range(1, 11))
    assert download("baseline", tmp_path, mirror.url).failed[3:] == ["stopped; 7 files not tried"]


def test_mesh_is_the_newest_year_and_must_parse(mirror, tmp_path):
    good = write_mesh(tmp_path / "source.gz", [("D1", "Newts")]).read_bytes()
    mirror.files = dict.fromkeys(
        ["desc2025.gz", "desc2026.xml", "desc2026.gz", "qual2027.gz"], good
    )
    mirror.files["supp2026.gz"] = ERROR_PAGE
    summary = download("mesh", tmp_path / "mesh", mirror.url, supplementary=True)
    assert held(tmp_path / "mesh") == {"desc2026.gz": good}
    assert "supp2026.gz" in summary.failed[0]
    assert "the XML root is <html>" in summary.failed[0]


def test_what_stops_a_download_before_it_starts(mirror, tmp_path):
    mirror.faults[""] = [ERROR_PAGE]
    with pytest.raises(DownloadError, match="lists no baseline files"):
        download("baseline", tmp_path, mirror.url)
    with pytest.raises(InputError, match="must start with http"):
        download("baseline", tmp_path, "pub/baseline")
    with FileLock(tmp_path / ".download.lock"), pytest.raises(WorkspaceBusyError):
        download("baseline", tmp_path, mirror.url)

"""A web server on loopback that stands in for NLM's, and fails in the ways that it is told to."""

import gzip
import hashlib
import posixpath
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from metaindex.download import nlm, transfer
from tests.invented import pubmed_xml


class Mirror(BaseHTTPRequestHandler):
    """Serves `files` under `folder`. Each request for a name uses up one of its `faults`."""

    def do_GET(self):
        site, wanted = self.server, self.headers["Range"]
        name = self.path.removeprefix(f"/{site.folder}")
        site.requests.append((name, wanted))
        body = site.files.get(name) if posixpath.basename(name) else self.listing(name)
        fault = site.faults[name].pop(0) if site.faults[name] else None
        status, headers = 200, {"Content-Encoding": "gzip"} if fault == "encoded" else {}
        if isinstance(fault, int) or body is None:
            status, body = fault or 404, b""
        elif isinstance(fault, bytes):
            body = fault
        elif wanted and fault not in ("no ranges", "no length"):
            first, last = wanted.removeprefix("bytes=").split("-")
            size, body = len(body), body[int(first) : int(last or len(body)) + 1]
            status = 206 if body else 416
            headers["Content-Range"] = f"bytes {first}-{int(first) + len(body) - 1}/{size}"
        if fault != "no length":
            headers["Content-Length"] = str(len(body))
        self.send_response(status)
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(body[:50] if fault == "cut" else body)

    def listing(self, folder):
        names = [file.removeprefix(folder) for file in self.server.files if file.startswith(folder)]
        return "".join(f'<a href="{name}">{name}</a>\n' for name in names).encode()

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    """While it runs, NLM's own servers are unknown to the code, and retries do not wait."""
    with pytest.MonkeyPatch.context() as patch, HTTPServer(("127.0.0.1", 0), Mirror) as site:
        patch.setattr(transfer, "FIRST_PAUSE_SECONDS", 0)
        patch.setattr(nlm, "NLM_SERVERS", {})
        patch.setenv("no_proxy", "127.0.0.1")
        site.url, site.folder = f"http://127.0.0.1:{site.server_port}", ""
        site.files, site.faults, site.requests = {}, defaultdict(list), []
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()


def publish(site, path, citations):
    content = site.files[path] = gzip.compress(pubmed_xml(citations))
    checksum = f"MD5({posixpath.basename(path)})= {hashlib.md5(content).hexdigest()}\n"
    site.files[f"{path}.md5"] = checksum.encode()

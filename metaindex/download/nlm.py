"""Copies PubMed's bulk files and MeSH from NLM, or from a mirror, to a local folder."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from metaindex.download.transfer import (
    DownloadError,
    NotFoundError,
    fetch_file,
    read_page,
    shown,
    with_retries,
)
from metaindex.errors import InputError
from metaindex.formats.io.streams import GZIP_MAGIC, open_bytes
from metaindex.formats.vocabularies.mesh import read_mesh
from metaindex.progress import note, step
from metaindex.retries import PassingError
from metaindex.workspace.locks import WorkspaceBusyError

NLM_FOLDERS = {
    "baseline": "https://ftp.ncbi.nlm.nih.gov/pubmed/baseline/",
    "updates": "https://ftp.ncbi.nlm.nih.gov/pubmed/updatefiles/",
    "mesh": "https://nlmpubs.nlm.nih.gov/projects/mesh/MESH_FILES/xmlmesh/",
}
# Only names of these shapes are taken from a listing, so a server cannot choose where to write.
PUBMED_NAME = re.compile(r"\b(?:pubmed|medline)\d\dn\d{4}\.xml\.gz\b", re.ASCII)
MESH_NAME = re.compile(r"\b(desc|supp)(\d{4})(\.gz|\.xml\.gz|\.xml)(?![\w.])", re.ASCII)
MD5 = re.compile(r"\b[0-9a-fA-F]{32}\b")
TIMEOUT_SECONDS = 60
# After this many files fail one after another, the server or the network is down.
FAILURES_IN_A_ROW = 3


@dataclass
class DownloadSummary:
    fetched: list[str] = field(default_factory=list)
    already_present: int = 0
    bytes: int = 0
    failed: list[str] = field(default_factory=list)


def download(
    kind: str,
    folder: Path,
    url: str | None = None,
    limit: int | None = None,
    supplementary: bool = False,
) -> DownloadSummary:
    """Fetches what the folder lacks, among the first `limit` files. Look at `failed`."""
    base = _folder_url(url or NLM_FOLDERS[kind])
    summary = DownloadSummary()
    with _holding(folder), httpx.Client(follow_redirects=True, timeout=TIMEOUT_SECONDS) as client:
        listing = with_retries(base, partial(read_page, client, base))
        is_mesh = kind == "mesh"
        names = _mesh_names(listing, supplementary) if is_mesh else PUBMED_NAME.findall(listing)
        names = sorted(set(names))[:limit]
        if not names:
            raise DownloadError(f"{shown(base)}: the page lists no {kind} files")
        missing = [name for name in names if not (folder / name).exists()]
        summary.already_present = len(names) - len(missing)
        fetch = _fetch_mesh if is_mesh else _fetch_pubmed
        failures = 0
        with step(f"Downloading {kind}", len(missing)) as advance:
            for done, name in enumerate(missing, 1):
                source = base.copy_with(path=base.path + name)
                try:
                    with_retries(source, partial(fetch, client, source, folder / name))
                except DownloadError as error:
                    summary.failed.append(str(error))
                    failures += 1
                    if failures == FAILURES_IN_A_ROW and done < len(missing):
                        summary.failed.append(f"stopped; {len(missing) - done:,} files not tried")
                        break
                else:
                    summary.fetched.append(str(folder / name))
                    summary.bytes += (folder / name).stat().st_size
                    failures = 0
                advance(done)
    note("Courtesy of the U.S. National Library of Medicine.")
    return summary


def _folder_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise InputError(f"--url is not a valid URL ({error})") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError("--url must start with http:// or https://")
    return url.copy_with(path=url.path.rstrip("/") + "/")


@contextmanager
def _holding(folder: Path) -> Iterator[None]:
    """Two downloads into one folder would write the same partial files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / ".download.lock", timeout=0):
            yield
    except Timeout:
        raise WorkspaceBusyError(f"{folder}: another download is writing here") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write here ({error.strerror})") from None


def _mesh_names(listing: str, supplementary: bool) -> list[str]:
    """The newest year's files, compressed if there is a choice."""
    found = MESH_NAME.findall(listing)
    names = []
    for stem in ("desc", "supp") if supplementary else ("desc",):
        choices = [(year, end.endswith(".gz"), end) for kind, year, end in found if kind == stem]
        if choices:
            year, _, ending = max(choices)
            names.append(f"{stem}{year}{ending}")
        elif names:
            raise DownloadError("the MeSH folder lists no supplementary concepts")
        else:
            break
    return names


def _fetch_pubmed(client: httpx.Client, url: httpx.URL, target: Path) -> None:
    try:
        page = read_page(client, url.copy_with(path=f"{url.path}.md5"))
    except NotFoundError:
        # Some mirrors keep no checksums. A gzip file still has one of its own.
        fetch_file(client, url, target, _gzip_fault)
        return
    published = MD5.search(page)
    if published is None or page.lstrip().startswith("<"):
        raise PassingError(
            "its .md5 file holds no checksum; the server may have sent an error page"
        )
    fetch_file(client, url, target, partial(_md5_fault, published[0].lower()))


def _fetch_mesh(client: httpx.Client, url: httpx.URL, target: Path) -> None:
    fetch_file(client, url, target, _mesh_fault)


def _not_gzip(path: Path) -> str | None:
    with path.open("rb") as file:
        is_gzip = file.read(len(GZIP_MAGIC)) == GZIP_MAGIC
    return None if is_gzip else "the server sent no gzip file; it may have sent an error page"


def _md5_fault(published: str, path: Path) -> str | None:
    with path.open("rb") as file:
        found = hashlib.file_digest(file, partial(hashlib.md5, usedforsecurity=False)).hexdigest()
    return _not_gzip(path) or (None if found == published else "the MD5 checksum does not match")


def _gzip_fault(path: Path) -> str | None:
    try:
        with open_bytes(path, "what the server sent") as stream:
            while stream.read(1 << 20):
                pass
    except InputError as error:
        return str(error)
    return _not_gzip(path)


def _mesh_fault(path: Path) -> str | None:
    """NLM publishes no checksums for MeSH, so the file must prove itself by being read."""
    try:
        with open_bytes(path, "what the server sent") as stream:
            read_mesh(stream, "what the server sent")
    except InputError as error:
        return str(error)
    return None

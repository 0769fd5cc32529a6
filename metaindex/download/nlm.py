"""Copies PubMed's bulk files and MeSH from NLM, or from a mirror, to a local folder."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import httpx
from filelock import FileLock, Timeout

from metaindex.download.survey import SAMPLE_BYTES, Survey, survey_of
from metaindex.download.transfer import (
    DownloadError,
    NotFoundError,
    fetch_file,
    read_page,
    read_start,
    shown,
    with_retries,
)
from metaindex.errors import InputError
from metaindex.formats.io.streams import GZIP_MAGIC, open_bytes
from metaindex.formats.vocabularies.mesh import read_mesh
from metaindex.progress import note, step
from metaindex.retries import PassingError
from metaindex.workspace.locks import WorkspaceBusyError

NLM_SERVERS = {
    "baseline": "https://ftp.ncbi.nlm.nih.gov",
    "updates": "https://ftp.ncbi.nlm.nih.gov",
    "mesh": "https://nlmpubs.nlm.nih.gov",
}
NLM_PATHS = {
    "baseline": "pubmed/baseline/",
    "updates": "pubmed/updatefiles/",
    "mesh": "projects/mesh/MESH_FILES/xmlmesh/",
}
# Only names of these shapes are taken from a listing, so a server cannot choose where to write.
PUBMED_NAME = re.compile(r"\b(?:pubmed|medline)\d\dn\d{4}\.xml\.gz\b", re.ASCII)
MESH_NAME = re.compile(r"\b(desc|qual|supp)(\d{4})(\.gz|\.xml\.gz|\.xml)(?![\w.])", re.ASCII)
MD5 = re.compile(r"\b[0-9a-fA-F]{32}\b")
SURVEYS = ".surveys"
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
    newest: int | None = None,
    years: range | None = None,
) -> DownloadSummary:
    """Fetches what the folder lacks, of the first `limit` or last `newest` files of some `years`.

    Look at `failed`.
    """
    if limit and newest:
        raise InputError("--limit takes the first files and --newest the last; give one of them")
    if kind == "mesh" and (newest or years):
        raise InputError("--newest and --years choose citations; for a past MeSH, give its --url")
    with copier(folder_url(kind, url), folder) as source:
        names = source.mesh_names(supplementary) if kind == "mesh" else source.citation_names(kind)
        names = names[::-1] if newest else names
        if years:
            with step("Looking at each file's first records", len(names)) as advance:
                names = list(islice(_of_years(source, names, years, advance), newest or limit))
            if not names:
                raise DownloadError(f"{source}: no file is of {years[0]} to {years[-1]}")
        return source.fetch(sorted(names[: newest or limit]))


def _of_years(
    source: "Copier", names: list[str], years: range, advance: Callable[[int], None]
) -> Iterator[str]:
    """Every file is looked at, since older PMIDs are in no order of date."""
    for done, name in enumerate(names):
        advance(done)
        if source.survey(name).is_of_years(years):
            yield name


def folder_url(kind: str, url: str | None = None, mirror: str | None = None) -> httpx.URL:
    """The `url` given; else NLM's path for that kind of file, on a `mirror` or on NLM's server."""
    try:
        found = httpx.URL(url or mirror or NLM_SERVERS[kind])
    except httpx.InvalidURL as error:
        raise InputError(f"--url is not a valid URL ({error})") from None
    if found.scheme not in ("http", "https") or not found.host:
        raise InputError("--url must start with http:// or https://")
    return found.copy_with(path=f"{found.path.rstrip('/')}/{'' if url else NLM_PATHS[kind]}")


class Copier:
    """Copies files from a server's folder to a local one."""

    def __init__(self, client: httpx.Client, base: httpx.URL, folder: Path) -> None:
        self._client, self._base, self._folder = client, base, folder

    def __str__(self) -> str:
        return shown(self._base)

    def citation_names(self, kind: str = "baseline") -> list[str]:
        if not (names := sorted(set(PUBMED_NAME.findall(self._listing())))):
            raise DownloadError(f"{self}: the page lists no {kind} files")
        return names

    def mesh_names(self, supplementary: bool) -> list[str]:
        """The newest descriptors and what goes with them, compressed if there is a choice."""
        found = sorted(MESH_NAME.findall(self._listing()), key=lambda f: (f[1], ".gz" in f[2]))
        year = max((year for stem, year, _ in found if stem == "desc"), default="")
        newest = {stem: f"{stem}{own}{ending}" for stem, own, ending in found if own <= year}
        if not newest:
            raise DownloadError(f"{self}: the page lists no mesh files")
        if supplementary and "supp" not in newest:
            raise DownloadError(f"{self}: the page lists no supplementary concepts")
        return sorted(name for stem, name in newest.items() if supplementary or stem != "supp")

    def size_of(self, name: str) -> int:
        url = self._url(name)
        return with_retries(url, lambda: read_start(self._client, url, 1))[1]

    def survey(self, name: str) -> Survey:
        """The answer is kept in the folder, so that a later run need not ask again."""
        kept, url = self._folder / SURVEYS / f"{name}.json", self._url(name)
        with suppress(OSError, ValueError, TypeError):
            return Survey(*json.loads(kept.read_bytes()))
        survey = with_retries(url, lambda: survey_of(*read_start(self._client, url, SAMPLE_BYTES)))
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(json.dumps(survey))
        return survey

    def fetch(self, names: list[str]) -> DownloadSummary:
        missing = [name for name in names if not (self._folder / name).exists()]
        summary, failures = DownloadSummary(already_present=len(names) - len(missing)), 0
        with step(f"Downloading from {self}", len(missing)) as advance:
            for done, name in enumerate(missing, 1):
                url, target = self._url(name), self._folder / name
                fetch = _fetch_pubmed if PUBMED_NAME.fullmatch(name) else _fetch_mesh
                try:
                    with_retries(url, partial(fetch, self._client, url, target))
                except DownloadError as error:
                    summary.failed.append(str(error))
                    failures += 1
                    if failures == FAILURES_IN_A_ROW and done < len(missing):
                        summary.failed.append(f"stopped; {len(missing) - done:,} files not tried")
                        break
                else:
                    summary.fetched.append(str(target))
                    summary.bytes += target.stat().st_size
                    failures = 0
                advance(done)
        note("Courtesy of the U.S. National Library of Medicine.")
        return summary

    def _listing(self) -> str:
        return with_retries(self._base, partial(read_page, self._client, self._base))

    def _url(self, name: str) -> httpx.URL:
        return self._base.copy_with(path=self._base.path + name)


@contextmanager
def copier(base: httpx.URL, folder: Path) -> Iterator[Copier]:
    """Holds the folder, since two downloads into it would write the same partial files."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(folder / ".download.lock", timeout=0),
            httpx.Client(follow_redirects=True, timeout=TIMEOUT_SECONDS) as client,
        ):
            yield Copier(client, base, folder)
    except Timeout:
        raise WorkspaceBusyError(f"{folder}: another download is writing here") from None
    except OSError as error:
        raise InputError(f"{folder}: cannot write here ({error.strerror})") from None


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

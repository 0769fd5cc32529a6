"""One writer at a time for a workspace, with no lock left behind by a crash."""

import random
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from py4j.protocol import Py4JError

from metaindex.errors import WorkspaceError
from metaindex.progress import note
from metaindex.workspace import storage

RENEWAL_SECONDS = 5.0
# A writer that cannot renew stops well before a rival may take its place.
GIVE_UP_SECONDS, EXPIRY_SECONDS = 60.0, 90.0

# For each workspace that this process has locked: the thread, and whether its lease has lapsed.
_holders: dict[str, tuple[int, Callable[[], bool]]] = {}


class WorkspaceBusyError(WorkspaceError):
    """Another run is writing. The exit code is sysexits' EX_TEMPFAIL: try again later."""

    exit_code = 75


@contextmanager
def writer_lock(uri: str) -> Iterator[bool]:
    """Holds the lock. Yields False if this thread had it already; any other thread is refused."""
    if uri in _holders and _holders[uri][0] == threading.get_ident():
        yield False
        return
    local = storage.local_path(uri)
    with _file_lock(local) if local else _lease(uri) as has_lapsed:
        _holders[uri] = threading.get_ident(), has_lapsed
        try:
            yield True
        finally:
            del _holders[uri]


def is_lost(uri: str) -> bool:
    return uri in _holders and _holders[uri][1]()


def check_lock(uri: str) -> None:
    if is_lost(uri):
        raise WorkspaceBusyError(f"{uri}: this run lost its lock, and stopped; run it again")


def _busy(place: object) -> WorkspaceBusyError:
    return WorkspaceBusyError(f"{place}: another run is writing here; try again when it has ended")


@contextmanager
def _file_lock(folder: Path) -> Iterator[Callable[[], bool]]:
    """The operating system releases this lock when its process dies."""
    lock = FileLock(folder / "writer.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise _busy(folder) from None
    except OSError as error:
        raise WorkspaceError(f"{folder}: cannot write here ({error.strerror})") from None
    try:
        yield lambda: False
    finally:
        lock.release()


@contextmanager
def _lease(uri: str) -> Iterator[Callable[[], bool]]:
    """Object stores have no locks, so a writer keeps renewing a file of its own."""
    own = _claim(uri)
    renewed = time.monotonic()
    stop = threading.Event()

    def expired() -> bool:
        return time.monotonic() - renewed > GIVE_UP_SECONDS

    def renew() -> None:
        nonlocal renewed
        while not stop.wait(RENEWAL_SECONDS) and not expired():
            started = time.monotonic()
            with suppress(Py4JError, OSError):
                storage.write_text(own, "")
                renewed = renewed if expired() else started

    heartbeat = threading.Thread(target=renew, daemon=True)
    heartbeat.start()
    try:
        yield expired
    finally:
        stop.set()
        heartbeat.join()
        storage.delete(own)


def _claim(uri: str) -> str:
    """Writes a lease and then lists: of two that do so at once, at least one sees the other."""
    first_seen: dict[str, float] = {}
    while True:
        # A new name each time, so that a rival cannot take a retry for a renewal.
        own = f"{uri}/writer-leases/{uuid.uuid4().hex}"
        storage.write_text(own, "")
        leases = {lease.name: lease for lease in storage.entries(f"{uri}/writer-leases")}
        # The store's clock, since the machines' own may disagree.
        now = leases.pop(own.rsplit("/", 1)[1]).modified
        live = [lease for lease in leases.values() if now - lease.modified <= EXPIRY_SECONDS]
        if not live:
            for abandoned in leases.values():
                storage.delete(abandoned.uri)
            return own
        storage.delete(own)
        if not first_seen:
            note("Waiting to see whether the run that holds this workspace is still alive")
        for lease in live:
            if lease.modified > first_seen.setdefault(lease.name, lease.modified):
                raise _busy(uri)
        time.sleep(RENEWAL_SECONDS * random.uniform(0.2, 0.6))

"""Starts the service."""

import logging
import signal
import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from metaindex.errors import InputError
from metaindex.progress import note
from metaindex.serve.access import Access, read_tokens
from metaindex.serve.app import create_app
from metaindex.serve.service import Service

SHUTDOWN_SECONDS = 20


def serve(
    workspace: str | None,
    model: str | None,
    host: str,
    port: int,
    tokens: Path | None = None,
    reviews: Path | None = None,
    origins: Sequence[str] = (),
) -> None:
    """Returns after Ctrl-C or SIGTERM, when the requests in progress have been answered."""
    access = Access(read_tokens(tokens) if tokens else {}, [each.rstrip("/") for each in origins])
    access.check_address(host)
    service = Service(workspace, model, reviews)
    # Libraries quote what they cannot parse in their logs and warnings.
    logging.captureWarnings(True)
    logging.disable()
    config = uvicorn.Config(
        create_app(service, access),
        log_config=None,
        access_log=False,
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again once it has stopped, which would cut short the last upload.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    with listening(host, port) as listener, service.in_background():
        shown = f"[{host}]" if ":" in host else host
        note(f"Open http://{shown}:{listener.getsockname()[1]}/ to review; Ctrl-C stops")
        server.run([listener])


def listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {cause}") from None

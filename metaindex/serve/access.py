"""Who may use the service: the address that it listens on, tokens, and other sites' pages."""

import base64
import hashlib
import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from metaindex.errors import InputError

SHORTEST_TOKEN = 16
READING_METHODS = ("GET", "HEAD")


@dataclass(frozen=True)
class Access:
    # Each holder's name, by the digest of their token. With none, this machine alone is served.
    holders: Mapping[bytes, str] = field(default_factory=dict, repr=False)
    # Sites whose pages may call Annif's addresses, which change nothing.
    origins: Sequence[str] = ()

    def check_address(self, host: str) -> None:
        if not (self.holders or is_loopback(host)):
            raise InputError(
                f"--host {host}: other machines could reach this address, so it needs --tokens FILE"
            )

    def holder(self, authorization: str) -> str | None:
        """The token is a bearer token or, as browsers and addresses give it, a password."""
        scheme, _, given = authorization.partition(" ")
        token = given.strip().encode()
        if scheme.lower() == "basic":
            try:
                token = base64.b64decode(token).rpartition(b":")[2]
            except ValueError:
                return None
        elif scheme.lower() != "bearer":
            return None
        return self.holders.get(_digest(token))


def read_tokens(path: Path) -> dict[bytes, str]:
    """Each line is a name and then a token. No message repeats a line, which may be a secret."""
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the text is not UTF-8") from None
    holders: dict[bytes, str] = {}
    for number, line in enumerate(lines, 1):
        if not (words := line.split()) or words[0].startswith("#"):
            continue
        *name, token = words
        if not name or len(token) < SHORTEST_TOKEN or not token.isascii() or ":" in token:
            raise InputError(
                f"{path}, line {number}: write a name, a space, and a token of at least"
                f" {SHORTEST_TOKEN} ASCII characters with no colon"
            )
        if (digest := _digest(token.encode())) in holders:
            raise InputError(f"{path}, line {number}: an earlier line has the same token")
        holders[digest] = " ".join(name)
    if not holders:
        raise InputError(f"{path}: holds no tokens")
    return holders


def _digest(token: bytes) -> bytes:
    """The time that it takes to look up a digest says nothing of the token."""
    return hashlib.sha256(token).digest()


def is_loopback(host: str) -> bool:
    """Any name but localhost could come to mean another address."""
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def names_this_machine(host_header: str) -> bool:
    """A site can point its own name at 127.0.0.1, and its pages then count as ours."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def is_from_another_site(headers: Mapping[str, str]) -> bool:
    """Browsers set these headers, and a page cannot. Programs send neither."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")

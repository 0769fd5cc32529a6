"""An input stream with its name and encoding, read as lines of bounded length."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass

from metaindex.errors import InputError

DEFAULT_ENCODING = "utf-8"
HEAD_BYTES = 1 << 16
# For one line or one record, with the fields that we ignore, such as a list of 5,000 authors.
MAX_RECORD_CHARACTERS = 25_000_000
TOO_LONG = f"is longer than the limit of {MAX_RECORD_CHARACTERS:,} characters"
BYTE_ORDER_MARK = "\ufeff"
ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


def made_up_id(name: str, record_number: int) -> str:
    return f"{name}#{record_number}"


@dataclass(frozen=True)
class Source:
    stream: io.BufferedReader
    name: str
    encoding: str = DEFAULT_ENCODING

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(f"{self.name}: there is no encoding named {self.encoding!r}") from None

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    def head(self) -> str:
        """The start of the text, which stays unread."""
        text = self.stream.peek(HEAD_BYTES)[:HEAD_BYTES].decode(self.encoding, "replace")
        return text.lstrip(BYTE_ORDER_MARK)

    def pieces(self, size: int) -> Iterator[tuple[int, str]]:
        """Numbered lines. One longer than `size` comes in pieces that share its number."""
        # Undecodable bytes are let through as escapes so that the error can name their line.
        text = io.TextIOWrapper(self.stream, self.encoding, errors="surrogateescape")
        number = 1
        try:
            while piece := text.readline(size):
                if "\0" in piece or (not piece.isascii() and ESCAPED_BYTE.search(piece)):
                    raise UnicodeError
                # Files joined end to end have a mark wherever one began.
                yield number, piece.removeprefix(BYTE_ORDER_MARK)
                number += piece[-1] == "\n"
        except UnicodeError:
            cause = f"this is not {self.encoding.upper()} text, or holds a null character"
            advice = "save the file as UTF-8, or give its encoding, such as cp1252 or utf-16"
            raise self.error(number, f"{cause}; {advice}") from None
        finally:
            # The caller owns the stream, and a discarded wrapper would close it.
            if not text.closed:
                text.detach()

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines, each with its newline."""
        for number, line in self.pieces(MAX_RECORD_CHARACTERS + 2):
            if len(line) > MAX_RECORD_CHARACTERS:
                raise self.error(number, f"the line {TOO_LONG}")
            yield number, line

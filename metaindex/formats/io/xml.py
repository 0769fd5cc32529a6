"""Streams the records of an XML file, in flat memory and with no entity expansion."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import chain
from typing import IO, Any

from lxml import etree

from metaindex.errors import InputError
from metaindex.formats.io.values import LONGEST_TIDIED

Element = etree._Element

CHUNK_BYTES = 1 << 16
PROLOGUE_CHUNK_BYTES = 256
# Articles with thousands of authors take a few MB.
MAX_RECORD_BYTES = 64 << 20
# A tag takes over 100 bytes in memory, however short. They are counted past a record's first MB.
MAX_RECORD_TAGS, UNCOUNTED_BYTES = 500_000, 1 << 20
# Past this line, libxml2 gives an element the line on which its first text ends.
LAST_EXACT_LINE = 65_535


def iter_records(
    stream: IO[bytes], name: str, roots: Collection[str], tags: Collection[str], within: str = ""
) -> Iterator[Element]:
    """Yields the root if `tags` names it, else each of its children that `tags` names.

    With `within`, they are the children of the first element of that name. An element is valid only
    until the next one is asked for.
    """
    try:
        head, root_tag = _read_to_root(stream, name, roots)
        chunks = chain([head], iter(partial(stream.read, CHUNK_BYTES), b""))
        for element in _finished_elements(chunks, name, within or root_tag, whole=root_tag in tags):
            if element.tag in tags:
                yield element
            elif (nested := next(element.iter(*tags), None)) is not None:
                place = f"{name}, line {line_of(nested)}"
                raise InputError(f"{place}: <{nested.tag!s}> cannot be inside <{element.tag!s}>")
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).split(", line ")[0].strip()
        place = f", line {error.lineno}" if error.lineno else ""
        raise InputError(f"{name}{place}: the XML is cut off or corrupt ({cause})") from None


def _parser(tag: str | None) -> Any:
    # Leave collect_ids on: turning it off makes libxml2 try to load the DOCTYPE's external DTD.
    return etree.XMLPullParser(
        ["start"],
        tag=tag,
        resolve_entities=False,
        # Lets one text pass 10 MB. By now the DOCTYPE is known to declare no entity.
        huge_tree=tag is not None,
        remove_comments=True,
        remove_pis=True,
    )


def _feed(parser: Any, chunk: bytes) -> None:
    parser.feed(chunk)
    # With entities left alone, lxml passes over an undefined one, although parsing has stopped.
    for error in parser.feed_error_log.filter_from_fatals():
        raise etree.XMLSyntaxError(error.message, error.type, error.line, error.column)


def _read_to_root(stream: IO[bytes], name: str, roots: Collection[str]) -> tuple[bytes, str]:
    """Checks the document's kind before any work is spent on it. Returns what it read."""
    parser, head = _parser(None), bytearray()
    root = None
    while root is None:
        chunk = stream.read(max(PROLOGUE_CHUNK_BYTES, len(head)))
        head += chunk
        _check_size(len(head), name)
        _feed(parser, chunk)
        root = next((element for _, element in parser.read_events()), None)
        if root is None and not chunk:
            root = parser.close()
    if root.tag not in roots:
        raise InputError(f"{name}: the XML root is <{root.tag}>; expected <{next(iter(roots))}>")
    declarations = root.getroottree().docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError(f"{name}: the DOCTYPE declares entities, which are never expanded")
    return bytes(head), root.tag


def _finished_elements(
    chunks: Iterator[bytes], name: str, root_tag: str, whole: bool
) -> Iterator[Element]:
    """Asks for one event only, the root's start: hooks on every element's end cost a fifth more."""
    parser, root, pending, tags = _parser(root_tag), None, 0, 0
    for chunk in chunks:
        pending += len(chunk)
        if pending > UNCOUNTED_BYTES:
            tags += chunk.count(b"<") + chunk.count(b"=")
        _check_size(pending, name, tags, root)
        _feed(parser, chunk)
        for _, element in parser.read_events():
            root = element if root is None else root
        if root is not None and not whole and len(root) > 1:
            # The last child may still be open.
            yield from root[:-1]
            del root[:-1]
            pending = tags = 0
    document = parser.close()
    yield from [document] if whole else () if root is None else root


def _check_size(size: int, name: str, tags: int = 0, root: Element | None = None) -> None:
    if size > MAX_RECORD_BYTES or tags > MAX_RECORD_TAGS:
        place = f", line {line_of(root[-1])}" if root is not None and len(root) else ""
        raise InputError(
            f"{name}{place}: one record is over the limit of {MAX_RECORD_BYTES >> 20} MB"
            f" or {MAX_RECORD_TAGS:,} tags and attributes"
        )


def line_of(element: Element) -> int:
    line = element.sourceline or 0
    if line >= LAST_EXACT_LINE:
        first = element.text or next(element.itertext(), "")
        line -= first.count("\n")
    return line


def text_of(element: Element | None) -> str:
    """All the text inside an element, inline markup included, on one line."""
    if element is None:
        return ""
    text = "".join(element.itertext()) if len(element) else element.text or ""
    if len(text) > LONGEST_TIDIED:
        return text
    # Splitting is slow, and seldom needed. The only printable white space is the plain space.
    is_plain = "\n" not in text and "\t" not in text if text.isascii() else text.isprintable()
    return text.strip() if is_plain and "  " not in text else " ".join(text.split())

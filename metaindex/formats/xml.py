"""Streams the records of an XML file, in flat memory and with no entity expansion."""

from collections.abc import Collection, Iterator
from typing import IO

from lxml import etree

from metaindex.errors import InputError

Element = etree._Element


def iter_records(
    stream: IO[bytes], name: str, roots: Collection[str], tags: Collection[str]
) -> Iterator[Element]:
    """Yields each element named in `tags`. It is emptied once the next one is asked for."""
    parser = etree.iterparse(
        stream,
        tag=tags,
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
        chunk_size=1 << 16,
    )
    checked = False
    try:
        for _, element in parser:
            if not checked:
                _check_document(element, name, roots)
                checked = True
            yield element
            element.clear()
            parent = element.getparent()
            while parent is not None and element.getprevious() is not None:
                del parent[0]
    except etree.XMLSyntaxError as error:
        cause = str(error.msg).split(", line ")[0]
        place = f", line {error.lineno}" if error.lineno else ""
        raise InputError(f"{name}{place}: the XML is cut off or corrupt ({cause})") from None
    if not checked and parser.root is not None:
        _check_document(parser.root, name, roots)


def _check_document(element: Element, name: str, roots: Collection[str]) -> None:
    tree = element.getroottree()
    if (root := tree.getroot().tag) not in roots:
        raise InputError(f"{name}: the XML root is <{root!s}>; expected <{next(iter(roots))}>")
    declarations = tree.docinfo.internalDTD
    if declarations is not None and declarations.entities():
        raise InputError(f"{name}: the DOCTYPE declares entities, which are never expanded")


def text_of(element: Element | None) -> str:
    """All the text inside an element, inline markup included, on one line."""
    if element is None:
        return ""
    text = "".join(element.itertext()) if len(element) else element.text or ""
    if text.isascii() and "\n" not in text and "\t" not in text and "  " not in text:
        return text.strip()
    return " ".join(text.split())

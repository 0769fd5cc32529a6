"""Reads MeSH: descriptor XML and ASCII, supplementary concept XML and qualifier XML."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import IO, Any

import pyarrow as pa

from metaindex.errors import InputError
from metaindex.formats.io.xml import Element, iter_records, text_of

# The field values of MeSH's DescriptorClass, which are all above 0, and ours for other records.
TOPICAL, PUBLICATION_TYPE, SUPPLEMENTARY, QUALIFIER = 1, 2, 0, -1

SCHEMA = pa.schema(
    [
        ("ui", pa.string()),
        ("name", pa.string()),
        ("record_class", pa.int32()),
        ("terms", pa.list_(pa.string())),
        ("tree_numbers", pa.list_(pa.string())),
        # The year that indexers began to use the heading, where the file says.
        ("introduced", pa.int32()),
        # For a supplementary concept, the UIs of the headings that it is indexed under.
        ("mapped_to", pa.list_(pa.string())),
        # Two-letter codes: of the qualifiers that a descriptor allows, or a qualifier's own.
        ("qualifiers", pa.list_(pa.string())),
    ]
)

ROOTS = ("DescriptorRecordSet", "SupplementalRecordSet", "QualifierRecordSet")
# Each kind of record: how its children's tags begin, its class, and where its qualifier codes are.
RECORDS = {
    "DescriptorRecord": ("Descriptor", TOPICAL, "AllowableQualifiersList/*/Abbreviation"),
    "SupplementalRecord": ("SupplementalRecord", SUPPLEMENTARY, None),
    "QualifierRecord": ("Qualifier", QUALIFIER, "ConceptList/*/TermList/*/Abbreviation"),
}
ROWS_PER_BATCH = 10_000

Record = dict[str, Any]


def read_mesh(stream: io.BufferedReader, name: str) -> pa.Table:
    """Reads any of the layouts into SCHEMA."""
    is_ascii = b"*NEWRECORD" in stream.peek(64)[:64]
    batches, rows = [], []
    for record in _ascii_records(stream, name) if is_ascii else _xml_records(stream, name):
        rows.append(record)
        if len(rows) == ROWS_PER_BATCH:
            batches.append(pa.RecordBatch.from_pylist(rows, SCHEMA))
            rows = []
    table = pa.Table.from_batches([*batches, pa.RecordBatch.from_pylist(rows, SCHEMA)])
    if not len(table):
        raise InputError(f"{name}: holds no MeSH records")
    return table


def year_in_name(name: str) -> int | None:
    """The MeSH year of a file named as NLM names them, such as desc2024.xml or d2019.bin."""
    year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", name.rsplit("/", 1)[-1])
    return int(year[0]) if year else None


def _record(place: str, ui: str, heading: str, terms: Iterable[str], **fields: Any) -> Record:
    if not ui or not heading:
        raise InputError(f"{place}: the MeSH record has no {'name' if ui else 'UI'}")
    return {"ui": ui, "name": heading, "terms": list(dict.fromkeys([heading, *terms])), **fields}


def _number(text: str | None) -> int | None:
    digits = (text or "").strip()[:4]
    return int(digits) if digits.isdecimal() else None


def _xml_records(stream: IO[bytes], name: str) -> Iterator[Record]:
    for record in iter_records(stream, name, ROOTS, tuple(RECORDS)):
        kind, record_class, codes = RECORDS[str(record.tag)]
        mapped = record.iterfind("HeadingMappedToList/*/DescriptorReferredTo/DescriptorUI")
        yield _record(
            f"{name}, line {record.sourceline}",
            text_of(record.find(f"{kind}UI")),
            text_of(record.find(f"{kind}Name/String")),
            _xml_terms(record),
            record_class=_number(record.get("DescriptorClass")) or record_class,
            tree_numbers=[text_of(number) for number in record.iter("TreeNumber")],
            introduced=_number(
                record.findtext("DateIntroduced/Year") or record.findtext("DateEstablished/Year")
            ),
            mapped_to=[text_of(ui).lstrip("*") for ui in mapped],
            qualifiers=[text_of(code) for code in record.iterfind(codes)] if codes else [],
        )


def _xml_terms(record: Element) -> Iterator[str]:
    for term in record.iter("Term"):
        yield from map(text_of, term.iterchildren("String"))


def _ascii_records(stream: IO[bytes], name: str) -> Iterator[Record]:
    fields: defaultdict[str, list[str]] = defaultdict(list)
    start = 0
    for number, raw in enumerate(stream, 1):
        try:
            line = raw.decode("utf-8-sig").strip()
        except UnicodeDecodeError:
            raise InputError(f"{name}, line {number}: the text is not UTF-8") from None
        if line == "*NEWRECORD":
            if start:
                yield _ascii_record(fields, f"{name}, line {start}")
            fields, start = defaultdict(list), number
        elif line:
            key, _, value = line.partition(" = ")
            fields[key].append(value)
    yield _ascii_record(fields, f"{name}, line {start}")


def _ascii_record(fields: defaultdict[str, list[str]], place: str) -> Record:
    def first(key: str) -> str:
        return next(iter(fields[key]), "")

    if first("RECTYPE") not in ("", "D"):
        raise InputError(f"{place}: not a descriptor; give other records as XML")
    entries = fields["PRINT ENTRY"] + fields["ENTRY"]
    return _record(
        place,
        first("UI"),
        first("MH"),
        # Files of the 1990s separate an entry's subfields with a colon.
        (re.split(r"\||:(?=T\d{3}:)", entry)[0] for entry in entries),
        record_class=_number(first("DC")) or TOPICAL,
        tree_numbers=fields["MN"],
        introduced=_number(first("DX")),
        mapped_to=[],
        qualifiers=first("AQ").split(),
    )

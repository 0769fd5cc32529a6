"""Reads the vocabularies of search: NCI Thesaurus, NCBI Gene, HGNC, COSMIC and OMOP."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from metaindex.formats.io.source import Source

NCIT, OMOP, NCBI, HGNC, COSMIC, VARIANT = "ncit", "omop", "ncbi", "hgnc", "cosmic", "variant"
OMOP_SYNONYM = "omop-synonym"
THESAURUS_LINE = re.compile(r"C\d+\t")
HUMAN_TAXON = "9606"

Row = dict[str, str]


class Entry(NamedTuple):
    """A concept. A gene's id is its NCBI Gene number, its name is its symbol, and its synonyms
    are other symbols. A variant's id is its gene's symbol."""

    source: str
    id: str
    name: str
    synonyms: Sequence[str] = ()
    parents: Sequence[str] = ()
    full_names: Sequence[str] = ()


def read_knowledge(stream: io.BufferedReader, name: str) -> Iterator[Entry] | None:
    """None if the file is in none of the layouts."""
    source = Source(stream, name)
    first = re.split("[\r\n]", source.head().lstrip())[0]
    if THESAURUS_LINE.match(first):
        return _thesaurus(source)
    separator = max("\t,;", key=first.count)
    header = {_column(cell) for cell in first.split(separator)}
    for required, convert in LAYOUTS:
        if header >= set(required.split()):
            return (entry for row in _rows(source, separator) if (entry := convert(row)))
    return None


def _column(cell: str) -> str:
    return cell.strip().strip('"#').lower().replace(" ", "_")


def _rows(source: Source, separator: str) -> Iterator[Row]:
    # Tab-separated files leave quotes unbalanced, as in 5" catheter.
    quoting = csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_MINIMAL
    reader = csv.reader((line for _, line in source.lines()), delimiter=separator, quoting=quoting)  # type: ignore[arg-type]
    try:
        filled = (cells for cells in reader if any(cell.strip() for cell in cells))
        header = list(map(_column, next(filled)))
        for cells in filled:
            if len(cells) < 2:
                raise source.error(reader.line_num, f"the row lacks the {len(header)} columns")
            yield dict(zip(header, chain(cells, [""] * len(header)), strict=False))
    except csv.Error as error:
        raise source.error(reader.line_num, f"the row cannot be read ({error})") from None


def _list(*cells: str, separator: str = "|") -> list[str]:
    items = (item.strip() for cell in cells for item in cell.strip('"').split(separator))
    return list(dict.fromkeys(item for item in items if item not in ("", "-")))


def _thesaurus(source: Source) -> Iterator[Entry]:
    for number, line in source.lines():
        cells = line.rstrip("\n").split("\t")
        if not line.strip():
            continue
        if len(cells) < 4 or not (terms := _list(cells[3])):
            raise source.error(number, "expected a code, an IRI, parents and synonyms")
        status, semantic_type = [*cells, "", "", "", ""][6:8]
        is_neoplasm = not semantic_type or "Neoplastic Process" in semantic_type
        if is_neoplasm and "Retired" not in status:
            yield Entry(NCIT, cells[0], terms[0], terms[1:], _list(cells[2]))


def _ncbi_gene(row: Row) -> Entry | None:
    if row["tax_id"] != HUMAN_TAXON or row.get("type_of_gene") == "biological-region":
        return None
    names = _list(row["description"], row.get("other_designations", ""))
    return Entry(NCBI, row["geneid"], row["symbol"], _list(row["synonyms"]), full_names=names)


def _hgnc_gene(row: Row) -> Entry | None:
    if row.get("status", "Approved") != "Approved":
        return None
    aliases = _list(row.get("alias_symbol", ""), row.get("prev_symbol", ""))
    names = _list(row["name"], row.get("alias_name", ""), row.get("prev_name", ""))
    return Entry(HGNC, row.get("entrez_id", ""), row["symbol"], aliases, full_names=names)


def _census_gene(row: Row) -> Entry:
    # COSMIC lists database accessions among the synonyms; no text uses them, so they do no harm.
    aliases = _list(row["synonyms"], separator=",")
    names = _list(row.get("name", ""))
    return Entry(COSMIC, row.get("entrez_geneid", ""), row["gene_symbol"], aliases, (), names)


def _cosmic_variant(row: Row) -> Entry | None:
    protein, coding = row["mutation_aa"].removeprefix("p."), row["mutation_cds"]
    if not protein or not coding or "?" in protein + coding:
        return None
    # Rows for other transcripts are named like BRAF_ENST00000288602, and number residues apart.
    gene = row.get("gene_name") or row.get("gene_symbol", "")
    return None if "_" in gene else Entry(VARIANT, gene, protein, [coding.removeprefix("c.")])


def _omop_concept(row: Row) -> Entry | None:
    is_current = row["domain_id"] == "Condition" and not row.get("invalid_reason")
    if not is_current or row.get("standard_concept", "S") != "S":
        return None
    return Entry(OMOP, row["concept_id"], row["concept_name"])


def _omop_synonym(row: Row) -> Entry:
    return Entry(OMOP_SYNONYM, row["concept_id"], row["concept_synonym_name"])


LAYOUTS: Iterable[tuple[str, Callable[[Row], Entry | None]]] = (
    ("tax_id geneid symbol synonyms description", _ncbi_gene),
    ("hgnc_id symbol name", _hgnc_gene),
    ("mutation_cds mutation_aa", _cosmic_variant),
    ("gene_symbol synonyms", _census_gene),
    ("concept_id concept_name domain_id", _omop_concept),
    ("concept_id concept_synonym_name", _omop_synonym),
)

"""Stores MeSH in the `descriptors` table, a year at a time, and reads the vocabulary back."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from metaindex.errors import InputError
from metaindex.formats.io.streams import checksum_of, open_bytes
from metaindex.formats.vocabularies.mesh import (
    QUALIFIER,
    SCHEMA,
    SUPPLEMENTARY,
    TOPICAL,
    read_mesh,
    year_in_name,
)
from metaindex.pipeline.spark.files import InputFile
from metaindex.pipeline.spark.tables import frame_of, read, replace
from metaindex.progress import note
from metaindex.workspace import storage
from metaindex.workspace.tables import CITATIONS, DESCRIPTORS
from metaindex.workspace.workspace import Workspace

NO_MESH = (
    "No MeSH descriptors are loaded. A small training with MeSH headings uses the built-in model's."
    " Otherwise the vocabulary is the citations' own headings: lookup has no entry terms, the"
    " indexing policy has no tree, and a heading that no citation carries is never assigned. To"
    " add them: metaindex download mesh DIR, then ingest --mesh FILE."
)
# A record's kind is its class, but all the classes of descriptor are one kind.
KINDS = {TOPICAL: "descriptors", SUPPLEMENTARY: "supplementary concepts", QUALIFIER: "qualifiers"}
KIND = f"least(record_class, {TOPICAL})"


class Edition(NamedTuple):
    """The unit that a MeSH file replaces: one year's records of one kind."""

    year: int
    kind: int

    def __str__(self) -> str:
        return f"MeSH {self.year} {KINDS[self.kind]}" if self.year else f"MeSH {KINDS[self.kind]}"

    @property
    def predicate(self) -> str:
        return f"year = {self.year} AND {KIND} = {self.kind}"


class Mesh(NamedTuple):
    # Records of every kind, in formats.mesh.SCHEMA.
    records: pa.Table
    # 0 if the file's name gave none. None where citations' own headings stand in for a file.
    year: int | None


def read_editions(files: Sequence[InputFile]) -> tuple[dict[Edition, pa.Table], list[str]]:
    """Rows for `descriptors`, and why any file was refused. MeSH is small enough for the driver."""
    parts: defaultdict[Edition, list[pa.Table]] = defaultdict(list)
    refusals = []
    for file in files:
        try:
            rows = _read_file(file)
        except InputError as error:
            refusals.append(str(error))
            continue
        kind = min(rows["record_class"][0].as_py(), TOPICAL)
        parts[Edition(rows["year"][0].as_py(), kind)].append(rows)
    editions = {edition: pa.concat_tables(tables) for edition, tables in parts.items()}
    return {edition: _last_of_each_ui(rows) for edition, rows in editions.items()}, refusals


def _read_file(file: InputFile) -> pa.Table:
    with storage.local_copy(file.uri) as path, open_bytes(path, file.name) as stream:
        rows = read_mesh(stream, file.name)
        checksum = checksum_of(path, file.name)
    return with_source(rows, year_in_name(file.base_name) or 0, file.base_name, checksum)


def with_source(records: pa.Table, year: int, file_name: str, checksum: str) -> pa.Table:
    """MeSH's records as rows of `descriptors`."""
    source = {"year": pa.scalar(year, pa.int32()), "source_file": file_name, "checksum": checksum}
    for name, value in source.items():
        records = records.append_column(name, pa.repeat(value, len(records)))
    return records.select(DESCRIPTORS.names)


def _last_of_each_ui(rows: pa.Table) -> pa.Table:
    last = {ui: number for number, ui in enumerate(rows["ui"].to_pylist())}
    return rows if len(last) == len(rows) else rows.take(sorted(last.values()))


def stored_editions(workspace: Workspace) -> dict[Edition, set[str]]:
    """Each edition in the workspace, with the checksums of the files that it came from."""
    editions: defaultdict[Edition, set[str]] = defaultdict(set)
    if workspace.has(DESCRIPTORS):
        # Rows that lack a field came from an older parser, and so from no file of today's.
        current = "if(qualifiers IS NULL, '', checksum)"
        sources = read(workspace, DESCRIPTORS).selectExpr("year", KIND, current)
        for year, kind, checksum in sources.distinct().collect():
            editions[Edition(year, kind)].add(checksum)
    return dict(editions)


def store_editions(workspace: Workspace, editions: dict[Edition, pa.Table]) -> list[Edition]:
    """Writes, in one commit, the editions that differ from those stored, and returns them."""
    stored = stored_editions(workspace)
    changed = [
        edition
        for edition, rows in editions.items()
        if stored.get(edition) != set(pc.unique(rows["checksum"]).to_pylist())
    ]
    if changed:
        rows = pa.concat_tables([editions[edition] for edition in changed])
        predicate = " OR ".join(f"({edition.predicate})" for edition in changed)
        replace(workspace, DESCRIPTORS, frame_of(DESCRIPTORS, rows), predicate)
    for edition in editions:
        newest = max(e for e in (*stored, *editions) if e.kind == edition.kind)
        if newest != edition:
            hint = "" if edition.year else "; to use them, put their year in the file's name"
            note(f"{edition} are stored, but {newest} remain in use{hint}")
    return changed


def load_mesh(workspace: Workspace, citations: DataFrame | None = None) -> Mesh:
    """The newest records. With no descriptors, the headings of `citations`, or of all, stand in."""
    newest = {edition.kind: edition for edition in sorted(stored_editions(workspace))}
    parts = []
    if newest:
        wanted = " OR ".join(f"({edition.predicate})" for edition in newest.values())
        rows = read(workspace, DESCRIPTORS).where(wanted).select(SCHEMA.names).toArrow()
        parts.append(rows.cast(SCHEMA))
    descriptors = newest.get(TOPICAL)
    if descriptors is None:
        note(NO_MESH)
        parts.append(
            _from_citations(read(workspace, CITATIONS) if citations is None else citations)
        )
    return Mesh(pa.concat_tables(parts).sort_by("ui"), descriptors.year if descriptors else None)


def _from_citations(citations: DataFrame) -> pa.Table:
    pairs = citations.selectExpr("inline(arrays_zip(heading_uis, heading_names))")
    uses = pairs.groupBy("heading_uis", "heading_names").count().toArrow()
    # Sorted, so that ties between spellings fall the same way at any partition count.
    counted = sorted(zip(*uses.to_pydict().values(), strict=True))
    ui_of = {name.lower(): ui for ui, name, _ in counted if ui}
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for ui, name, count in counted:
        if ui or name:
            # A heading that no file gives a UI for is known by its name.
            spellings[ui or ui_of.setdefault(name.lower(), name)][name] += count
    records = []
    for ui, names in spellings.items():
        terms = [name for name, _ in names.most_common() if name] or [ui]
        fixed = {"record_class": TOPICAL, "tree_numbers": [], "mapped_to": [], "qualifiers": []}
        records.append({"ui": ui, "name": terms[0], "terms": terms, **fixed})
    return pa.Table.from_pylist(records, SCHEMA)

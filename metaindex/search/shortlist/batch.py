"""Reads a file of patients: a table with a row for each, or TREC's topics."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from metaindex.errors import InputError
from metaindex.formats.io.delimited import read_delimited
from metaindex.formats.io.source import Source
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.io.tables import Layout, Row
from metaindex.formats.io.values import as_text
from metaindex.formats.io.xlsx import read_xlsx
from metaindex.formats.search.trec import read_topics
from metaindex.progress import note
from metaindex.search.patient import Patient

COLUMNS = {
    "id": "id patientid patient case caseid name mrn",
    "disease": "disease diagnosis cancer cancertype tumor tumour tumortype tumourtype",
    "gene": "gene genes findings finding biomarkers biomarker molecularfindings mutations",
    "age": "age ageyears",
    "sex": "sex gender",
    "stage": "stage",
    "prior": "prior priortherapies priortherapy priortreatments priortreatment therapies",
}
MAX_PATIENTS = 10_000


class Case(NamedTuple):
    name: str
    place: str
    patient: Patient


class _Columns(Layout):
    """Remembers the header's other columns, since one of them may hold findings."""

    ignored: Sequence[str] = ()

    def positions(self, header: Sequence[object]) -> dict[str, int]:
        found = super().positions(header)
        self.ignored = [str(c) for at, c in enumerate(header) if c and at not in found.values()]
        return found


def read_cases(path: Path, as_typed: bool = False) -> list[Case]:
    cases: dict[str, Case] = {}
    for case in _cases(path):
        if cases.setdefault(case.name, case) is not case:
            raise InputError(f"{case.place}: the id {case.name!r} is given twice")
        if len(cases) > MAX_PATIENTS:
            raise InputError(f"{path}: holds more than {MAX_PATIENTS:,} patients")
    if not cases:
        raise InputError(f"{path}: holds no patient")
    return [c._replace(patient=replace(c.patient, as_typed=as_typed)) for c in cases.values()]


def _cases(path: Path) -> Iterator[Case]:
    layout = _Columns(COLUMNS, [["disease"]])
    with open_bytes(path, str(path)) as stream:
        source = Source(stream, str(path))
        head = source.head().lstrip()
        if head.startswith("<"):
            yield from (Case(t.number, t.place, Patient.from_topic(t)) for t in read_topics(path))
            return
        rows = (read_xlsx if head.startswith("PK\x03") else read_delimited)(source, layout)
        for number, row in enumerate(rows, 1):
            yield _case(row, number, f"{path}, line {row.line}")
    if layout.ignored:
        note(f"{path}: these columns are not read: {', '.join(layout.ignored)}")


def _case(row: Row, number: int, place: str) -> Case:
    # A line break in a cell stands between findings.
    cells = {role: as_text(value).strip() for role, value in row.values.items()}
    name = cells.pop("id", "") or f"patient {number}"
    try:
        if row.problem:
            raise InputError(row.problem)
        return Case(name, place, Patient.parse(**cells))  # type: ignore[arg-type]
    except InputError as error:
        raise InputError(f"{place}: {error}") from None

"""One call for a patient's shortlist. docs/search/README.md describes it."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from pathlib import Path
from typing import Any

from metaindex.formats.search.documents import ABSTRACTS, TRIALS
from metaindex.search.patient import Patient
from metaindex.search.presets import DEFAULT, Preset, find_presets
from metaindex.search.results import Result, find_results
from metaindex.search.searcher import Searcher
from metaindex.search.shortlist.filters import Filters, Values


@dataclass(frozen=True)
class Shortlist:
    patient: Patient
    filters: Filters
    # For each kind of document that was searched.
    results: dict[str, list[Result]]
    # The patient's name in a file of patients.
    name: str = ""

    @property
    def trials(self) -> list[Result]:
        return self.results.get(TRIALS, [])

    @property
    def abstracts(self) -> list[Result]:
        return self.results.get(ABSTRACTS, [])

    def as_dict(self) -> dict[str, Any]:
        listed = {task: list(map(asdict, results)) for task, results in self.results.items()}
        return ({"id": self.name} if self.name else {}) | {
            "patient": asdict(self.patient),
            **listed,
        }

    def save(self, path: str | Path) -> None:
        """Writes the printable report."""
        from metaindex.search.shortlist.report import write_report

        write_report([self], Path(path))


def search(
    workspace: str | Path | Searcher,
    disease: str,
    gene: str | Iterable[str] = "",
    age: str | float | None = None,
    sex: str | None = None,
    *,
    stage: str | int | None = None,
    prior: str | Iterable[str] = "",
    as_typed: bool = False,
    task: str | None = None,
    limit: int = 10,
    open_only: bool = False,
    status: Values = (),
    phase: Values = (),
    study_type: Values = (),
    country: Values = (),
    since: str | int | date | None = None,
    until: str | int | date | None = None,
) -> Shortlist:
    """The arguments are the options of `metaindex search query`.

    For many patients, give a `Searcher` in place of the workspace, so that it is opened once.
    """
    gene, age, sex, stage, prior = map(as_text, (gene, age, sex, stage, prior))
    patient = Patient.parse(disease, gene, age, sex, stage, prior, as_typed)
    filters = Filters.parse(status, phase, study_type, country, since, until, open_only)
    searcher = workspace if isinstance(workspace, Searcher) else Searcher(workspace)
    return shortlist(searcher, patient, find_presets(DEFAULT, task), limit, filters)


def shortlist(
    searcher: Searcher,
    patient: Patient,
    presets: Sequence[Preset],
    limit: int,
    filters: Filters,
    name: str = "",
) -> Shortlist:
    served = [preset for preset in presets if preset.task in searcher.indexes] or presets
    results = {p.task: find_results(searcher, patient, p, limit, filters=filters) for p in served}
    return Shortlist(patient, filters, results, name)


def as_text(value: object) -> str:
    """A list's items are kept apart, so that none takes its state from another."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "; ".join(map(str, value))
    return "" if value is None else str(value)

"""A patient's results as a reader wants them: with passages, reasons and a trial's limits."""

from dataclasses import dataclass, replace

from metaindex.formats.search.documents import TRIALS, Document
from metaindex.search.index import fields
from metaindex.search.patient import Patient, eligibility
from metaindex.search.presets import Preset
from metaindex.search.query.plan import NOT_EXCLUDED
from metaindex.search.query.tree import Every, Tags, Without
from metaindex.search.ranking.passages import Passage, passages
from metaindex.search.searcher import Searcher


@dataclass(frozen=True)
class TrialFacts:
    status: str
    # "within limits" or "unknown", for age, sex and overall.
    eligibility: dict[str, str]
    stated_ages: str
    stated_sex: str | None
    # The trial names the patient's disease or alteration only to exclude it.
    may_exclude: bool


@dataclass(frozen=True)
class Result:
    id: str
    score: float
    title: str
    venue: str
    year: int | None
    url: str | None
    passages: list[Passage]
    # What each clause added to the score, largest first.
    why: dict[str, float]
    trial: TrialFacts | None


def find_results(
    searcher: Searcher, patient: Patient, preset: Preset, limit: int = 10, open_only: bool = False
) -> list[Result]:
    """`open_only` leaves out the trials that are known to take no more patients."""
    index = searcher.index(preset.task)
    expansion = searcher.expand(patient, preset)
    plan = preset.plan(expansion)
    if open_only:
        is_open = Without(Tags(fields.FLAGS, (fields.NOT_ENROLLING,)))
        plan = replace(plan, required=Every((plan.required, is_open)))
    hits = dict(searcher.rank_plan(plan, preset, limit))
    documents, parts = index.documents(list(hits)), plan.parts(preset.weights(plan))
    scores = index.clause_scores(list(parts.values()), list(hits)).round(3).tolist()
    results = []
    for document, shown, row in zip(documents, passages(expansion, documents), scores, strict=True):
        added = sorted(zip(parts, row, strict=True), key=lambda part: -part[1])
        why = {name: value for name, value in added if value}
        may_exclude = NOT_EXCLUDED in parts and NOT_EXCLUDED not in why
        facts = _facts(patient, document, may_exclude) if preset.task == TRIALS else None
        year = document.date.year if document.date else None
        about = document.title, document.venue, year, _url(document)
        results.append(Result(document.id, hits[document.id], *about, shown, why, facts))
    return results


def _facts(patient: Patient, trial: Document, may_exclude: bool) -> TrialFacts:
    verdicts = eligibility(patient, trial)
    return TrialFacts(trial.status, verdicts, trial.stated_ages, trial.sex, may_exclude)


def _url(document: Document) -> str | None:
    if document.task == TRIALS:
        return f"https://clinicaltrials.gov/study/{document.id}"
    return f"https://pubmed.ncbi.nlm.nih.gov/{document.id}/" if document.id.isdecimal() else None

"""A patient's results as a reader wants them: with passages, reasons and a trial's limits."""

from dataclasses import dataclass

from metaindex.formats.documents import TRIALS, Document
from metaindex.search.passages import Passage, passages
from metaindex.search.patient import Patient, eligibility
from metaindex.search.presets import Preset
from metaindex.search.searcher import Searcher

NOT_EXCLUDED = "not excluded/criteria"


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
    searcher: Searcher, patient: Patient, preset: Preset, limit: int = 10
) -> list[Result]:
    index = searcher.index(preset.task)
    expansion = searcher.expand(patient, preset)
    plan = preset.plan(expansion)
    hits = searcher.rank_plan(plan, preset, limit)
    ids = [identifier for identifier, _ in hits]
    documents, weights = index.documents(ids), preset.weights(plan)
    scores = index.clause_scores(list(plan.clauses.values()), ids).tolist()
    results = []
    for (_, score), document, shown, row in zip(
        hits, documents, passages(expansion, documents), scores, strict=True
    ):
        clauses = dict(zip(plan.clauses, row, strict=True))
        added = ((name, round(value * weights[name], 3)) for name, value in clauses.items())
        why = {name: value for name, value in sorted(added, key=lambda a: -a[1]) if value}
        facts = _facts(patient, document, clauses) if preset.task == TRIALS else None
        year = document.date.year if document.date else None
        heading = document.id, score, document.title, document.venue, year, _url(document)
        results.append(Result(*heading, shown, why, facts))
    return results


def _facts(patient: Patient, trial: Document, clauses: dict[str, float]) -> TrialFacts:
    may_exclude = clauses.get(NOT_EXCLUDED) == 0
    verdicts = eligibility(patient, trial)
    return TrialFacts(trial.status, verdicts, trial.stated_ages, trial.sex, may_exclude)


def _url(document: Document) -> str | None:
    if document.task == TRIALS:
        return f"https://clinicaltrials.gov/study/{document.id}"
    return f"https://pubmed.ncbi.nlm.nih.gov/{document.id}/" if document.id.isdecimal() else None

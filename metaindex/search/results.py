"""A patient's results as a reader wants them: with passages, reasons and a trial's limits."""

from dataclasses import dataclass, replace

from metaindex.errors import WorkspaceError
from metaindex.formats.search.documents import TRIALS, Document
from metaindex.progress import note
from metaindex.search.engines import Hits
from metaindex.search.index import fields, store
from metaindex.search.patient import Patient, eligibility
from metaindex.search.presets import Preset
from metaindex.search.query.default import NOT_EXCLUDED, NOT_OPPOSITE
from metaindex.search.query.expansion import Expansion
from metaindex.search.query.plan import Plan
from metaindex.search.ranking.passages import Passage, passages
from metaindex.search.searcher import MAX_RESULTS, Searcher, below_zero
from metaindex.search.shortlist.filters import COUNTRY, Filters, is_closed, normal
from metaindex.search.shortlist.reasons import Reason
from metaindex.search.shortlist.weighing import Weighing, weigh

CONTRADICTS = "contradicts the patient/criteria"
# How many times the wanted number of results are read, at most, to replace those set aside.
DEEPEST = 16


@dataclass(frozen=True)
class TrialFacts:
    status: str
    # "within limits" or "unknown", for age, sex and overall.
    eligibility: dict[str, str]
    stated_ages: str
    stated_sex: str | None
    # The trial contradicts the patient, or names their disease only to exclude it.
    may_exclude: bool
    phases: list[str]
    study_type: str
    # Those in the countries that were asked for come first.
    sites: list[str]
    countries: list[str]
    # The sentences that speak for and against the patient.
    criteria: list[Reason]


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
    # Of publication, or of a trial's last update, as in 2024-06-30.
    date: str | None
    # The sentences that ask for, or are about, the opposite of the patient's status.
    contradictions: list[str]


def find_results(
    searcher: Searcher,
    patient: Patient,
    preset: Preset,
    limit: int = 10,
    open_only: bool = False,
    filters: Filters | None = None,
) -> list[Result]:
    """`open_only` leaves out the trials that are known to take no more patients."""
    filters = filters or Filters()
    filters = replace(filters, open_only=open_only or filters.open_only)
    _check_filters(searcher, filters, preset.task)
    index = searcher.index(preset.task)
    expansion = searcher.expand(patient, preset)
    plan = preset.plan(expansion).within(filters.query(preset.task))
    if preset.task == TRIALS:
        hits, read = _checked_trials(searcher, expansion, plan, preset, limit, filters)
    else:
        hits = searcher.rank_plan(plan, preset, limit)
        read = {d.id: (d, Weighing([], [])) for d in index.documents([name for name, _ in hits])}
    ids = [name for name, _ in hits]
    shares = index.shares(plan, preset.weights(plan), ids)
    marked = passages(expansion, [read[name][0] for name in ids])
    results = []
    for (name, score), shown, why in zip(hits, marked, shares, strict=True):
        document, weighing = read[name]
        # Unless the index has already found that it is not about the opposite status.
        if preset.task != TRIALS and (searcher.is_format_1 or NOT_OPPOSITE not in why):
            weighing = weigh(document, expansion)
        if score < 0:
            why[CONTRADICTS] = round(score - sum(why.values()), 3)
        may_exclude = score < 0 or (NOT_EXCLUDED in plan.fixed and NOT_EXCLUDED not in why)
        is_trial = preset.task == TRIALS
        facts = _facts(patient, document, may_exclude, weighing, filters) if is_trial else None
        year, day = (document.date.year, str(document.date)) if document.date else (None, None)
        about = document.title, document.venue, year, _url(document)
        results.append(Result(name, score, *about, shown, why, facts, day, weighing.contradictions))
    return results


def _check_filters(searcher: Searcher, filters: Filters, task: str) -> None:
    if searcher.is_format_1 and replace(filters, open_only=False) != Filters():
        raise WorkspaceError(f"the index is too old for these filters; {store.REINDEX}")
    for country in filters.values(COUNTRY) if task == TRIALS else ():
        if not any(
            searcher.index(task).frequencies(fields.FLAGS, [fields.facet(COUNTRY, country)])
        ):
            note(f"No trial in the index has a site in {country!r}; is that its name in English?")


def _checked_trials(
    searcher: Searcher,
    expansion: Expansion,
    plan: Plan,
    preset: Preset,
    limit: int,
    filters: Filters,
) -> tuple[Hits, dict[str, tuple[Document, Weighing]]]:
    """Reads each result, so that a trial which contradicts the patient comes last however it was
    ranked: the paper's presets, and an index of format 1, know nothing of statuses."""
    read: dict[str, tuple[Document, Weighing]] = {}
    depth = limit
    while True:
        hits = searcher.rank_plan(plan, preset, depth)
        new = searcher.index(preset.task).documents([name for name, _ in hits if name not in read])
        read |= {document.id: (document, weigh(document, expansion)) for document in new}
        kept = [hit for hit in hits if not (filters.open_only and is_closed(read[hit[0]][0]))]
        fitting = [hit for hit in kept if hit[1] >= 0 and not read[hit[0]][1].contradictions]
        is_all = len(hits) < depth or hits[-1][1] < 0 or depth >= min(DEEPEST * limit, MAX_RESULTS)
        if len(fitting) >= limit or is_all:
            last = [hit for hit in kept if hit[1] < 0 or read[hit[0]][1].contradictions]
            return (fitting + below_zero(last))[:limit], read
        depth = min(4 * depth, MAX_RESULTS)


def _facts(
    patient: Patient, trial: Document, may_exclude: bool, weighing: Weighing, filters: Filters
) -> TrialFacts:
    wanted = {c for c in set(trial.countries) if normal(c) in filters.values(COUNTRY)}
    places = sorted(
        zip(trial.sites, trial.countries, strict=True), key=lambda p: p[1] not in wanted
    )
    return TrialFacts(
        trial.status,
        eligibility(patient, trial),
        trial.stated_ages,
        trial.sex,
        may_exclude,
        list(trial.phases),
        trial.study_type,
        [", ".join(filter(None, place)) for place in places],
        list(dict.fromkeys(country for _, country in places if country)),
        weighing.reasons,
    )


def _url(document: Document) -> str | None:
    if document.task == TRIALS:
        return f"https://clinicaltrials.gov/study/{document.id}"
    return f"https://pubmed.ncbi.nlm.nih.gov/{document.id}/" if document.id.isdecimal() else None

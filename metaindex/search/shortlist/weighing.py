"""Finds the sentences of a record that speak for and against a patient."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from metaindex.formats.search.documents import TRIALS, Document
from metaindex.search.biomarkers import requirements
from metaindex.search.biomarkers.firmness import Force
from metaindex.search.biomarkers.histology import HISTOLOGY
from metaindex.search.biomarkers.markers import BY_SYMBOL
from metaindex.search.biomarkers.requirements import TITLE, Quote
from metaindex.search.biomarkers.statuses import Status, verdict
from metaindex.search.language.criteria import Criterion, criteria_of
from metaindex.search.query.expansion import Expansion
from metaindex.search.query.statuses import contradicts
from metaindex.search.shortlist import stages, therapies
from metaindex.search.shortlist.reasons import AGAINST, FOR, TO_CHECK, Reason

BIOMARKER = "biomarker"
SIDES = (AGAINST, FOR, TO_CHECK)
MOST_A_SIDE = 3


class Weighing(NamedTuple):
    # The sentences that ask for a status or a histology that the patient does not have.
    contradictions: list[str]
    reasons: list[Reason]


def weigh(document: Document, expansion: Expansion) -> Weighing:
    patient, known = expansion.patient, expansion.statuses
    is_trial = document.task == TRIALS
    criteria = criteria_of(document.criteria)
    quotes = (
        requirements.of_trial(document, criteria)
        if is_trial
        else requirements.of_abstract(document)
    )
    firm = (quote for quote in quotes if quote.force is Force.REQUIRED)
    refusals = [quote for quote in firm if contradicts(quote.requirement, known, document.task)]
    reasons = list(_of_biomarkers(quotes, refusals, known)) if is_trial else []
    sentences = [Criterion(document.title, TITLE, "", False), *criteria] * is_trial
    if patient.stage:
        reasons += stages.reasons(patient.stage, sentences)
    if patient.prior_therapies:
        reasons += therapies.reasons(patient.prior_therapies, sentences)
    return Weighing(list(dict.fromkeys(quote.sentence for quote in refusals)), _foremost(reasons))


def _of_biomarkers(
    quotes: Sequence[Quote], refusals: Sequence[Quote], known: Sequence[Status]
) -> Iterator[Reason]:
    by_sentence = defaultdict(list)
    for quote in quotes:
        if quote.requirement[0].what != HISTOLOGY:
            by_sentence[quote.section, quote.sentence].append(quote)
    for quote in refusals:
        topic = HISTOLOGY if quote.requirement[0].what == HISTOLOGY else BIOMARKER
        yield Reason(AGAINST, topic, quote.section, quote.sentence)
    # Another cohort's status is no reason for doubt where the patient's own is invited.
    is_invited = any(verdict(q.requirement, known) for q in quotes if q.force is Force.ACCEPTED)
    doubted = (Force.UNCLEAR,) if is_invited else (Force.UNCLEAR, Force.ACCEPTED)
    for place, own in by_sentence.items():
        if any(quote.sentence == place[1] for quote in refusals):
            continue
        verdicts = [(quote.force, verdict(quote.requirement, known)) for quote in own]
        # The trial needs a result that was not given.
        is_open = any(
            force is Force.REQUIRED and met is None and quote.requirement[0].marker in BY_SYMBOL
            for quote, (force, met) in zip(own, verdicts, strict=True)
        )
        if not is_open and any(met and force is not Force.UNCLEAR for force, met in verdicts):
            yield Reason(FOR, BIOMARKER, *place)
        elif is_open or any(met is False and force in doubted for force, met in verdicts):
            yield Reason(TO_CHECK, BIOMARKER, *place)


def _foremost(reasons: Sequence[Reason]) -> list[Reason]:
    """All that speak against, and a few of the others on each topic. Criteria outrank titles."""
    kept: dict[tuple[str, str], list[Reason]] = defaultdict(list)
    for reason in sorted(
        dict.fromkeys(reasons), key=lambda r: (SIDES.index(r.side), r.section == TITLE)
    ):
        alike = kept[reason.side, reason.topic]
        is_repeat = alike and reason.section in (TITLE, requirements.CONDITIONS)
        if not is_repeat and (reason.side == AGAINST or len(alike) < MOST_A_SIDE):
            alike.append(reason)
    return [reason for alike in kept.values() for reason in alike]

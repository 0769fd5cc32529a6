"""What a trial requires of every patient, and which status an abstract is about.

A trial is set aside only on a requirement that nothing else in its record relaxes, so a trial with
a cohort for each status requires neither.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import filterfalse
from typing import NamedTuple

from metaindex.formats.search.documents import Document
from metaindex.search.biomarkers import histology
from metaindex.search.biomarkers.firmness import COHORT
from metaindex.search.biomarkers.prose import DISEASE, count_diseases
from metaindex.search.biomarkers.statements import (
    Force,
    Place,
    statements,
)
from metaindex.search.biomarkers.statuses import Requirement, Status, verdict
from metaindex.search.language.criteria import (
    EXCLUSION,
    INCLUSION,
    Criterion,
    criteria_of,
    sentences,
)

TITLE, CONDITIONS = "title", "conditions"
OPENS_CHOICES = re.compile(
    rf"(?i)\b(?:one|any|either|1) (?:or more )?of\b|\b(?:if|for|either|eligible)\b|{COHORT.pattern}"
)
DEFINES_STATUS = re.compile(r"(?i)(?:posit|negat|express|amplif|mutat|status).*defined (?:as|by)")
MANY_CANCERS = re.compile(r"(?i)solid|(?:advanced|other|select\w*) (?:cancer|malig|tumo)")
INCLUSION_HEADING = re.compile(r"(?im)^.{0,40}(?<!non-)inclusion criteria(?:.{0,60}:|\W*$)")
HAS_SIGN = re.compile(
    r"[ -](?<=[A-Z\d)r].)(?:positive|negative|mutant|mutated|amplified|rearranged|low|high)"
    r"|wild|WT\b|MSS|MSI-H|TNBC|e.negative|[dp]MMR|[2R]\+"
)


class Quote(NamedTuple):
    """A statement with the sentence that makes it."""

    requirement: Requirement
    force: Force
    section: str
    sentence: str


def of_trial(trial: Document, criteria: Sequence[Criterion] | None = None) -> list[Quote]:
    """All its statements. Those that stay REQUIRED hold for every patient."""
    criteria = criteria_of(trial.criteria) if criteria is None else criteria
    quotes = [
        Quote(*statement, TITLE, title)
        for title in (trial.title, trial.official_title)
        for statement in statements(title, Place.TITLE)
    ]
    each = [statements(condition, Place.INCLUSION) for condition in trial.conditions]
    for condition, stated in zip(trial.conditions, each, strict=True):
        for statement in stated:
            # Conditions are alternatives.
            force = statement.force if all(statement in other for other in each) else Force.ACCEPTED
            quotes.append(Quote(statement.requirement, force, CONDITIONS, condition))
    quotes += _of_criteria(trial, criteria)
    wanted = ". ".join(c.text for c in criteria if not c.excludes and not c.text.startswith("No "))
    others = ". ".join([trial.official_title, *trial.conditions, wanted])
    titles = trial.title, trial.official_title, "; ".join(trial.conditions) * (len(each) == 1)
    for section, title in zip((TITLE, TITLE, CONDITIONS), titles, strict=True):
        found = histology.of_document(title, f"{trial.title}. {others}")
        quotes += [Quote((status,), Force.REQUIRED, section, title) for status in found]
    return _relaxed(quotes)


def _of_criteria(trial: Document, criteria: Sequence[Criterion]) -> Iterator[Quote]:
    has_cohorts = len(INCLUSION_HEADING.findall(trial.criteria)) > 1
    subject = trial.title if count_diseases(trial.title) else ", ".join(trial.conditions)
    is_basket = count_diseases(subject) > 1 or MANY_CANCERS.search(subject)
    for criterion in criteria:
        place = Place.EXCLUSION if criterion.excludes else Place.INCLUSION
        stated = statements(criterion.text, place)
        if not stated or DEFINES_STATUS.search(criterion.heading):
            continue
        # Where there are many cancers, a sentence that names one speaks for that one alone.
        is_for_some = (
            is_basket and DISEASE.search(criterion.text) and not MANY_CANCERS.search(criterion.text)
        )
        opens = COHORT if criterion.excludes else OPENS_CHOICES
        is_choice = (
            has_cohorts or is_for_some or criterion.is_choice or opens.search(criterion.heading)
        )
        weakest = Force.UNCLEAR if criterion.excludes else Force.ACCEPTED
        for requirement, force in stated:
            force = weakest if is_choice and force is Force.REQUIRED else force
            yield Quote(requirement, force, criterion.section, criterion.text)


def _relaxed(quotes: Sequence[Quote]) -> list[Quote]:
    """A requirement is only a choice if it would turn away a patient that the record invites."""
    together: dict[str, list[Status]] = defaultdict(list)
    for quote in quotes:
        # To refuse some who have a marker is not to invite those who lack it.
        if quote.force is Force.ACCEPTED or (
            quote.force is Force.REQUIRED and quote.section != EXCLUSION
        ):
            together[quote.sentence] += quote.requirement
    invited = [*together.values(), *([s] for s in set().union(*together.values()))]
    # "ER or PR positive" invites a patient who is only one of them.
    for choices in (q.requirement for q in quotes if q.section == INCLUSION):
        if len({s.marker for s in choices}) > 1 and all(s.holds for s in choices):
            invited += (
                [s, *(o.opposite() for o in choices if o.marker != s.marker)] for s in choices
            )
    refusing = {
        requirement
        for requirement in {quote.requirement for quote in quotes}
        if any(verdict(requirement, patient) is False for patient in invited)
    }
    return [
        quote._replace(force=max(quote.force, Force.ACCEPTED))
        if quote.requirement in refusing
        else quote
        for quote in quotes
    ]


def required(quotes: Sequence[Quote]) -> list[Requirement]:
    return list(dict.fromkeys(q.requirement for q in quotes if q.force is Force.REQUIRED))


def of_abstract(abstract: Document) -> list[Quote]:
    """REQUIRED marks the status of the patients or tumors that it is about.

    That is one which the title gives them, or the text gives them twice, with the other sign named
    nowhere. One sentence alone is often an aside.
    """

    def quotes(section: str, texts: Iterable[str]) -> list[Quote]:
        return [
            Quote(*said, section, text) for text in texts for said in statements(text, Place.TITLE)
        ]

    titled = quotes(TITLE, [abstract.title])
    found = _relaxed(titled)
    kinds = histology.of_document(abstract.title, "")
    found += [Quote((status,), Force.REQUIRED, TITLE, abstract.title) for status in kinds]
    if len(HAS_SIGN.findall(abstract.text)) < 2:
        return found
    text = sentences(abstract.text)
    signed = quotes("text", filter(HAS_SIGN.search, text))
    counts = Counter(quote.requirement for quote in set(signed) if quote.force is Force.REQUIRED)
    if repeated := [q for q in signed if q.force is Force.REQUIRED and counts[q.requirement] > 1]:
        every = titled + signed + quotes("text", filterfalse(HAS_SIGN.search, text))
        named = {(status.marker, status.holds) for quote in every for status in quote.requirement}
        found += [
            q for q in repeated if all((s.marker, not s.holds) not in named for s in q.requirement)
        ]
    return found

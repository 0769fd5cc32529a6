"""Reads what one sentence asks of biomarkers, as requirements."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise, product
from typing import NamedTuple

from metaindex.search.biomarkers import tokens as words
from metaindex.search.biomarkers.findings import Finding, findings_of
from metaindex.search.biomarkers.firmness import (
    ALLOWS,
    REFUSES,
    Force,
    Group,
    Place,
    of_exclusion,
    of_inclusion,
)
from metaindex.search.biomarkers.markers import (
    MUTATION,
    RECEPTORS,
    is_protein,
    usual_changes,
)
from metaindex.search.biomarkers.mentions import Mention
from metaindex.search.biomarkers.prose import (
    DISEASE,
    LISTS,
    count_diseases,
    stated_in,
    word_start,
)
from metaindex.search.biomarkers.states import ABSENT, PRESENT
from metaindex.search.biomarkers.statuses import Requirement, required_by
from metaindex.search.biomarkers.tokens import AND, COMMA, OR, SLASH


class Statement(NamedTuple):
    requirement: Requirement
    force: Force


LONGEST_SENTENCE, MOST_COMBINATIONS = 2_000, 64
# Most sentences have none of these, and are spared the reading.
HINT = re.compile(
    r"(?i:posit|negat|mut[aei]|express|amplif|wild|fusion\b|fusions|rearrang|transloc|delet|ficien"
    r"|methylat|alter[ea]|aberra|-activated|-driven|microsat|exon|-low|-high)"
    r"|MS[IS]|MMR|TNBC|TMB|HER|PD-?L1|ITD|[A-Z]\d{2,4}[A-Z]|V600|wt\b|WT\b|[A-Za-z\d)] ?\(?\+|t\(\d"
)
EITHER_WAY = word_start(r"regardless|irrespective|with or without|with and without")


def statements(sentence: str, place: Place) -> list[Statement]:
    if not HINT.search(sentence):
        return []
    text, found = stated_in(sentence[:LONGEST_SENTENCE])
    either = [Statement(r, Force.ACCEPTED) for m in found for r in _either_way(text, m)]
    groups = _groups([m for m in found if _requirements(text, m)])
    if not groups:
        return either
    is_refused = place is not Place.TITLE and bool(REFUSES.search(text))
    is_allowed = bool(ALLOWS.search(text)) and not is_refused and "only" not in text.lower()
    if is_refused or (place is Place.EXCLUSION and not is_allowed):
        return either + list(_excluded(text, groups))
    if is_allowed and re.search(r"(?i)\bnot\b|without|lack", text[: groups[0][0].start]):
        opposites = (r for m in chain(*groups) for r in _opposite(_requirements(text, m), m))
        return either + [Statement(requirement, Force.ACCEPTED) for requirement in opposites]
    forces = [
        Force.ACCEPTED if is_allowed else of_inclusion(text, g, groups, place) for g in groups
    ]
    return either + list(_included(text, groups, forces))


def _either_way(text: str, mention: Mention) -> Iterator[Requirement]:
    has_both = {words.POSITIVE, words.NEGATIVE} <= set(mention.cues)
    has_both |= words.WILD_TYPE in mention.cues and mention.has_choice
    if has_both or EITHER_WAY.search(text, max(mention.start - 30, 0), mention.end):
        for state in (PRESENT, ABSENT):
            subject = tuple(mention.symbols), tuple(mention.variants), tuple(mention.changes)
            yield from required_by(Finding(*subject, state))


def _requirements(text: str, mention: Mention) -> list[Requirement]:
    if any(_either_way(text, mention)):
        return []
    findings = findings_of(replace(mention, is_ambiguous=False))
    if mention.symbols == ["EGFR"] and not mention.changes and re.search("(?i)lung|NSCLC", text):
        findings = [replace(finding, changes=(MUTATION,)) for finding in findings]
    required = [requirement for finding in findings for requirement in required_by(finding)]
    is_plain_denial = findings and findings[0].state == ABSENT and not mention.changes
    # "EGFR-negative" surely rules out a mutation, and perhaps no more.
    is_vague = (
        len(findings) == 1 and not mention.variants and usual_changes(mention.symbols[-1])[1:]
    )
    return required[:1] if is_plain_denial and is_vague else required


def _groups(found: Sequence[Mention]) -> list[Group]:
    """Lists that share one state, such as "ALK, ROS1 or RET fusion"."""
    groups: list[Group] = []
    for mention in found:
        last = groups[-1][-1] if groups else None
        shares = last and (last.is_listed or (last.opener and last.opener is mention.opener))
        is_variant = last and last.symbols == mention.symbols and mention.variants and last.variants
        if (
            last
            and mention.joiner != words.STOP
            and (shares or (is_variant and last.cues == mention.cues))
        ):
            groups[-1].append(mention)
        else:
            groups.append([mention])
    return groups


def _any_of(choices: Sequence[list[Requirement]]) -> list[Requirement]:
    """Each choice is requirements that must all be met. So is the result."""
    combinations = islice(product(*choices), MOST_COMBINATIONS)
    return [tuple(dict.fromkeys(chain(*combination))) for combination in combinations]


def _of_group(text: str, group: Group) -> list[Requirement]:
    each = [_requirements(text, mention) for mention in group]
    is_denial = not any(status.holds for required in each for r in required for status in r)
    # "EGFR or ALK negative" means both, and "ER or PR negative" either.
    is_either = (
        group[-1].joiner == OR and not group[0].opener and set(group[0].symbols) <= RECEPTORS
    )
    # "EGFR and KRAS mutations" may mean either, and "CD5 and CD20 positive" means both.
    is_all = group[-1].joiner == AND and all(is_protein(m.symbols[-1]) for m in group)
    return list(chain(*each)) if is_all or (is_denial and not is_either) else _any_of(each)


def _included(text: str, groups: Sequence[Group], forces: Sequence[Force]) -> Iterator[Statement]:
    each = [_of_group(text, group) for group in groups]
    gaps = [text[one[-1].end : other[0].start] for one, other in pairwise(groups)]
    is_choice = [
        bool(
            re.search(r"(?i)\bor\b", gap)
            or (count_diseases(text) > 1 and DISEASE.search(gap) and LISTS.search(gap))
        )
        for gap in gaps
    ]
    last = max((at + 1 for at, choice in enumerate(is_choice) if choice), default=-1)
    # The last choice runs on through "and" and slashes, as in "TNBC or HR+/HER2-".
    while 0 <= last < len(gaps) and groups[last + 1][0].joiner in (SLASH, ""):
        last += 1
    choices: list[list[Requirement]] = []
    for at in range(last + 1):
        if at == 0 or is_choice[at - 1] or groups[at][0].joiner == COMMA:
            choices.append([])
        choices[-1] += each[at]
        yield from (Statement(r, max(forces[at], Force.ACCEPTED)) for r in each[at])
    if choices and set(forces[: last + 1]) == {Force.REQUIRED}:
        yield from (Statement(requirement, Force.REQUIRED) for requirement in _any_of(choices))
    for at in range(last + 1, len(groups)):
        yield from (Statement(requirement, forces[at]) for requirement in each[at])


def _excluded(text: str, groups: Sequence[Group]) -> Iterator[Statement]:
    force = of_exclusion(text, groups)
    combined: list[list[Requirement]] = []
    for group in groups:
        opposites = [
            r for mention in group for r in _opposite(_requirements(text, mention), mention)
        ]
        joins = group[0].joiner in (AND, SLASH, "") or not re.search(r"(?i)\bor\b", text)
        if len(group) > 1 and all(status.holds for r in opposites for status in r):
            # "ER and PR negative" refuses only those who are negative for both.
            opposites = _any_of([[requirement] for requirement in opposites])
        if combined and joins:
            combined[-1] = _any_of([combined[-1], opposites])
        else:
            combined.append(opposites)
    yield from (Statement(requirement, force) for requirement in chain(*combined))


def _opposite(required: Sequence[Requirement], mention: Mention) -> list[Requirement]:
    if len(required) > 1:
        return [tuple(requirement[0].opposite() for requirement in required)]
    is_vague = not mention.variants and mention.changes != [MUTATION]
    return [(status.opposite(),) for status in required[0][: 1 if is_vague else None]]

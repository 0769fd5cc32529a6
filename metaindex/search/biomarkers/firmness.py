"""Decides whether what a sentence says of a biomarker holds for every patient."""

import re
from collections.abc import Sequence
from enum import Enum, IntEnum, auto

from metaindex.search.biomarkers import tokens as words
from metaindex.search.biomarkers.mentions import Mention
from metaindex.search.biomarkers.prose import (
    BRACKETS,
    DISEASE,
    count_diseases,
    word_start,
)
from metaindex.search.biomarkers.tokens import Kind


class Force(IntEnum):
    """From the firmest to the weakest."""

    # Every patient must meet it.
    REQUIRED = auto()
    # Some patients may enter this way: it is of one cohort, or one of several choices.
    ACCEPTED = auto()
    # It hangs on a condition that only a reader can weigh.
    UNCLEAR = auto()


class Place(Enum):
    TITLE = auto()
    INCLUSION = auto()
    EXCLUSION = auto()


COHORT = word_start(
    r"(?:cohort|arm|part|strat[ua]m?|group|substudy|phase)s? (?:[A-Z]|\d+|I+)[ab]?\b|cohort"
    r"|stratum|expansion|escalation"
)
CONDITION = word_start(
    r"if\b|unless|except|other than|provided|in case|when\b|whether|prefer|relative|family"
    r"|(?<!\S)for (?:patients|subjects|participants|individuals|those|women)|either\b(?! by| in"
    r"| on)"
    r"|one (?:or more )?of\b|any of\b|(?:tissue|samples?|specimens?)\b.{0,40}\bfor\b"
)
CLAUSE = word_start(
    r"who\b|that\b|which\b|without|but\b|only\b|prior\b|previous|therapy|treat|received"
)
WHO_HAVE = word_start(
    r"(?:who|that) (?:is|are|ha\w+|harbo\w+|express\w*)\b(?! not| received| been| had)"
)
# "Ineligible for surgery" describes the patients who are wanted.
FOR_THIS = r"(?! for (?!th|study|enrol|inclu|partic|treatment on))"
ALLOWS = word_start(
    rf"allowed|permitted|eligible{FOR_THIS}|acceptable|(?:may|can) (?:also )?(?:be|enrol|partic)"
    rf"|not (?:be )?(?:required|exclu|mandat)"
)
REFUSES = word_start(
    rf"(?<!not )(?<!not be )(?:excluded|ineligible{FOR_THIS})|not (?:be )?(?:eligible{FOR_THIS}"
    rf"|allowed|permitted)"
)
DUTY = word_start(
    r"(?:must|should|will|need to|required to)\b(?! (?:be|have been) (?:confirm|document|determin"
    r"|demonstr|perform))"
)
IN_PART = word_start(r"excluded from (?!th|study|trial|partic|enrol)")
EXAMPLES = word_start(r"e\.g|such as|including|for example|i\.e")
# A denial that is not read as part of a mention may still reach it.
DENIAL = word_start(
    r"(?:no|not|never|(?<!or )without|excluding|negative (?:test|result)|free of)\b"
    r"(?:(?!\b(?:but|with|who|must|exists)\b)[^;:]){0,100}$"
)
OF_PATIENTS = word_start(
    r"(?:with|harbou?ring|carrying|having|has|have|that|who|whose|expressing)\b(?:(?!\b(?:of|on|to"
    r"|in|by|for)\b).)*$"
)
OF_DISEASE = re.compile(
    rf"(?i)(?:(?!\b(?:in|of|as|on|to|for|with|and|from)\b).){{0,70}}?(?:{DISEASE.pattern}|patients"
    rf"|subjects|carriers)"
)
NEXT_CHOICE = re.compile(
    r"(?i:\W*(?:and/)?or (?!(?:\w+ ){0,3}(?:by|amplif|FISH|ISH|IHC|gene|[23]\+|positive|overexp)))"
    r"|.* OR\b"
)
LAST_CHOICE = re.compile(r"(?i:\bor\W*(?:(?:with|be|have|has|an?|known|documented) )*$)|\bOR\b")
MORE_SCORES = re.compile(r"\W*(?:or |to )?\W*\d")

Group = list[Mention]


def of_inclusion(text: str, group: Group, groups: Sequence[Group], place: Place) -> Force:
    before, after = text[: group[0].start], text[group[-1].end :]
    if _may_be_denied(text, groups[0]) or (group[-1].scores and MORE_SCORES.match(after)):
        return Force.UNCLEAR
    doubts = [
        count_diseases(text) > max(len(groups), 1),
        group is groups[0] and LAST_CHOICE.search(BRACKETS.sub("", before)),
        group is groups[-1] and NEXT_CHOICE.match(BRACKETS.sub("", after)),
        EXAMPLES.search(BRACKETS.sub("", before)),
    ]
    if place is Place.TITLE:
        # "BRAF mutations in melanoma" is a subject, and "BRAF-mutant melanoma" a population.
        says_whom = [
            OF_PATIENTS.search(before),
            OF_DISEASE.match(after),
            group[0].opener and group[0].opener.kind is Kind.OPENER and DISEASE.search(before),
            re.match(r"(?i)(?:over-?)?expressing|.*carriers", text[group[0].start :]),
            group[-1].has_state and DISEASE.search(before[-12:]),
        ]
        doubts.append(not any(says_whom))
    else:
        doubts += [COHORT.search(text), CONDITION.search(before), DUTY.search(after)]
        # "Poor risk (Ph+)" gives an example, and "leukemia (Ph+)" a kind.
        doubts.append(before.endswith("(") and len(groups) == 1 and not DISEASE.search(before))
        doubts.append(before.lower().endswith(("(must be ", "(if ")))
        doubts.append(
            re.search(
                r"(?i)\b(?:if\b|unless|required for (?!all|th|enrol|elig))", BRACKETS.sub("", after)
            )
        )
        doubts.append(re.search(r"(?i)(?:therapy|treatment|regimens?) for\W*$", before))
    return Force.ACCEPTED if any(doubts) else Force.REQUIRED


def of_exclusion(text: str, groups: Sequence[Group]) -> Force:
    around = f"{text[: groups[0][0].start]} {text[groups[-1][-1].end :]}"
    outside = REFUSES.sub("", BRACKETS.sub("", around))
    doubts = (
        CONDITION.search(text),
        COHORT.search(text),
        ALLOWS.search(outside),
        IN_PART.search(text),
    )
    is_unclear = any(doubts) or CLAUSE.search(WHO_HAVE.sub("", outside))
    return Force.UNCLEAR if is_unclear or _may_be_denied(text, groups[0]) else Force.REQUIRED


def _may_be_denied(text: str, first: Group) -> bool:
    found = DENIAL.search(BRACKETS.sub("", text[: first[0].start]))
    # "No prior therapy, HER2-positive" has a sign of its own, which a denial from afar leaves be.
    has_sign = bool(set(first[0].cues) - {words.DETECTED})
    return bool(found) and not (has_sign and found and ("," in found[0] or len(found[0]) > 35))

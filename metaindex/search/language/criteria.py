"""Splits a trial's eligibility criteria into inclusion and exclusion items."""

import re
from itertools import pairwise
from typing import NamedTuple

INCLUSION, EXCLUSION, UNSECTIONED = "inclusion", "exclusion", "unsectioned"

BULLET = re.compile(r"(?:[-*•]|\(?(?:\d{1,2}(?:\.\d{1,2})*|[a-zA-Z]|[IVX]{1,4})[.)]) +")
# The loose spellings take in "Inclusive", "eclusion" and "critieria".
KIND = (
    r"(?P<exclusion>non[- ]?inclusion|ex?c?lu[sc]+i?(?:ons?|ve|onary)|ineligibility)"
    r"|inclu[sc]+i?(?:ons?|ve)|eligibility"
)
CRITERIA = r"(?:cr[ie]\w*t\w*a|criterion|conditions?|requirements?)"
HEADING = re.compile(
    r"(?P<before>(?:[\w()/#&'.-]+[:,]? +){0,6}?)"
    rf"[\"*\[(]*(?:{KIND})\b(?P<criteria> +{CRITERIA})?",
    re.IGNORECASE,
)
# Words that make a heading part of a sentence, as in "does not meet inclusion criteria".
PROSE = re.compile(
    r"\b(no|not|none|any|all|meets?|meeting|met|fulfil\w*|satisf\w+|see|same|if|who|to|as|an?|is"
    r"|are|be|may|apply|applies|other|with|per|under|since|after|before|prior|at|of study)\b",
    re.IGNORECASE,
)
BOTH_KINDS = re.compile(r"inclusion\W+(and\W+|or\W+)?exclusion", re.IGNORECASE)
# A sentence that introduces a list, such as "Patients are excluded if they have:".
OPENS_EXCLUSIONS = re.compile(
    r"(?:(?:be|are|is) (?:excluded|ineligible)|not (?:be )?(?:eligible|included|enrolled)"
    r"|following exclusion criteria|exclusion criteria (?:are|include|will))\b[^.]*:$",
    re.IGNORECASE,
)
# The older layout of cancer trials lists requirements only, under these headings.
REQUIREMENTS = re.compile(r"(DISEASE|PATIENT) CHARACTERISTICS|PRIOR CONCURRENT THERAPY")
# A heading run into the text before it.
INLINE_HEADING = re.compile(
    r"(?<=[\w.;)] )(?<!Non )"
    r"(?=(?:EXCLUSION CRITERIA|Exclusion [Cc]riteria|Inclusion [Cc]riteria) ?:)"
    r"|(?<=[.;] )(?=Exclusion [Cc]riteria|EXCLUSION|Exclusions?:)"
)
LONGEST_HEADING = 12
SENTENCE_END = re.compile(r"(?<=[.?!])(?<!\b[pcv]\.)(?<!e\.g\.)(?<!i\.e\.)(?<!vs\.) (?=[A-Z(\[])")
# Older records run their criteria together, with only a capital to show where one begins.
RUN_ON = re.compile(
    r"(?<=[a-z\d)%+]) (?=[A-Z][a-z]+\b|CD\d\d[- ]?pos)|(?<=;) |(?<=following:) |(?<=criteria:) "
)
UNFINISHED = re.compile(
    r"\b(?:of|or|and|with|without|the|an?|for|in|by|to|is|be|have|has|no|not|any|known|if|express\w*"
    r"|confirmed|documented|positive for|negative for|[A-Z][a-z]+ [A-Z][a-z]+)$"
)
CONTINUES = re.compile(
    r"Pos|Neg|Recep|Mut|Wild|Hodgkin|Chromosome|Over|Ampl|Exon|High|Low|Cell"
    r"|Lymphoma|Leuka?emia|Cancer|Carcinoma"
)
NEXT_SET = re.compile(
    r" OR (?:Diagnos|Histolog|Cytolog|Patient|Newly|Stage|High|Relaps|Acute|Chronic)"
)
RUN_ON_LENGTH = 120
CHOICE = re.compile(r"\b(?:OR|or)\W*$")
# Where no indent marks the end of a list, its heading is taken to cover so many items.
LONGEST_LIST = 8
OPENING_CHARACTERS, LONGEST_HEADINGS = 30, 400


class Criteria(NamedTuple):
    inclusion: list[str]
    exclusion: list[str]
    # What comes before any heading. It states requirements, as inclusion items do.
    unsectioned: list[str]


class Criterion(NamedTuple):
    """One sentence of the criteria."""

    text: str
    section: str
    # The line that introduces its list, such as "One of the following:".
    heading: str
    # An "or" joins it to the item before or after.
    is_choice: bool

    @property
    def excludes(self) -> bool:
        return self.section == EXCLUSION


def criteria_of(text: str) -> list[Criterion]:
    split = split_criteria(text)
    sections = {INCLUSION: split.unsectioned + split.inclusion, EXCLUSION: split.exclusion}
    found, indents = [], _indents(text)
    for section, items in sections.items():
        heading, reach, depth, is_nested = "", 0, 0, False
        for before, item, after in zip(["", *items], items, [*items[1:], ""], strict=False):
            indent = indents.get(item[:OPENING_CHARACTERS], depth)
            if heading and indent > depth and (is_nested or reach == LONGEST_LIST):
                reach, is_nested = LONGEST_LIST, True
            elif is_nested:
                reach, is_nested = 0, False
            is_choice = any(CHOICE.search(i[-8:]) for i in (before, item))
            is_choice |= any(i[:3].upper() in ("OR", "OR ") for i in (item, after))
            parts = [part for whole in sentences(item) for part in _run_on_parts(whole)]
            for sentence in parts:
                # In older records, OR in capitals stands between whole sets of criteria.
                has_others = any(NEXT_SET.search(part) for part in parts if part is not sentence)
                found.append(
                    Criterion(sentence, section, heading * (reach > 0), is_choice or has_others)
                )
                if sentence.endswith(":"):
                    # A list inside another keeps the outer one's heading in force.
                    heading = f"{heading} {sentence}"[-LONGEST_HEADINGS:] if is_nested else sentence
                    reach, depth = LONGEST_LIST + 1, depth if is_nested else indent
            reach -= 1
    return found


def _indents(text: str) -> dict[str, int]:
    """How far each item is indented, by its opening."""
    indents = {}
    for line in text.splitlines():
        words = " ".join(line.split())
        bullet = BULLET.match(words)
        opening = words[bullet.end() if bullet else 0 :][:OPENING_CHARACTERS]
        indents[opening] = len(line) - len(line.lstrip())
    return indents


def _run_on_parts(text: str) -> list[str]:
    cuts = [0]
    for gap in RUN_ON.finditer(text) if len(text) > RUN_ON_LENGTH else ():
        part = text[max(cuts[-1], gap.start() - RUN_ON_LENGTH) : gap.start()]
        is_inside = part.count("(") > part.count(")") or UNFINISHED.search(part[-30:])
        # A denial, or a condition, governs what follows a semicolon.
        governs = part.endswith(";") and re.match(r"(?i)no\b|if\b|for\b|cohort|part|arm", part)
        if not (is_inside or governs or CONTINUES.match(text, gap.end())):
            cuts.append(gap.end())
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


def sentences(text: str) -> list[str]:
    return SENTENCE_END.split(text)


def split_criteria(text: str) -> Criteria:
    """The section may switch any number of times, since cohorts have lists of their own."""
    criteria = Criteria([], [], [])
    section = UNSECTIONED
    for item in _items(text):
        opened, content = _heading(item)
        section = opened or section
        if content:
            getattr(criteria, section).append(content)
    return criteria


def _items(text: str) -> list[str]:
    """Legacy text is indented and wrapped, with blank lines between items. Markdown is not."""
    lines = text.splitlines()
    is_wrapped = all(line.startswith(" ") for line in lines if line.strip())
    items: list[list[str]] = [[]]
    for line in (" ".join(line.split()) for line in lines):
        bullet = BULLET.match(line)
        if not line or bullet or not is_wrapped or (line[0].isupper() and _heading(line)[0]):
            items.append([])
        items[-1].append(line[bullet.end() :] if bullet else line)
    joined = (" ".join(item).strip() for item in items)
    return [part for item in joined if item for part in _at_inline_headings(item)]


def _at_inline_headings(item: str) -> list[str]:
    if "clusion" not in item.lower():
        return [item]
    # The item's own heading may have a prefix, as in "Donor Inclusion Criteria:".
    own = HEADING.match(item)
    start = own.end() if own and _heading(item)[0] and "." not in own["before"] else 0
    cuts = [found.start() for found in INLINE_HEADING.finditer(item, start)]
    return [item[first:last].strip() for first, last in pairwise([0, *cuts, len(item)])]


def _heading(item: str) -> tuple[str | None, str]:
    """The section that an item opens, if any, and what is left of the item."""
    if REQUIREMENTS.match(item):
        return INCLUSION, item.partition(":")[2].strip()
    if OPENS_EXCLUSIONS.search(item[-300:]):
        return EXCLUSION, item
    found = HEADING.match(item)
    if not found or PROSE.search(found["before"]):
        return None, item
    label, colon, content = item[found.end() :].partition(":")
    is_both = BOTH_KINDS.search(item[: found.end() + 20])
    section = EXCLUSION if found["exclusion"] and not is_both else INCLUSION
    words = len(label.split())
    if colon and words <= (LONGEST_HEADING if found["criteria"] else 0 if found["before"] else 4):
        return section, content.strip(" *")
    if not re.sub(r"\(.*\)", "", label).strip(" .*-)]") and (
        found["criteria"] or len(found["before"].split()) < 2
    ):
        return section, ""
    if found["criteria"] and len(found["before"].split()) < 3 and not is_both:
        is_sentence = re.match(r" *(?:[a-z]+ )?(?:may|apply|applies|is|are|as|that|must)\b", label)
        return (None, item) if is_sentence else (section, item[found.end() :].strip(" .-"))
    return None, item

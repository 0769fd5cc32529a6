"""Reads stages, and finds what a trial says of the patient's."""

import re
from collections.abc import Iterator, Sequence

from metaindex.errors import InputError
from metaindex.search.language.criteria import Criterion
from metaindex.search.shortlist.reasons import AGAINST, FOR, TO_CHECK, Reason

TOPIC = "stage"
NUMERALS = ("0", "I", "II", "III", "IV")
LETTERS = "ABCD"
# Every stage is a set of these, such as IIIA to IIID for stage III.
SUBSTAGES = [numeral + letter for numeral in NUMERALS for letter in LETTERS]
ONE = r"(?:IV|I{1,3}|[0-4])(?: ?(?-i:[A-D])|[a-d])?\d?\b"
LISTED = re.compile(
    rf"\bstages? ({ONE}(?:(?: ?(?:[-\u2013/,]|to|through|,? ?(?:and/or|or"
    rf"|and)) ?)(?:stage )?(?:{ONE}|(?-i:[B-D])\b))*)",
    re.IGNORECASE,
)
PART = re.compile(
    r"(?i)([-\u2013]|\bto\b|through)? ?(?:stage )?\b(?:(IV|I{1,3}|[0-4]) ?([A-D])?\d?|([B-D]))\b"
)
# Each phrase is looked for in what the ones before it have left.
PHRASES = (
    (
        r"non-?metastatic|(?:no|without) (?:evidence of )?(?:distant )?metasta\w+|\bM0\b"
        r"|\bearly(?![ -](?:phase|detect))|limited[ -]stage|\blocali[sz]ed\b",
        ("I", "III"),
    ),
    (r"locally[ -]advanced", ("III", "III")),
    (r"\bmetastatic|distant metasta\w+|\bM1\b|extensive[ -]stage", ("IV", "IV")),
    (r"\badvanced", ("III", "IV")),
)
# Such a sentence is about something other than the extent of the patient's cancer.
ASIDE = re.compile(
    r"(?i)brain|\bCNS\b|central nervous|mening|spinal|kidney disease|renal (?:disease|fail|insuf)"
    r"|NYHA|heart|hypertens|(?:another|other|second|prior|previous) (?:\w+ )?(?:malignan|cancer)"
    r"|(?:therap\w+|treatments?|regimens?|lines?)\b.{0,40}\b(?:for|in the) |biops|lesion|in situ"
)
CONDITIONAL = re.compile(r"(?i)\b(?:if|unless|except|who|that|prior|previous|history)\b")
# These describe a course of disease, which a patient of any stage may have.
ANY_STAGE = re.compile(r"(?i)recurren|relaps|unresectable|inoperable|refractory")


def read_stage(text: str) -> str:
    """As "IIIB", or as the phrase given, such as "metastatic"."""
    bare = re.sub(r"(?i)^stage\W*", "", " ".join(text.split()))
    if re.fullmatch(ONE, bare, re.IGNORECASE):
        return re.sub(r"^\d", lambda n: NUMERALS[int(n[0])], bare.upper().replace(" ", ""))
    bare = re.sub(r"^(limited|extensive)$", r"\1 stage", bare.lower())
    if any(
        re.fullmatch(pattern, bare.removesuffix(" stage"), re.I)
        or re.fullmatch(pattern, bare, re.I)
        for pattern, _ in PHRASES
    ):
        return bare
    raise InputError(f"the stage {text!r} is not like IV, IIIB, metastatic or 'locally advanced'")


def stage_in(disease: str) -> str:
    found = re.search(rf"(?i)\bstage {ONE}|(?:non-?)?metastatic|(?:locally )?advanced", disease)
    return read_stage(found[0]) if found else ""


def reasons(stage: str, sentences: Sequence[Criterion]) -> Iterator[Reason]:
    own = _substages(f"stage {stage}")
    stated = [
        (s, _substages(s.text))
        for s in sentences
        if s.section == "title" or not ASIDE.search(s.text)
    ]
    wanted = [(sentence, named) for sentence, named in stated if named and not _refuses(sentence)]
    for sentence, named in stated:
        if _refuses(sentence) and named & own:
            is_plain = own <= named and not CONDITIONAL.search(sentence.text)
            yield Reason(AGAINST if is_plain else TO_CHECK, TOPIC, sentence.section, sentence.text)
    # Numbered stages say more than a word such as "advanced".
    wanted = [pair for pair in wanted if LISTED.search(pair[0].text)] or wanted
    if wanted:
        sentence, named = max(reversed(wanted), key=lambda pair: len(pair[1] & own))
        is_open = named & own or ANY_STAGE.search(sentence.text)
        side = FOR if own <= named else TO_CHECK if is_open else AGAINST
        yield Reason(side, TOPIC, sentence.section, sentence.text)


def _refuses(sentence: Criterion) -> bool:
    """ "No distant metastasis" is itself a stage, which is wanted."""
    rest = re.sub(PHRASES[0][0], "", sentence.text, flags=re.IGNORECASE)
    is_denial = rest == sentence.text and re.match(
        r"(?i)no\b|.*\b(?:not (?:be )?eligible|excluded|must not)", rest
    )
    return sentence.excludes or bool(is_denial)


def _substages(text: str) -> set[str]:
    named: set[str] = set()
    for listed in LISTED.findall(text):
        numeral = last = ""
        for is_range, number, letter, lone_letter in PART.findall(listed):
            numeral = NUMERALS[int(number)] if number.isdigit() else number.upper() or numeral
            stage = numeral + (letter or lone_letter).upper()
            named |= _between(last if is_range and last else stage, stage)
            last = stage
    for pattern, (first, last) in PHRASES:
        text, count = re.subn(pattern, " ", text, flags=re.IGNORECASE)
        # In "advanced (stage IV)", the number is what the word means.
        if count and not (named and first != last):
            named |= _between(first, last)
    return named


def _between(first: str, last: str) -> set[str]:
    start = SUBSTAGES.index(first if first[-1] in LETTERS else first + LETTERS[0])
    end = SUBSTAGES.index(last if last[-1] in LETTERS else last + LETTERS[-1])
    return set(SUBSTAGES[start : end + 1])

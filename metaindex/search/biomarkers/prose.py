"""Finds the mentions of biomarkers in running text, where most words are about other things."""

import re
from itertools import pairwise

from metaindex.search.biomarkers import tokens as words
from metaindex.search.biomarkers.markers import (
    EXPRESSION,
    FUSION,
    OVEREXPRESSION,
    is_protein,
    usual_changes,
)
from metaindex.search.biomarkers.mentions import Mention, mentions
from metaindex.search.biomarkers.tokens import COMMA, Kind, Token, tidied, tokenized


def word_start(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})", re.IGNORECASE)


DEFINITION = re.compile(r"(?i)(?:(?:is|are|be|as) )?(?:defined|considered) (?:as|by|if)?[^)]*")
DRUG_WORD = re.compile(
    r"(?i)[ )-]{0,3}(?:\w+[ -]){0,2}?(?:inhibit|TKI|target|direct|antibod|specific|selective|vaccin"
    r"|peptide)"
)
TEST_FOR = word_start(
    r"(?:determin(?:e|ation)|assess(?:ment)?|evalua(?:te|tion|ble)|measure(?:ment)?|analysis"
    r"|test(?:ed|ing)?|screen(?:ed|ing)?) (?:of |for )?(?:the |tumou?r )*$"
)
RESULT_OF = re.compile(
    r"(?i) (?:\w+ ){0,3}?(?:available|evalua|assess(?!ed by)|assay|result|screen|data)"
)
DISEASE = word_start(
    r"cancers?\b|tumou?rs?\b(?! (?:tissue|cell|sample|biops))|malignanc|neoplasm|leuka?emia"
    r"|syndrome"
    r"|\w*[^\Wct]omas?\b|\w+(?:cyt|blast|sarc)omas?\b|(?-i:m?(?:N?SCLC|CRC|GIST|AML|CML|ALL|MDS)\b)"
)
BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
SUBTYPES = re.compile(r"(?i), (?:either|including|such as)\b")
LISTS = re.compile(r"(?i)\bor\b|\band\b|,")
LONG_NAME = re.compile(
    r"(?i)(?:\b(?:proto|oncogene|kinase|receptors?|factor|homolog|growth|viral|rat|murine|kirsten"
    r"|gene"
    r"|sarcoma|lymphoma|anaplastic|tyrosine|neurotrophic|tropomyosin|fibroblast|epidermal|human"
    r"|type"
    r"|cluster of differentiation|antigen|programmed|cell death|death|ligand|mesenchymal|epithelial"
    r"|transition|rearranged during transfection|fms|like|breast cancer (?:susceptibility )?gene"
    r"|virus|v-ki-ras2|v-raf|c-ros"
    r"|\d\d?)(?<!wild.type)\d?[ -]+){2,8}\(((?-i:[A-Z][A-Za-z\d/-]{1,8}))\)"
)
STAGE = re.compile(r"[IV]+[ABC]?|[TNM]\d\w?")
GRADED = re.compile(r"(?i)grade|risk|dose|volume|burden|stage|primary|organ|disease")


def stated_in(sentence: str) -> tuple[str, list[Mention]]:
    """The sentence without its definitions and long names, and the statuses that it mentions."""
    text = DEFINITION.sub(" ", LONG_NAME.sub(r"\1", tidied(sentence)))
    return text, [mention for mention in prose_mentions(text) if _is_a_status(text, mention)]


def _is_a_status(text: str, mention: Mention) -> bool:
    """False for the target of a drug or of a test, and for a state that is in doubt."""
    if mention.has_state:
        return True
    is_tested = TEST_FOR.search(text, 0, mention.start) or RESULT_OF.match(text, mention.end)
    return not (is_tested or mention.is_ambiguous or DRUG_WORD.match(text, mention.end))


def prose_mentions(text: str) -> list[Mention]:
    """Those that state something. Takes a `tidied` text."""
    found = mentions(_with_symbols(_with_cues(tokenized(text, is_prose=True))), is_prose=True)
    for mention in found:
        if "HER2" in mention.symbols and (mention.cues or mention.changes):
            if mention.changes == [EXPRESSION] and mention.scores[:1] == ["3+"]:
                mention.changes = [OVEREXPRESSION]
            # Scores then only spell out what the words mean.
            mention.scores = []
    stated = (m for m in found if not m.is_bare or m.cues or m.symbols[1:] or m.symbols == ["MSI"])
    return [mention for mention in stated if mention.symbols]


def _with_cues(tokens: list[Token]) -> list[Token]:
    """The cues in "non-small cell", "no evidence of spread" and "low grade" are of other words."""
    settled = list(tokens)
    for at, token in enumerate(tokens):
        if token.kind in (Kind.CUE, Kind.OPENER):
            later = next((t for t in tokens[at + 1 :] if t.kind is not Kind.FILLER), token)
            is_word = later.kind is Kind.WORD or DISEASE.match(later.value)
            is_sign = token.value in (words.POSITIVE, words.NEGATIVE, words.WILD_TYPE)
            stands_apart = at > 0 and tokens[at - 1].value == COMMA
            is_graded = (
                not is_sign and token.value != words.STATUS and GRADED.fullmatch(later.value)
            )
            if is_word and (token.value == words.NOT or is_graded or stands_apart):
                settled[at] = token._replace(kind=Kind.WORD)
    return settled


def _with_symbols(tokens: list[Token]) -> list[Token]:
    """An unfamiliar acronym is a gene only beside a gene, or a word for what happens to one."""
    settled = []
    for at, token in enumerate(tokens):
        is_stray = token.kind is Kind.SYMBOL and not _is_gene(tokens, at)
        settled.append(token._replace(kind=Kind.WORD) if is_stray else token)
    return settled


def _is_gene(tokens: list[Token], at: int) -> bool:
    symbol = tokens[at].value
    if DISEASE.match(symbol) or STAGE.fullmatch(symbol):
        return False
    if at > 1 and tokens[at - 1].value == words.PARTNER and tokens[at - 2].kind is Kind.MARKER:
        return usual_changes(tokens[at - 2].value) == (FUSION,) or FUSION in [
            t.value for t in tokens[at : at + 3]
        ]
    if at and tokens[at - 1].kind is Kind.MARKER:
        return False
    for before, token in pairwise(tokens[at : at + 6]):
        if token.kind is Kind.MARKER:
            return before.kind is Kind.JOINER and not is_protein(token.value)
        if token.kind is Kind.CUE:
            return token.value == words.WILD_TYPE or (not symbol.isalpha() and len(symbol) < 6)
        if token.kind not in (Kind.JOINER, Kind.SYMBOL, Kind.FILLER):
            return token.kind in (Kind.CHANGE, Kind.VARIANT)
    return False


def count_diseases(text: str) -> int:
    """How many diseases the text lists side by side."""
    text = SUBTYPES.split(BRACKETS.sub("", text))[0]
    found = list(DISEASE.finditer(text))
    gaps = (text[one.end() : other.start()] for one, other in pairwise(found))
    return bool(found) + sum(bool(LISTS.search(gap)) for gap in gaps)

"""Splits a text into the words that state a biomarker's status, and all others."""

import re
import unicodedata
from enum import Enum, auto
from typing import NamedTuple

from metaindex.search.biomarkers import markers
from metaindex.search.biomarkers.variants import VARIANT, spelled


class Kind(Enum):
    MARKER = auto()
    # Looks like a gene's symbol, and is not among the well-known markers.
    SYMBOL = auto()
    VARIANT = auto()
    CHANGE = auto()
    CUE = auto()
    # A cue that can only come before its marker, such as "negative for".
    OPENER = auto()
    SCORE = auto()
    JOINER = auto()
    FILLER = auto()
    WORD = auto()


class Token(NamedTuple):
    kind: Kind
    value: str
    start: int
    end: int


POSITIVE, NEGATIVE, NOT, WILD_TYPE, INTACT = "positive", "negative", "not", "wild-type", "intact"
HIGH, LOW, UNKNOWN, STATUS, DETECTED = "high", "low", "unknown", "status", "detected"
TRIPLE, ISH, IHC = "ER, PR and HER2", "ISH", "IHC"
COMMA, AND, OR, SLASH, PARTNER, STOP = ",", "and", "or", "/", "::", ";"
WORDS = {
    Kind.CHANGE: {
        markers.MUTATION: "mutation, mutations, mutant, mutated, mut, mt, mutational, variant,"
        " variants, gain of function, insertion, insertions, duplication, skipping, frameshift,"
        " missense, nonsense, substitution, indel",
        markers.AMPLIFICATION: "amplification, amplifications, amplified, amp, ampl, gain,"
        " copy number gain, copy gain",
        markers.LOSS: "loss, lost, loss of function, loss of expression, loss of nuclear"
        " expression, lof, del, deletion, deletions, deleted, codeletion, codeleted, inactivating,"
        " inactivation, inactivated, truncation, truncating, truncated, null, deficient,"
        " deficiency",
        markers.FUSION: "fusion, fusions, rearrangement, rearrangements, rearranged, translocation,"
        " translocations, translocated",
        markers.EXPRESSION: "expression, expressing, expressed, express, expresses",
        markers.OVEREXPRESSION: "overexpression, overexpressing, overexpressed, overexpress,"
        " overexpresses",
        markers.METHYLATION: "methylation, methylated, hypermethylation, hypermethylated",
    },
    Kind.CUE: {
        POSITIVE: "positive, positivity, pos, unstable, instable, instability",
        DETECTED: "detected, detectable, present, found, identified, seen, yes, altered,"
        " alteration,"
        " alterations, aberration, aberrations, carrier, carriers, activated, driven",
        NEGATIVE: "negative, negativity, neg, absent, undetected, undetectable, stable, nil,"
        " ruled out, not detected, none detected, not found, not identified",
        NOT: "not, non, none",
        WILD_TYPE: "wild type, wt, wild, unmutated",
        INTACT: "intact, retained, preserved, proficient, proficiency, normal",
        HIGH: "high, elevated, raised, increased, extensive, brisk",
        LOW: "low, decreased, reduced, ultralow",
        UNKNOWN: "unknown, unk, pending, awaited, equivocal, indeterminate, inconclusive, n/a,"
        " borderline, intermediate, untested, not tested, not done, not assessed, not available,"
        " not evaluated, not evaluable, not determined, not performed, not known, not specified,"
        " not reported, insufficient, failed, qns, vus, uncertain significance, benign, possible,"
        " unknown significance, suspected, tbd, regardless, irrespective",
        STATUS: "status, testing, tested, test, analysis",
    },
    Kind.OPENER: {
        NOT: "no, without, absence of, lack of, lacking, lacks, neither",
        NEGATIVE: "negative for, neg for",
        POSITIVE: "positive for, pos for",
        WILD_TYPE: "wild type for, wt for",
    },
    Kind.JOINER: {AND: "and, plus", OR: "or, nor, and/or", STOP: "but"},
    Kind.FILLER: {
        ISH: "fish, ish, cish, sish, in situ hybridization, fluorescence in situ hybridization",
        IHC: "ihc, immunohistochemistry, score",
        "": "a, an, the, of, in, by, on, at, is, are, was, were, be, must, has, have, with, any,"
        " all,"
        " both, either, results, gene, genes, protein, receptor, receptors, transcript, oncogene,"
        " promoter, tumor,"
        " tumors, tumour, tumor cells, tumour cells, cells, serum, plasma, tissue, level, levels,"
        " germline, somatic, homozygous, heterozygous, biallelic, pathogenic, likely, deleterious,"
        " activating, sensitizing, sensitising, actionable, driver, genomic, point, hotspot, known,"
        " documented, confirmed, evidence, harboring, harbouring, harbor, harbors, ngs, pcr,"
        " sequencing, staining, stain, nuclear, membranous, strong, strongly, weak, weakly,"
        " moderate, diffuse, index, vaf, allele frequency, result, tyrosine kinase domain,"
        " kinase domain, antigen, chromosome, 22c3, d5f3, p190, p210, sp142, sp263, tps, tc, for,"
        " tumor proportion score,"
        " tumour proportion score, combined positive score",
    },
}
# Words that hold a marker and its state at once.
COMPOUNDS = {
    "MSS": ("MSI", NEGATIVE),
    "MSI-H, MSI-Hi": ("MSI", HIGH),
    "MSI-L": ("MSI", LOW),
    "TMB-H": ("TMB", HIGH),
    "TMB-L": ("TMB", LOW),
    "dMMR, MMRd": ("MMR", markers.LOSS),
    "pMMR, MMRp": ("MMR", INTACT),
    "HRP, homologous recombination proficient": ("HRD", NEGATIVE),
    "triple-negative, TNBC, mTNBC": (TRIPLE, NEGATIVE),
    "triple-positive": (TRIPLE, POSITIVE),
}
# In running text these are markers only in capitals.
ALSO_WORDS = frozenset(("er", "pr", "hr", "ar", "met", "kit", "ret", "ph", "pole", "atm", "til"))
SIGNS = {"+": POSITIVE, "-": NEGATIVE, "?": UNKNOWN}
PUNCTUATION = {",": COMMA, ";": STOP, "\n": STOP, "|": STOP, "/": SLASH, "&": AND, "::": PARTNER}
IGNORED = "()[]{}:=\"'\\*.-"

Reading = tuple[tuple[Kind, str], ...]


def _key(text: str) -> str:
    return re.sub(r"[ /-]", "", text.lower())


def _readings() -> dict[str, Reading]:
    readings: dict[str, Reading] = {
        _key(word): ((kind, value),)
        for kind, values in WORDS.items()
        for value, words in values.items()
        for word in words.split(",")
    }
    for marker in markers.BIOMARKERS:
        for name in (*marker.names, *marker.spellings):
            readings.setdefault(_key(name), ((Kind.MARKER, marker.symbol),))
    # After the names, since a marker may be searched for by another's symbol or name.
    readings |= {_key(symbol): ((Kind.MARKER, symbol),) for symbol in markers.BY_SYMBOL}
    readings["mismatchrepair"] = ((Kind.MARKER, "MMR"),)
    readings["bcrabl"] = readings["bcrabl1"] = (
        (Kind.MARKER, "BCR"),
        (Kind.JOINER, PARTNER),
        (Kind.MARKER, "ABL1"),
    )
    for words, (symbol, state) in COMPOUNDS.items():
        kind = Kind.CHANGE if state == markers.LOSS else Kind.CUE
        readings |= dict.fromkeys(
            map(_key, words.split(",")), ((Kind.MARKER, symbol), (kind, state))
        )
    for word, reading in list(readings.items()):
        if reading[0][0] is Kind.CHANGE and word.endswith(("ed", "ant", "ing")):
            for prefix in ("un", "non"):
                readings.setdefault(prefix + word, ((Kind.CUE, NOT), *reading))
    return readings


READINGS = _readings()
BEGINNINGS = {key[:end] for key in READINGS for end in range(1, len(key))}
PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-") | {"≥": ">=", "≤": "<=", "®": " "}
)
TRANSCRIPT = re.compile(r"\b(?:[NX][MPGCR]_|ENS[TPG]|LRG_)\d+(?:\.\d+|t\d)?")
# Superscripts lose their markup, which leaves words like BRAFV600E, KRASmut and gBRCAm.
RUN_TOGETHER = re.compile(
    r"\b[gst]?([A-Z]{2}[A-Z\d]{0,5}?)"
    r"([A-Z]\d{2,4}[A-Z]|V600|vIII|ITD|ex(?:on)?\d\d\w*|mut|wt|WT|pos|neg|amp|low|(?<=\w{3})m)\b"
)
NUMBERED = re.compile(r"\b([A-Za-z]{3,})[ -]?(\d)((?:/\d)+|-3)(?![\d+%.]\d|[\d+%])")
ATOM = re.compile(r"1p|19q|[^\W\d_][^\W_]*(?:\.2\b)?|22C3|\d+(?:\.\d+)?|::|--|[+-]ve\b|\S|\n")
NUMBER = r"\d{1,4}(?:[.,]\d{1,2}(?= ?(?:%|mut))|\.\d+)?"
COMPARISON = r"(?:[<>]=?|(?:less|more|greater) than|at least|under|over)"
SCORE = re.compile(
    rf"(?:CPS|Allred|ratio)(?: score)?(?: of)?[ :=)]*{COMPARISON}? ?{NUMBER}(?:/8)?"
    rf"|{COMPARISON}? ?{NUMBER}(?: ?%? ?(?:-|to) ?{NUMBER})? ?(?:%|percent|mut\w*(?:/| per )m\w+)"
    rf"|[0-3] ?\+|\+[1-3]\b|\+\+\+?|{COMPARISON}? ?{NUMBER}(?!\w)",
    re.IGNORECASE,
)
SCORE_OPENERS = frozenset("cps allred ratio less more greater at under over < > +".split())  # noqa: SIM905
KARYOTYPE = re.compile(r"(?:t|inv|del) ?\(\d[\w;:,.]*\)(?:\([pq][\w;.]*\))?|del ?\d+[pq]", re.I)
VARIANT_OPENER = re.compile(r"(?i)\d|^(?:[pc]|ex|exons?|codons?|del\w*|ins\w*|ITD|TKD|vIII)$")
# A hyphen before one of these only links words, as in "HER2- positive" or "BRAF - V600E".
LINKED = (Kind.CUE, Kind.CHANGE, Kind.VARIANT, Kind.SCORE, Kind.OPENER)


def tidied(text: str) -> str:
    """Tokens' places are in this form of the text."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(PLAIN)).translate(PLAIN)
    text = RUN_TOGETHER.sub(_apart, TRANSCRIPT.sub(" ", text))
    text = re.sub(r"\b[gst](?=BRCA)", "", text)
    return NUMBERED.sub(_each_number, re.sub(r"[^\S\n]+", " ", text))


def _apart(found: re.Match[str]) -> str:
    if _key(found[0]) in READINGS or (found[2] == "m" and _key(found[1]) not in READINGS):
        return found[0]
    return f"{found[1]} {'mut' if found[2] == 'm' else found[2]}"


def _each_number(found: re.Match[str]) -> str:
    if _key(found[1]) in READINGS and _key(found[1] + found[2]) not in READINGS:
        return found[0]
    if found[3] == "-3":
        return found[1] if found[1] in markers.GROUPS else found[0]
    is_symbol = found[1].isupper() or _key(found[1] + found[2]) in READINGS
    numbers = (found[2] + found[3]).split("/")
    return "/".join(found[1] + number for number in numbers) if is_symbol else found[0]


def tokenized(text: str, is_prose: bool) -> list[Token]:
    """Takes a `tidied` text. In prose, case matters and a loose hyphen is seldom a minus."""
    atoms = list(ATOM.finditer(text))
    tokens: list[Token] = []
    end = 0
    for at, atom in enumerate(atoms):
        if atom.start() >= end:
            reading, end = _read(text, atoms, at, is_prose)
            tokens += [Token(kind, value, atom.start(), end) for kind, value in reading]
    return _with_signs(text, tokens, is_prose)


def _read(text: str, atoms: list[re.Match[str]], at: int, is_prose: bool) -> tuple[Reading, int]:
    word, start, end = atoms[at][0], *atoms[at].span()
    lower = word.lower()
    if lower.startswith(("t", "inv", "del")) and (found := KARYOTYPE.match(text, start)):
        name = re.sub(r"(?<=\))\(.*|\s", "", found[0].lower()).replace(":", ";")
        return ((Kind.MARKER, re.sub(r"^del(\w+)", r"del(\1)", name)),), found.end()
    reading, last = _longest(atoms, at)
    is_marker = bool(reading) and reading[0][0] is Kind.MARKER
    if is_marker and is_prose and last == end and (word in ALSO_WORDS or word in ("eGFR", "pH")):
        return ((Kind.WORD, word),), end
    is_known = is_marker or (reading and reading[0][0] is Kind.FILLER)
    found = VARIANT.match(text, start) if not is_known and VARIANT_OPENER.search(word) else None
    # B2M and T2 are no variants.
    if found and (not found["protein"] or found[0][1] == "." or re.search(r"\d\d|^M1", found[0])):
        return tuple((Kind.VARIANT, variant) for variant in spelled(found)), found.end()
    may_be_score = (word[0].isdigit() and not reading) or lower in SCORE_OPENERS
    if may_be_score and (found := SCORE.match(text, start)):
        return ((Kind.SCORE, found[0]),), found.end()
    if reading:
        heads_a_list = reading[0][0] is Kind.CUE and text.startswith(":", last)
        return ((Kind.OPENER, reading[0][1]), *reading[1:]) if heads_a_list else reading, last
    if word[0] in SIGNS or word in PUNCTUATION:
        return ((Kind.JOINER, word),), end
    if word in IGNORED:
        is_stop = word == "." and text[end : end + 1] == " "
        return ((Kind.JOINER, STOP),) * is_stop, end
    if markers.SURFACE_ANTIGEN.fullmatch(word.upper()):
        return ((Kind.MARKER, word.upper()),), end
    if lower in ("tki", "tkis"):
        return ((Kind.WORD, word),), end
    is_symbol = word[0].isalpha() and (not word.isalpha() or word[1:] != word[1:].lower())
    if is_symbol and (more := re.compile(r"-(?:\d|[A-Z]\d?)\b(?!\+)").match(text, end)):
        word, end = word + more[0], more.end()
    return ((Kind.SYMBOL, word.upper()) if is_symbol else (Kind.WORD, word),), end


def _longest(atoms: list[re.Match[str]], at: int) -> tuple[Reading, int]:
    """The longest known phrase from here, however it is hyphenated and spaced."""
    reading: Reading = ()
    key, end = "", 0
    for place in range(at, len(atoms)):
        word = atoms[place][0]
        if word in "-/" and key:
            continue
        key += word.lower()
        # In "ALK 1+" the number is a score, but "HER 2+" is HER2 with a plus.
        is_score = (
            reading
            and word.isdigit()
            and atoms[place].string.startswith(("+", "%"), atoms[place].end())
        )
        if key in READINGS and not is_score:
            reading, end = READINGS[key], atoms[place].end()
        if key not in BEGINNINGS:
            break
    return reading, end


def _with_signs(text: str, tokens: list[Token], is_prose: bool) -> list[Token]:
    """Decides what each plus and hyphen is: a sign, a link between genes, or nothing."""
    settled: list[Token] = []
    for at, token in enumerate(tokens):
        if token.kind is not Kind.JOINER or token.value in (AND, OR):
            settled.append(token)
        elif token.value in PUNCTUATION:
            settled.append(token._replace(value=PUNCTUATION[token.value]))
        elif meaning := _sign(text, token, settled[-1:], tokens[at + 1 : at + 3], is_prose):
            settled.append(Token(*meaning, token.start, token.end))
    return settled


def _sign(
    text: str, sign: Token, before: list[Token], after: list[Token], is_prose: bool
) -> tuple[Kind, str] | None:
    named = (Kind.MARKER, Kind.SYMBOL)
    cue = Kind.CUE, SIGNS[sign.value[0]]
    if sign.value == "?" or sign.value.endswith("ve"):
        return cue
    if not before or (before[0].kind is Kind.JOINER and not is_prose):
        # A bullet.
        return None
    last, following = before[0], after[0] if after else None
    is_spaced = text[sign.start - 1] == " " and text[sign.end : sign.end + 1] == " "
    if text[sign.start - 1 : sign.start + 2] in ("(+)", "(-)"):
        return cue
    if text.startswith(("+/-", "-/+"), sign.start):
        return Kind.CUE, UNKNOWN
    if sign.value == "+":
        links = (
            text[sign.start - 1] == " "
            and following
            and following.kind in (*named, Kind.VARIANT, Kind.WORD)
        )
        return (Kind.JOINER, AND) if links and not markers.is_protein(last.value) else cue
    if following and following.start == sign.end and following.kind is not Kind.JOINER:
        if last.kind not in named or following.kind not in named or last.end != sign.start:
            return None
        if {last.value, following.value} <= markers.RECEPTORS:
            # Each hyphen of ER-PR-HER2- is a minus, and that of "ER-PR positive" is not.
            return (
                cue
                if re.match(r"(?:-\w+)*?-(?!\w)|(?:-\w+)+\+", text[sign.start :])
                else (Kind.JOINER, SLASH)
            )
        are_both_known = last.kind is following.kind is Kind.MARKER
        if are_both_known and markers.is_protein(last.value) != markers.is_protein(following.value):
            return Kind.JOINER, STOP
        return Kind.JOINER, SLASH if are_both_known else PARTNER
    if (
        following
        and following.kind in LINKED
        and not re.match(r"(?i) \w+[ -](?:risk|grade)", text[sign.end :])
        and not (following.kind is Kind.VARIANT and last.kind is Kind.VARIANT)
    ):
        return None
    if following and is_spaced and following.kind in (Kind.FILLER, Kind.WORD):
        return None
    if last.kind not in (*named, Kind.VARIANT, Kind.CHANGE) and last.value != ISH:
        return None
    if is_prose:
        # "HER2- or EGFR-positive" leaves its first hyphen hanging.
        hangs = (
            following
            and following.value in (AND, OR, ",")
            and re.match(r".{2,40}?\w-[a-zP]", text[sign.end :])
        )
        takes_signs = markers.is_protein(last.value) or last.value in ("Ph", ISH)
        return cue if takes_signs and not hangs and not is_spaced else None
    return cue

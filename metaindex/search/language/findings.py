"""Parses a patient's molecular findings, as topics and pathology reports write them."""

import re
from dataclasses import dataclass, replace

from metaindex.text.words import STOP_WORDS

MUTATION, AMPLIFICATION, LOSS = "mutation", "amplification", "loss"
FUSION, EXPRESSION, METHYLATION = "fusion", "expression", "methylation"
CHANGES = {
    AMPLIFICATION: r"amplifi\w+|amp|copy number gain|gain(?![- ]of)",
    LOSS: r"loss[- ]of[- ](?:function|expression)|loss|lost|lof|delet\w+|inactivat\w+|truncat\w+"
    r"|null|deficien\w+",
    FUSION: r"fusions?(?: transcript| gene)?|rearrange\w+|translocat\w+",
    EXPRESSION: r"(?:over-?)?express\w+",
    METHYLATION: r"(?:hyper)?methylat\w+",
    MUTATION: r"mutations?|mutant|mutated|variants?|activating|gain[- ]of[- ]function|insertion"
    r"|duplication|skipping|frameshift|missense|nonsense",
}
CHANGE_PATTERNS = {kind: re.compile(rf"(?i)\b(?:{words})\b") for kind, words in CHANGES.items()}
ABSENT = re.compile(r"(?i)\b(?:no|not|negative|neg|without|absent|absence|wild[- ]?type|wt)\b")
QUALIFIER = re.compile(
    r"(?i)\b(?:high|low|elevated|raised|increased|decreased|extensive|levels?|positive|status"
    r"|gene|germline|somatic|homozygous|heterozygous|detected|none|unknown|n/a)\b"
    r"|(?<=\w)-[HL]\b|[<>≥≤=]* ?[\d.]+ ?%"
)
AMINO_ACIDS = {
    pair[:3]: pair[3]
    for pair in """AlaA ArgR AsnN AspD CysC GlnQ GluE GlyG HisH IleI LeuL LysK MetM PheF ProP SerS
    ThrT TrpW TyrY ValV Ter*""".split()  # noqa: SIM905
}
SPELLED_ACID = re.compile(rf"\b({'|'.join(AMINO_ACIDS)})(\d+)({'|'.join(AMINO_ACIDS)})?")
PROTEIN_CHANGE = (
    r"(?:p\.)?(?P<protein>[A-Z]\d{1,4}(?:_[A-Z]?\d+)?"
    r"(?:(?:delins|del|dup|ins|fs)[A-Z*\d]*|[A-Z*](?:fs[*\d]*|(?:/[A-Z])*))?)"
)
OTHER_CHANGE = r"c\.(?P<coding>[\d_+*-]+[A-Z>\d]+)|(?P<region>exons? ?\d+|\d+_\d+|ITD|TKD|vIII)"
VARIANT = re.compile(
    rf"(?<!\w)(?<!\b\w\w-)(?:{PROTEIN_CHANGE}|{OTHER_CHANGE})(?!\w)", re.IGNORECASE
)
FUSED_VARIANT = re.compile(r"\b([A-Z][A-Z\d]{2,6}?)([A-Z]\d{2,4}[A-Z]|vIII)\b")
NUMBERED_PAIR = re.compile(r"\b([A-Za-z]{3,})(\d)/(\d)\b")
PARTNERS = re.compile(r"\b([A-Za-z][A-Za-z\d]{2,})(?:-{1,2}|\u2013|::|/)([A-Za-z][A-Za-z\d]{2,})\b")
LOWER_CASE_PARTS = re.compile("DEL|DUP|INS|FS")
KARYOTYPE = re.compile(r"^\W*(?:t|inv|del) ?\(\d[\w;,.]*\)")
WORD = re.compile(r"[^\W_]+(?:-[^\W_]+)*")
PART = re.compile(r"(?:\([^()]*\)|(?!\band\b| \+ )[^,;\n])+", re.IGNORECASE)
LONGEST_SYMBOL = 8
NUCLEIC_ACID = re.compile(r"(?i)\b(?:DNA|m?RNA)\b")


@dataclass(frozen=True)
class Finding:
    """One altered gene, one fusion of two, or a biomarker with no gene."""

    symbols: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    # The words that are no symbol, variant or qualifier. With no symbol, they name the biomarker.
    description: str = ""
    absent: bool = False


def parse_gene_field(text: str) -> list[Finding]:
    findings: list[Finding] = []
    for part in PART.findall(re.sub(r"(?i)\band\b| \+ ", _comma_outside_brackets, text)):
        for finding in _parse_part(_tidy(part), follows_gene=bool(findings)):
            if finding.symbols or finding.description:
                findings.append(finding)
            elif findings:
                # As in "BRAF, V600E".
                last = findings[-1]
                variants, changes = last.variants + finding.variants, last.changes + finding.changes
                absent = last.absent or finding.absent
                findings[-1] = replace(last, variants=variants, changes=changes, absent=absent)
            elif finding.variants or finding.changes:
                findings.append(replace(finding, description=part.strip()))
    return list(dict.fromkeys(findings))


def _comma_outside_brackets(joiner: re.Match[str]) -> str:
    before = joiner.string[: joiner.start()]
    return " " if before.count("(") > before.count(")") else ","


def _tidy(part: str) -> str:
    part = SPELLED_ACID.sub(lambda m: AMINO_ACIDS[m[1]] + m[2] + AMINO_ACIDS.get(m[3], ""), part)
    part = re.sub(r"(?i)(?<=2)[/-]neu\b", "", part)
    return NUMBERED_PAIR.sub(r"\1\2 \1\3", FUSED_VARIANT.sub(r"\1 \2", part))


def _parse_part(part: str, follows_gene: bool) -> list[Finding]:
    absent = bool(ABSENT.search(part))
    if karyotype := KARYOTYPE.search(part):
        return [Finding(description=karyotype[0], absent=absent)]
    named, variants = _take_variants(QUALIFIER.sub(" ", ABSENT.sub(" ", part)), follows_gene)
    rest, changes = named, []
    for kind, pattern in CHANGE_PATTERNS.items():
        rest, count = pattern.subn(" ", rest)
        changes += [kind] * bool(count)
    groups, words = _take_symbols(rest, is_fusion=FUSION in changes)
    if not groups:
        # In "tumor mutation burden", a word for a change is part of the name.
        name = " ".join(_content_words(named)) if words else ""
        return [Finding((), variants, () if name else tuple(changes), name, absent)]
    description = " ".join(words)
    return [
        Finding(
            group, variants, (FUSION,) if len(group) > 1 else tuple(changes), description, absent
        )
        for group in groups
    ]


def _take_variants(part: str, follows_gene: bool) -> tuple[str, tuple[str, ...]]:
    variants: list[str] = []

    def take(found: re.Match[str]) -> str:
        protein = found["protein"]
        if not protein:
            variants.append(found["coding"] or re.sub(r"(?i)exons? ?", "exon ", found["region"]))
            return " "
        # At the start, p53 and B2M are genes.
        is_substitution = re.match(r"\w\d{2,}\D", protein)
        if not WORD.search(part[: found.start()]) and not (follows_gene and is_substitution):
            return found[0]
        first, *others = LOWER_CASE_PARTS.sub(lambda m: m[0].lower(), protein.upper()).split("/")
        variants.extend([first, *(first[:-1] + acid for acid in others)])
        return " "

    return VARIANT.sub(take, part), tuple(variants)


def _take_symbols(rest: str, is_fusion: bool) -> tuple[list[tuple[str, ...]], list[str]]:
    groups: list[tuple[str, ...]] = []

    def take(pair: re.Match[str]) -> str:
        if not is_fusion and not any(map(_is_symbol, pair.groups())):
            return pair[0]
        # A slash between genes means "or", unless the finding is said to be a fusion.
        if not is_fusion and ("/" in pair[0] or pair[1].isupper() != pair[2].isupper()):
            return f"{pair[1]} {pair[2]}"
        groups.append((pair[1].upper(), pair[2].upper()))
        return " "

    words = _content_words(PARTNERS.sub(take, rest))
    is_lone = len(words) == 1 and not groups and len(words[0]) <= LONGEST_SYMBOL
    # In a phrase typed in capitals, they mark nothing.
    is_shouted = rest.isupper() and any(w.isalpha() and len(w) > LONGEST_SYMBOL for w in words)
    symbols = [] if is_shouted else [word for word in words if is_lone or _is_symbol(word)]
    groups += [(symbol.upper(),) for symbol in symbols]
    return groups, [word.lower() for word in words if word not in symbols]


def _content_words(text: str) -> list[str]:
    return [
        word
        for word in WORD.findall(text)
        if word.lower() not in STOP_WORDS and not word.isdecimal()
    ]


def _is_symbol(word: str) -> bool:
    has_marks = word[1:] != word[1:].lower() or any(map(str.isdigit, word))
    return word[0].isalpha() and has_marks and not NUCLEIC_ACID.fullmatch(word)

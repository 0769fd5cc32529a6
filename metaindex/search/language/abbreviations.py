"""Spells out shorthand before a document is analysed.

An abstract names "non-small cell lung cancer (NSCLC)" once and then says NSCLC, so term counts
would understate its subject. One that defines "antigen-presenting cells (APC)" is not about the
gene APC.
"""

import re
from collections.abc import Iterator, Mapping, Sequence

from metaindex.text import abbreviations

DEFINITION = re.compile(r"\(([A-Za-z][A-Za-z\d]{0,6}[A-Z])s?[),;]")
USE = re.compile(r"(\(?)\b([A-Za-z][A-Za-z\d]{0,6}[A-Z])s?\b")
CANCER_WORD = re.compile(
    r"cancer|tumou?r|neoplas|malignan|leuka?emi|myelodysplas|myelofibros|carcino|metasta"
    r"|sarcoma|oma(?<!coma)(?<!hematoma)(?<!\bstoma)(?<!stroma)s?\b",
    re.IGNORECASE,
)
# Short enough to match stems too.
GENE_WORD = re.compile(r"(?i)gene|protein|receptor|kinas|factor|homolog|mesenchym")
# As in anaplastic lymphoma kinase, which is mostly written of in lung cancer.
NAMED_AFTER_CANCER = re.compile(
    rf"(?:{CANCER_WORD.pattern}).* (?:kinase|protein|receptor|oncogene|homolog)", re.IGNORECASE
)
# Breast cancer's receptors take a minus for "negative". After other genes it is a loose hyphen.
MINUS = re.compile(r"\b(HER2|ER|PR|HR)(?: ?\(-\)|[-\u2212](?![\w-]| (?:and|or)\b))")
RUN_INTO_NON = re.compile(r"on(?<=\b[Nn]on)(?=small|[Hh]odgkin|squamous|melanoma|muscle|seminoma)")
GENE_RUN = re.compile(r"\b([A-Z]{3,6})[- ]?(\d(?:/\d){1,4})(?![\d.]\d|\d)")


def rewritten(parts: Sequence[str], gene_names: Mapping[str, str]) -> list[str]:
    """Takes the parts of one document. `gene_names` has, by symbol, a gene's names in one text."""
    replacements: dict[str, str] = {}
    for short, long_form in definitions(parts):
        if short in gene_names and not may_name(long_form, gene_names[short]):
            replacements.setdefault(short, long_form)
        elif CANCER_WORD.search(long_form) and not NAMED_AFTER_CANCER.search(long_form):
            replacements.setdefault(short, f"{long_form} {short}")

    def replaced(use: re.Match[str]) -> str:
        replacement = replacements.get(use[2], use[2])
        if not use[1]:
            return replacement if use[2] in replacements else use[0]
        # In the definition itself, the long form has just been given.
        return use[0] if replacement.endswith(use[2]) else use[1]

    texts = [GENE_RUN.sub(_each_gene, text) if "/" in text else text for text in parts]
    texts = [with_hyphens(text) for text in texts]
    texts = [MINUS.sub(r"\1 negative ", text) if "HER2" in text else text for text in texts]
    return [USE.sub(replaced, t) if any(s in t for s in replacements) else t for t in texts]


def with_hyphens(text: str) -> str:
    """Nonsmall is non-small."""
    return RUN_INTO_NON.sub("on-", text)


def definitions(texts: Sequence[str]) -> Iterator[tuple[str, str]]:
    for text in texts:
        for match in DEFINITION.finditer(text):
            if long_form := abbreviations.long_form(match[1], text, match.start()):
                yield match[1], long_form


def may_name(long_form: str, names: str) -> bool:
    """True if it has a word for a gene, or half its words begin as some word of the names does."""
    words = re.findall(r"[a-z]{3,}", long_form.lower())
    shared = sum(word[:5] in names for word in words)
    return 2 * shared >= len(words) or bool(GENE_WORD.search(long_form))


def _each_gene(run: re.Match[str]) -> str:
    """CDK4/6 is CDK4 and CDK6."""
    return " ".join(run[1] + digit for digit in run[2].split("/"))

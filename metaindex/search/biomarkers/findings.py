"""Reads a patient's findings as pathology reports write them, and never guesses a state."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from metaindex.search.biomarkers import tokens as words
from metaindex.search.biomarkers.markers import EXPRESSION, FUSION, LOSS, MUTATION, usual_changes
from metaindex.search.biomarkers.mentions import NAMES, Mention, mentions
from metaindex.search.biomarkers.states import UNKNOWN, state_of
from metaindex.search.biomarkers.tokens import Kind, Token, tidied, tokenized
from metaindex.search.biomarkers.variants import is_coding

NOT_UNDERSTOOD = "not understood"
AMBIGUOUS = "the state beside it may or may not be its own; give each finding a state"
MAY_BE_SYMBOL = re.compile(r"(?i)(?!other|further|targetable|rest$)[a-z][a-z\d]{1,7}")
NO_FINDINGS = re.compile(r"(?i)\W*(?:none|n/?a|unknown|nil)?\W*")


@dataclass(frozen=True)
class Finding:
    """One marker or one fusion of two, and its state: present, absent, high, low or unknown."""

    symbols: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    changes: tuple[str, ...] = ()
    state: str = UNKNOWN
    # Such as "3+" or "<1%".
    score: str = ""
    # For text that was not understood: that text, and why. Its state is unknown.
    text: str = ""
    problem: str = ""

    def __str__(self) -> str:
        if not self.symbols:
            return f'"{self.text}": {self.problem}'
        # An exon 19 deletion needs no word for mutation.
        changes = [c for c in self.changes if c != MUTATION or not self.variants]
        subject = " ".join(["-".join(self.symbols), *self.variants, *changes])
        remark = self.problem or self.score
        return f"{subject}: {self.state}" + f" ({remark})" * bool(remark)


def read_findings(text: str) -> list[Finding]:
    if NO_FINDINGS.fullmatch(text):
        return []
    text = tidied(text)
    found = []
    for mention in mentions(_with_symbols(tokenized(text, is_prose=False)), is_prose=False):
        read = findings_of(mention)
        if not read:
            written = text[mention.start : mention.end]
            written += ")" * (written.count("(") - written.count(")"))
            read = [Finding(text=written, problem=NOT_UNDERSTOOD)]
        found += read
    return list(dict.fromkeys(_merged(found)))


def findings_of(mention: Mention) -> list[Finding]:
    """Empty if the mention is not understood."""
    if mention.unread or not mention.symbols or (state := state_of(mention)) is None:
        return []
    if mention.symbols == [words.TRIPLE]:
        return [Finding((symbol,), state=state) for symbol in ("ER", "PR", "HER2")]
    variants = [v for v in mention.variants if not is_coding(v)]
    if not any(variant[0].isupper() for variant in variants):
        variants = mention.variants
    changes = list(mention.changes)
    if words.WILD_TYPE in mention.cues:
        changes = [MUTATION]
    elif words.INTACT in mention.cues and not usual_changes(mention.symbols[-1]):
        changes = [LOSS]
    elif LOSS in changes:
        # "Loss of PTEN expression" is one change.
        changes = [change for change in changes if change != EXPRESSION]
    if variants:
        changes = [change for change in changes if change not in (MUTATION, LOSS)]
    if len(mention.symbols) > 1:
        changes = [FUSION]
    is_scored = mention.scores and not variants
    finding = Finding(
        tuple(mention.symbols),
        tuple(dict.fromkeys(variants)),
        tuple(dict.fromkeys(changes)),
        state,
        " ".join(mention.scores) if is_scored else "",
    )
    return [replace(finding, state=UNKNOWN, problem=AMBIGUOUS) if mention.is_ambiguous else finding]


def _with_symbols(tokens: list[Token]) -> list[Token]:
    """Settles which words are genes, in a text where case proves little."""
    settled: list[Token] = []
    is_named = False
    for at, token in enumerate(tokens):
        following = tokens[at + 1] if at + 1 < len(tokens) else None
        follows_word = bool(settled) and settled[-1].kind is Kind.WORD
        precedes_word = following is not None and following.kind is Kind.WORD
        is_partner = bool(settled) and settled[-1].value == words.PARTNER
        may_be_symbol = bool(MAY_BE_SYMBOL.fullmatch(token.value))
        if token.kind is Kind.WORD and may_be_symbol:
            if not (is_named or follows_word or precedes_word):
                token = token._replace(kind=Kind.SYMBOL, value=token.value.upper())
        elif token.kind is Kind.SYMBOL and token.value.isalpha() and not is_partner:
            # In "EGFR NEGATIV" or "KRAS ND", the second word is no gene.
            is_alone = following is None or following.kind in (Kind.JOINER, Kind.WORD)
            if not may_be_symbol or (is_named and is_alone):
                token = token._replace(kind=Kind.WORD)
        elif token.value == words.SLASH and following and _are_partners(settled, tokens[at + 1 :]):
            token = token._replace(value=words.PARTNER)
        is_named = token.kind is not Kind.JOINER and (
            is_named or token.kind in (*NAMES, Kind.VARIANT)
        )
        settled.append(token)
    return settled


def _are_partners(before: list[Token], after: list[Token]) -> bool:
    """EML4/ALK fusion is one, and ALK/ROS1 fusion is either."""
    kinds = [token.kind for token in (*before[-1:], after[0])]
    is_pair = len(kinds) == 2 and set(kinds) <= set(NAMES) and Kind.SYMBOL in kinds
    return is_pair and [token.value for token in after[1:2]] == [FUSION]


def _merged(found: list[Finding]) -> Iterator[Finding]:
    """Variants of one gene that stand together with one state are one finding."""
    last: Finding | None = None
    for finding in found:
        is_alike = last and replace(last, variants=finding.variants) == finding
        if last and is_alike and last.variants and finding.variants:
            last = replace(last, variants=tuple(dict.fromkeys(last.variants + finding.variants)))
            continue
        if last:
            yield last
        last = finding
    if last:
        yield last

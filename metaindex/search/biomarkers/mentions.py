"""Groups tokens into mentions: a marker with its variants, changes, cues and scores."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from metaindex.search.biomarkers import tokens as words
from metaindex.search.biomarkers.markers import OWNERS, is_protein, usual_changes
from metaindex.search.biomarkers.tokens import AND, COMMA, OR, PARTNER, SLASH, STOP, Kind, Token

DENIALS = frozenset((words.NOT, words.NEGATIVE, words.WILD_TYPE, words.INTACT))
# These are tested for on their own, so their state is not that of the variant before them.
ACQUIRED = frozenset(("T790M", "C797S", "T315I"))
PLACE = re.compile(r"(?:exon|codon) \d+")
NAMES = (Kind.MARKER, Kind.SYMBOL)


@dataclass
class Mention:
    # What stands between this mention and the one before it.
    joiner: str
    start: int
    end: int
    # Two for a fusion's partners.
    symbols: list[str] = field(default_factory=list)
    variants: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    cues: list[str] = field(default_factory=list)
    scores: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    # The first token that came before the marker and is no filler.
    opener: Token | None = None
    # IHC and ISH, where named.
    methods: list[str] = field(default_factory=list)
    # It may or may not share its neighbour's state.
    is_ambiguous: bool = False
    # It took its state from the end of a list.
    is_listed: bool = False
    # It goes on with "or", as in "mutant or wild-type".
    has_choice: bool = False

    @property
    def has_subject(self) -> bool:
        return bool(self.symbols or self.variants)

    @property
    def has_state(self) -> bool:
        return bool(self.scores or set(self.cues) - {words.STATUS})

    @property
    def is_bare(self) -> bool:
        return not (self.variants or self.changes or self.has_state)

    def add(self, token: Token) -> None:
        if not self.has_subject and token.kind in (Kind.CUE, Kind.OPENER, Kind.CHANGE):
            self.opener = self.opener or token
        self.end = self.end if token.kind is Kind.FILLER and not token.value else token.end
        match token.kind:
            case Kind.MARKER | Kind.SYMBOL:
                self.symbols += [token.value] * (token.value not in self.symbols)
            case Kind.VARIANT:
                self.variants.append(token.value)
            case Kind.CHANGE:
                self.changes.append(token.value)
            case Kind.CUE | Kind.OPENER:
                self.cues.append(token.value)
            case Kind.SCORE:
                self.scores.append(token.value)
            case Kind.FILLER if token.value:
                self.methods.append(token.value)
            case Kind.WORD:
                self.unread.append(token.value)

    def absorb(self, other: "Mention") -> None:
        self.end, self.has_choice = other.end, other.joiner == OR
        for name in ("variants", "changes", "cues", "scores", "methods", "unread"):
            getattr(self, name).extend(getattr(other, name))


def mentions(tokens: Sequence[Token], is_prose: bool) -> list[Mention]:
    """In prose, a word that says nothing of a status ends the mention. Elsewhere it spoils it."""
    found: list[Mention] = []
    for mention in _split(tokens, is_prose):
        last = found[-1] if found else None
        if mention.has_subject or last is None or not _continues(last, mention, is_prose):
            found.append(mention)
        else:
            last.absorb(mention)
    found = [m for m in found if m.has_subject or not is_prose]
    _name_genes(found)
    for at in range(1, len(found)):
        _share_forward(found, at, is_prose)
    for at in reversed(range(len(found) - 1)):
        _share_backward(found, at, is_prose)
    return found


def _split(tokens: Sequence[Token], is_prose: bool) -> Iterator[Mention]:
    current: Mention | None = None
    joiner = STOP
    for at, token in enumerate(tokens):
        ends = token.kind is Kind.JOINER and token.value != PARTNER
        if ends or (is_prose and token.kind is Kind.WORD):
            if current:
                yield current
            closing = token.value if ends else STOP
            # ", and" is "and".
            joiner = closing if current or joiner != STOP else STOP
            current = None
            continue
        if current and _opens_another(current, tokens, at):
            yield current
            current, joiner = None, ""
        if current or token.kind is not Kind.FILLER or token.value:
            current = current or Mention(joiner, token.start, token.end)
            current.add(token)
    if current:
        yield current


def _opens_another(current: Mention, tokens: Sequence[Token], at: int) -> bool:
    token = tokens[at]
    later = [t for t in tokens[at + 1 : at + 8] if t.kind is not Kind.FILLER]
    if token.kind in NAMES:
        if token.value == "ctDNA" and current.variants:
            return True
        is_partner = tokens[at - 1].value == PARTNER
        return bool(current.symbols) and not is_partner and token.value not in current.symbols
    if not current.has_subject:
        return False
    if token.kind is Kind.VARIANT:
        if tokens[at - 1].start == token.start or current.opener:
            return False
        # In "EGFR+ T790M-" and "L858R T790M negative", the last variant has a state of its own.
        has_cue = bool(later) and later[0].kind is Kind.CUE and later[0].value in DENIALS
        other = current.variants and current.variants[-1][0].isupper() and token.value[0].isupper()
        indel = current.variants and current.variants[-1].endswith("tion") and token.value in OWNERS
        is_stated = current.has_state or (current.changes and not current.variants)
        return has_cue and bool(other or indel or is_stated)
    if token.kind is Kind.OPENER:
        subject = next((t for t in later if t.kind not in (Kind.CHANGE, Kind.CUE)), None)
        if subject and subject.kind is Kind.VARIANT:
            return not current.is_bare
        return bool(subject and subject.kind in NAMES and subject.value not in current.symbols)
    # In "mutant KRAS wild-type BRAF", each word goes with the gene that follows it.
    leads = token.kind in (Kind.CUE, Kind.CHANGE) and bool(later) and later[0].kind in NAMES
    cannot_follow = token.value == words.WILD_TYPE and bool(current.variants or current.changes)
    is_new = leads and later[0].value not in current.symbols
    return is_new and (
        bool(current.opener and current.opener.kind is not Kind.OPENER) or cannot_follow
    )


def _continues(last: Mention, rest: Mention, is_prose: bool) -> bool:
    """Whether words with no marker belong to the last, as in "HER2 2+, FISH negative"."""
    if not last.has_subject or rest.unread:
        return False
    if is_prose:
        return rest.joiner in (OR, SLASH, COMMA) and not rest.scores
    # "EGFR L858R, no other mutation" does not take the variant back.
    return not (
        rest.changes and DENIALS.intersection(rest.cues) and not last.is_bare and not last.scores
    )


def _name_genes(found: Sequence[Mention]) -> None:
    """A variant with no gene belongs to the one that it is known for, else to the last named."""
    last: list[str] = []
    for mention in found:
        if mention.variants and not mention.symbols:
            owner = OWNERS.get(mention.variants[0])
            mention.symbols = [owner] if owner and owner not in last else list(last)
        last = mention.symbols or last


def _closing(found: Sequence[Mention], at: int) -> str:
    """The word that closes the list of which `found[at]` is a later member."""
    for mention in found[at:]:
        if mention.joiner != COMMA:
            return mention.joiner if mention.joiner in (AND, OR) and not mention.opener else COMMA
        if mention.opener or mention.has_state:
            break
    return COMMA


def _share_forward(found: Sequence[Mention], at: int, is_prose: bool) -> None:
    """Carries an opening cue along a list: "negative for EGFR, ALK and ROS1"."""
    last, mention = found[at - 1], found[at]
    if not last.opener or mention.opener or not mention.has_subject or mention.joiner in (STOP, ""):
        return
    if set(mention.cues) - {words.DETECTED, words.STATUS} or mention.scores:
        # The denial in "not dMMR or MSI-H" reaches a marker that has a state of its own.
        is_reached = last.opener.value == words.NOT and mention.joiner in (OR, SLASH)
        if is_reached and DENIALS.isdisjoint(mention.cues):
            mention.cues, mention.opener = [words.NOT, *mention.cues], last.opener
        return
    is_denial = bool(DENIALS.intersection(last.cues))
    closing = _closing(found, at) if mention.joiner == COMMA else mention.joiner
    is_listing = last.opener.kind is Kind.OPENER and last.opener.value != words.NOT
    if closing in (OR, SLASH) or (mention.is_bare and (is_prose or is_listing or closing == AND)):
        is_shared = True
    elif is_listing:
        is_shared = is_prose or closing == AND or not is_denial
    elif is_denial and (mention.is_bare or (closing == AND and last.opener.value == words.NOT)):
        is_shared = False
    else:
        return
    if mention.is_bare and not last.variants:
        mention.changes = list(last.changes)
    mention.cues = [cue for cue in last.cues if cue in DENIALS or mention.is_bare]
    mention.opener = last.opener
    mention.is_ambiguous = last.is_ambiguous or not is_shared


def _share_backward(found: Sequence[Mention], at: int, is_prose: bool) -> None:
    """Carries a closing state back along a list: "KRAS, NRAS and BRAF wild-type"."""
    mention, following = found[at], found[at + 1]
    joiner = following.joiner
    if joiner == STOP or not (mention.has_subject and following.has_subject):
        return
    if mention.is_bare and mention.opener and not is_prose:
        return
    if following.opener:
        # The "mutations" of "no EGFR or ALK mutations" is of both.
        has_own = mention.changes or mention.variants or words.HIGH in mention.cues
        if following.opener is mention.opener and not has_own:
            mention.changes = list(following.changes)
        return
    if mention.has_state or (mention.opener and mention.changes):
        return
    is_doubted = bool((DENIALS | {words.UNKNOWN, words.LOW}).intersection(following.cues))
    # In "KRAS exon 2 and NRAS wild-type", the exon only says where was looked.
    is_place = is_doubted and not mention.changes and all(map(PLACE.fullmatch, mention.variants))
    if mention.is_bare or is_place:
        if mention.is_bare and mention.symbols == following.symbols:
            # "BRAF, V600E" is one finding.
            mention.absorb(following)
            return
        is_listed = joiner in (AND, OR, SLASH) or following.is_listed or is_prose
        is_stained = words.INTACT in following.cues and not usual_changes(mention.symbols[0])
        if is_listed or is_stained or all(map(is_protein, mention.symbols + following.symbols)):
            mention.changes = list(following.changes)
            mention.cues, mention.scores = list(following.cues), list(following.scores)
            mention.is_ambiguous, mention.is_listed = following.is_ambiguous, True
        else:
            mention.is_ambiguous = (is_doubted and not following.variants) or following.is_ambiguous
    elif following.has_state and _are_alike(mention, following):
        if joiner in (OR, SLASH) or (following.is_listed and is_prose):
            mention.cues, mention.is_listed = list(following.cues), True
        elif joiner != COMMA and is_doubted and ACQUIRED.isdisjoint(following.variants):
            mention.is_ambiguous = True
    elif (
        is_prose and is_doubted and not mention.changes and ACQUIRED.isdisjoint(following.variants)
    ):
        mention.is_ambiguous = joiner != COMMA


def _are_alike(one: Mention, other: Mention) -> bool:
    if words.WILD_TYPE in other.cues:
        return False
    return bool((one.variants and other.variants) or (one.changes and other.changes))

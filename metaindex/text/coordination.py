"""Finds the terms that a list shares words between: `hepatitis B and C`, `hip and knee pain`.

Where one member of a list makes a term with the shared words, each other member is tried in its
place, and counts only if that makes a term too.
"""

import numpy as np

from metaindex.arrays import Array, kernel, offsets, spans
from metaindex.text.matcher import Matches, TermMatcher
from metaindex.text.tokens import PAUSE, Tokens

CONJUNCTIONS = frozenset(("and", "or"))
MOST_MEMBERS = 5


def with_coordinated(matches: Matches, tokens: Tokens, matcher: TermMatcher) -> Matches:
    """Adds the terms that lists imply. Each spans its member, the shared words and all between."""
    joins = tokens.are(CONJUNCTIONS)[tokens.ids]
    several = matches.take(np.flatnonzero(matches.end - matches.start > 1))
    starts, ends = several.start.astype(np.int64), several.end.astype(np.int64)
    trials = _trials(several.text, starts, ends, joins, tokens.gaps, tokens.bounds)
    text, member, runs = trials[:, 0], trials[:, 1], trials[:, 2:].reshape(-1, 2)
    places, lengths = spans(runs[:, 0], runs[:, 1]), runs[:, 1] - runs[:, 0]
    bounds = offsets(lengths)
    found = matcher.find(tokens.rearranged(places, bounds[::2]))
    # A term must bridge the two runs, and have all of the shared words.
    first, joint, last = (bounds[2 * found.text + step] for step in range(3))
    is_shared_last = member[found.text] < runs[2 * found.text + 1, 0]
    has_all = np.where(is_shared_last, found.end == last, found.start == first)
    found = found.take(np.flatnonzero(has_all & (found.start < joint) & (found.end > joint)))
    start, end = places[found.start], places[found.end - 1] + 1
    firsts = np.unique(np.column_stack([member[found.text], found.phrase]), True, axis=0)[1]
    implied = Matches(text[found.text], start, end, found.phrase, found.longest).take(firsts)

    # "Breast" in "breast and lung cancer" is now part of a longer term.
    is_member = (matches.end - matches.start == 1) & np.isin(matches.start, member[found.text])
    matches = matches._replace(longest=matches.longest & ~is_member)
    both = Matches(*map(np.concatenate, zip(matches, implied, strict=True)))
    return both.take(np.argsort(both.start, kind="stable"))


@kernel
def _trials(
    texts: Array, starts: Array, ends: Array, joins: Array, gaps: Array, bounds: Array
) -> Array:
    """A row for each phrase to try: its text, its member, and the two runs of tokens in it."""
    trials, count = np.empty((3 * MOST_MEMBERS * len(starts), 6), np.int64), 0
    for match in range(len(starts)):
        text, start, end = texts[match], starts[match], ends[match]
        low, high = bounds[text], bounds[text + 1]
        if start - 2 >= low and joins[start - 1] and gaps[start - 1] <= PAUSE and not gaps[start]:
            for member in range(start - 2, max(start - 2 - MOST_MEMBERS, low - 1), -1):
                # A member may have two words, as in "type 1 and type 2 diabetes".
                lead = member - (member > low and not gaps[member])
                for shared in range(start + 1, min(start + 3, end)):
                    trials[count] = (text, member, lead, member + 1, shared, end)
                    count += 1
                if gaps[member] != PAUSE:
                    break
        join = end
        while join < min(high - 1, end + MOST_MEMBERS - 1) and not joins[join]:
            if gaps[join] != PAUSE:
                break
            join += 1
        if join < high - 1 and joins[join] and gaps[join] <= PAUSE and not gaps[join + 1]:
            for member in range(end, join + 2):
                trials[count] = (text, member, start, end - 1, member, member + 1)
                count += member != join
    return trials[:count]

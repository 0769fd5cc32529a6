"""MeSH's terms as sets of stems, to find a term whose words are reordered, apart or inflected."""

import numpy as np

from metaindex.arrays import Arrays, from_entries, offsets, pattern, row_numbers
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.dictionary import PREFERRED_TERM, heading_terms
from metaindex.text.matcher import by_rarest_word
from metaindex.text.tokens import keys_of, tokenize

# Longer terms are systematic chemical names, whose parts say little.
MOST_STEMS = 7


def build_term_stems(vocabulary: Vocabulary) -> Arrays:
    """Terms are grouped by heading, the preferred one first, with no set of stems twice."""
    entries = sorted(heading_terms(vocabulary), key=lambda e: (e[1], e[2] != PREFERRED_TERM))
    owners = np.array([heading for _, heading, _ in entries], np.int32)
    tokens = tokenize([term for term, _, _ in entries])
    keys, numbers = np.unique(keys_of(tokens.stems), return_inverse=True)
    kept = np.array([bool(stem) for stem in tokens.stems], bool)[tokens.ids]
    rows, columns = row_numbers(tokens.bounds)[kept], numbers[tokens.ids][kept]
    terms = pattern(from_entries(np.ones(len(rows)), rows, columns, (len(entries), len(keys))))

    # A sum of keys identifies a set; wrapping round is harmless.
    identities = pattern(terms, np.uint64) @ (keys * (keys >> np.uint64(29))) + owners.astype("u8")
    chosen = np.sort(np.unique(identities, return_index=True)[1])
    sizes = np.diff(terms.indptr)[chosen]
    chosen = chosen[(sizes > 0) & (sizes <= MOST_STEMS)]
    terms, owners = terms[chosen], owners[chosen]

    shape = (len(vocabulary), len(keys))
    uses = from_entries(terms.data, owners[row_numbers(terms.indptr)], terms.indices, shape)
    rarity = np.log((len(vocabulary) + 1) / (np.bincount(uses.indices, minlength=len(keys)) + 0.5))
    bounds = terms.indptr.astype(np.int64)
    return {
        "keys": keys,
        "rarity": rarity.astype(np.float32),
        "stems": terms.indices,
        "bounds": bounds,
        "owners": owners,
        "heading_bounds": offsets(np.bincount(owners, minlength=len(vocabulary))),
        **by_rarest_word(terms.indices, bounds, len(keys)),
    }

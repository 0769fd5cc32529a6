"""Packs a model's arrays, leaving out those that can be worked out from others.

Stored models rely on these derivations, so changing one's result needs a new model format.
"""

import json
from collections.abc import Callable, Mapping

import numpy as np

from metaindex.arrays import Array, Arrays, keep_entries, pack, pattern, unpack
from metaindex.formats.io.packing import LAYOUT, Packer, unpacked
from metaindex.methods.neighbours import postings_of
from metaindex.methods.ranker.pairs import values_at
from metaindex.text.matcher import by_rarest_word

LEFT_OUT = "_left_out"


def _confirmed(arrays: Arrays) -> Arrays:
    labels = unpack("labels", arrays)
    is_mentioned = values_at(labels, unpack("mentioned", arrays)) > 0
    return pack("confirmed", pattern(keep_entries(labels, is_mentioned)))


def _anchors(words: str) -> Callable[[Arrays], Arrays]:
    return lambda arrays: by_rarest_word(arrays[words], arrays["bounds"], len(arrays["keys"]))


# By how the name of a redundant array ends: its own part of that name, and what works it out
# from the arrays beside it.
DERIVATIONS: dict[str, tuple[str, Callable[[Arrays], Arrays]]] = {
    "index.postings.data": ("postings.data", lambda own: postings_of(unpack("vectors", own))),
    "confirmed.data": ("confirmed.data", _confirmed),
    "matcher.anchored": ("anchored", _anchors("words")),
    "term_stems.anchored": ("anchored", _anchors("stems")),
}


def packed(arrays: Mapping[str, Array], packer: Packer | None = None) -> Arrays:
    kept, left_out = dict(arrays), []
    for ending in DERIVATIONS:
        for name in [name for name in arrays if name.endswith(ending)]:
            try:
                derived = _derived(arrays, name, ending)
            except KeyError:
                # A plug-in may use the same name for something else.
                continue
            if all(_is_same(arrays.get(each), array) for each, array in derived.items()):
                left_out.append((name, ending))
                kept = {each: array for each, array in kept.items() if each not in derived}
    kept[LEFT_OUT] = np.frombuffer(json.dumps(left_out).encode(), np.uint8)
    return (packer or Packer()).pack(kept)


def restored(stored: Mapping[str, Array]) -> Arrays:
    """What `packed` was given. Arrays that never were packed come back as they are."""
    if LAYOUT not in stored:
        return dict(stored)
    arrays = unpacked(stored)
    for name, ending in json.loads(arrays.pop(LEFT_OUT).tobytes()):
        arrays |= _derived(arrays, name, ending)
    return arrays


def _derived(arrays: Mapping[str, Array], name: str, ending: str) -> Arrays:
    own, derive = DERIVATIONS[ending]
    start = name.removesuffix(own)
    beside = {each[len(start) :]: array for each, array in arrays.items() if each.startswith(start)}
    return {start + each: array for each, array in derive(beside).items()}


def _is_same(stored: Array | None, derived: Array) -> bool:
    return stored is not None and stored.dtype == derived.dtype and np.array_equal(stored, derived)

"""Whether a mention means its heading, going by how it reads and by the words beside it.

Training counts how much likelier or less likely each neighbouring word makes a mention right: for
any heading (`anti-`, `-free`), in a branch of the tree, and for one heading (`lead extraction`).
"""

import numpy as np

from metaindex.arrays import Array, Matrix, kernel, row_numbers, with_data
from metaindex.methods.ranker.inputs import Inputs, squashed
from metaindex.methods.ranker.pairs import values_at
from metaindex.text import readings
from metaindex.text.batch import Batch
from metaindex.text.readings import AFTER, BEFORE, FAR_AFTER, FAR_BEFORE

# Clues are hashed into a table of this size.
TABLE_BITS = 20
# A clue's shift in log odds is stored in steps of this, and shrunk as if by so much more evidence.
STEP, SHRINKAGE = 1 / 48, 3.0
# The clues that `_cells` gives come in pairs, one for each side.
CLUES = ("the next words", "the next two words", "its branch's words", "its own words")

SHARES = {
    "negated": readings.NEGATED,
    "ruled out": readings.RULED_OUT,
    "defined otherwise": readings.DEFINED_OTHERWISE,
    "capitalised": readings.CAPITALISED,
    "in a name": readings.IN_A_NAME,
    "in capitals": readings.IN_CAPITALS,
}
SECTIONS = {
    "the background": readings.BACKGROUND,
    "the aim": readings.AIM,
    "the methods": readings.METHODS,
    "the conclusion": readings.CONCLUSION,
}


def new_tally() -> Array:
    """For each cell, how far its mentions were right more often than foreseen, and their weight."""
    return np.zeros((1 << TABLE_BITS, 2), np.float32)


def tally_clues(
    tally: Array, batch: Batch, foreseen: Matrix, is_right: Array, categories: Array
) -> None:
    """`foreseen` has the chance, before its wording is read, of each heading that is mentioned."""
    matches = batch.surroundings
    pairs = _pairs_of(matches, foreseen)
    # A heading counts once in a citation, however often it is mentioned.
    shares = np.append(1 / np.bincount(pairs + 1, minlength=foreseen.nnz + 1)[1:].clip(1), 0)
    errors, weights = (
        (np.append(each, 0) * shares).astype(np.float32)[pairs]
        for each in (is_right - foreseen.data, foreseen.data * (1 - foreseen.data))
    )
    _tally(matches.indices, readings.codes_of(matches), categories, errors, weights, tally)


def shifts_from(tally: Array) -> Array:
    shifts = tally[:, 0] / (tally[:, 1] + SHRINKAGE)
    return np.clip(np.rint(shifts / STEP), -127, 127).astype(np.int8)


def wording_inputs(batch: Batch, pairs: Matrix, shifts: Array, categories: Array) -> Inputs:
    matches = batch.surroundings
    owners = _pairs_of(matches, pairs)
    kept = np.flatnonzero(owners >= 0)
    owners, fields = owners[kept], readings.fields(batch.readings)[kept]
    mentioned, owners = np.unique(owners, return_inverse=True)
    flags, sections = fields[:, readings.FLAGS], fields[:, readings.SECTION]
    by_clue = _shifts(matches.indices[kept], readings.codes_of(matches)[kept], categories, shifts)

    def total(values: Array) -> Array:
        return np.bincount(owners, values, len(mentioned))

    counts, is_plain = total(np.ones(len(owners))), flags & readings.DOUBTS == 0
    columns = {f"share {name}": total(flags & flag > 0) / counts for name, flag in SHARES.items()}
    columns["plain mentions"] = squashed(total(is_plain), 2)
    columns["only doubted mentions"] = total(is_plain) == 0
    # A study of cats that cites one of mice is not a study of mice.
    stress = total(is_plain * (1 + 2 * (sections == readings.TITLE)))
    kinds = (
        row_numbers(pairs.indptr)[mentioned].astype(np.int64) << 32
        | categories[pairs.indices[mentioned]]
    )
    kinds = np.unique(kinds, return_inverse=True)[1]
    columns["share of its branch's mentions"] = stress / (np.bincount(kinds, stress)[kinds] + 0.5)
    for name, section in SECTIONS.items():
        columns[f"mentions in {name}"] = squashed(total(is_plain & (sections == section)), 1)
    for name, own in zip(CLUES, by_clue, strict=True):
        columns[f"shift by {name}"] = total(own) / counts * (STEP / 6) + 0.5
    best = np.full(len(mentioned), -np.inf, np.float32)
    np.maximum.at(best, owners, by_clue.sum(axis=0))
    columns["best mention's shift"] = best * (STEP / 16) + 0.5
    return Inputs.of(columns).spread(mentioned, pairs.nnz)


def _pairs_of(matches: Matrix, pairs: Matrix) -> Array:
    """Each match's place among the pairs, or -1."""
    return values_at(matches, with_data(pairs, np.arange(1, pairs.nnz + 1, dtype=np.int32))) - 1


@kernel
def _cells(heading: int, category: int, codes: Array, cells: Array) -> None:
    for side, (near, far) in enumerate(((BEFORE, FAR_BEFORE), (AFTER, FAR_AFTER))):
        givens = (np.int64(0), np.int64(codes[far]), np.int64(category), np.int64(heading))
        for clue, given in enumerate(givens):
            key = np.uint64((given << 16 | codes[near]) << 3 | 2 * clue + side)
            key *= np.uint64(0x9E3779B97F4A7C15)
            cells[2 * clue + side] = key >> np.uint64(64 - TABLE_BITS)


@kernel
def _tally(
    headings: Array, codes: Array, categories: Array, errors: Array, weights: Array, tally: Array
) -> None:
    cells = np.empty(2 * len(CLUES), np.uint32)
    for match in range(len(headings)):
        _cells(headings[match], categories[headings[match]], codes[match], cells)
        for cell in cells:
            tally[cell, 0] += errors[match]
            tally[cell, 1] += weights[match]


@kernel
def _shifts(headings: Array, codes: Array, categories: Array, shifts: Array) -> Array:
    found = np.zeros((len(CLUES), len(headings)), np.float32)
    cells = np.empty(2 * len(CLUES), np.uint32)
    for match in range(len(headings)):
        _cells(headings[match], categories[headings[match]], codes[match], cells)
        for at in range(len(cells)):
            found[at // 2, match] += shifts[cells[at]]
    return found

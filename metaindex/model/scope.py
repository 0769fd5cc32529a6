"""Flags citations that a model cannot judge, and withholds what it would only guess for them."""

from collections import Counter
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metaindex.arrays import Array, Arrays, Matrix, keep_entries, pattern, row_numbers, with_data
from metaindex.formats.io.bundle import table_bytes, table_from
from metaindex.mesh.complete import CONCEPTS, TYPES
from metaindex.methods.ranker.pairs import values_at
from metaindex.model.predictions import Predictions
from metaindex.text import readings
from metaindex.text.analyzer import ABSTRACT_WORDS, TITLE_WORDS, texts_of
from metaindex.text.bags import COUNT_MASK
from metaindex.text.batch import Batch

UNKNOWN_WORDS = "out of scope: the model knows few of its words"
NO_SUBJECT = "out of scope: the model finds no subject that it has learned"
LANGUAGES = "languages"

# A word is common, and a language is learned, if this share of the training citations has it.
LEARNED_SHARE = 0.01
SAMPLE = 1_000
# Over half the words of an abstract are common ones. With fewer than this, its language is checked.
LEAST_COMMON = 0.4
# Shorter texts are often just a name, which tells no language.
LEAST_BYTES, CHARACTERS_READ = 40, 5_000
LEAST_KNOWN, LEAST_WORDS = 0.25, 6
# A citation must promise this share of the right subjects that a training citation got. Less is
# asked of one shorter than an abstract, and nothing of one that is only as long as a title.
LEAST_PROMISE, TITLE_LENGTH, ABSTRACT_LENGTH = 0.125, 20, 35


def learned_languages(training: Batch) -> Arrays:
    """For a model to store, from an even sample of its training citations."""
    sample = training.take(np.arange(0, len(training), -(-len(training) // SAMPLE)))
    counts = Counter(_languages_of(sample))
    names = sorted(name for name, n in counts.items() if name and n >= LEARNED_SHARE * len(sample))
    return {LANGUAGES: table_bytes(pa.table({"name": pa.array(names, pa.string())}))}


class Scope:
    """What a model has learned. `subjects` are its mapping's rows, less those of check tags."""

    def __init__(self, stored: Arrays, subjects: pa.Table, citations: int) -> None:
        self._stored = stored
        hits = pc.sum(pc.multiply(subjects["positives"], subjects["recall"])).as_py()
        self._usual_hits = (hits or 0) / citations

    @cached_property
    def languages(self) -> list[str]:
        """A model of format 1 does not say, and is taken to have learned English."""
        if LANGUAGES not in self._stored:
            return ["English"]
        return table_from(self._stored[LANGUAGES])["name"].to_pylist()

    def flags(self, batch: Batch, chances: Matrix | None) -> Array:
        """For each citation, why it cannot be judged, or empty text.

        `chances` are the probabilities of all headings, if the model gives any.
        """
        flags = np.full(len(batch), "", object)
        lengths = batch.facts[:, [TITLE_WORDS, ABSTRACT_WORDS]].sum(axis=1)
        if chances is not None:
            is_subject = ~np.isin(chances.indices, batch.vocabulary.check_tags)
            # The hits to expect, were each heading assigned as often as it is likely.
            promise = _row_sums(chances, is_subject * chances.data**2)
            least = LEAST_PROMISE * self._usual_hits * np.minimum(lengths / ABSTRACT_LENGTH, 1) ** 2
            flags[(lengths >= TITLE_LENGTH) & (promise < least)] = NO_SUBJECT
        words, idf = batch.word_counts, batch.featurizer.lexicons["words"].idf
        uses = words.data & COUNT_MASK
        # Counts stop at COUNT_MASK, so a very long text's words cannot all be counted.
        is_counted = _row_sums(words, uses == COUNT_MASK) == 0
        is_unknown = is_counted & (_row_sums(words, uses) < LEAST_KNOWN * lengths)
        flags[is_unknown & (lengths >= LEAST_WORDS)] = UNKNOWN_WORDS
        common = _row_sums(words, uses * (idf[words.indices] <= -np.log(LEARNED_SHARE)))
        if len(odd := np.flatnonzero(common < LEAST_COMMON * lengths)):
            for row, language in zip(odd, _languages_of(batch.take(odd)), strict=True):
                if language and language not in self.languages:
                    flags[row] = f"language: {language}, which the model has not learned"
        return flags


def is_named(headings: Matrix, batch: Batch, flags: Array) -> Array:
    """For each entry, whether its citation has no flag, or names the heading or an age in it."""
    is_meant = readings.fields(batch.readings)[:, readings.FLAGS] & readings.DOUBTS == 0
    named = values_at(headings, pattern(keep_entries(batch.readings, is_meant))) > 0
    return _is_unflagged(headings, flags) | named | (values_at(headings, batch.ages) > 0)


def without_guessed_terms(predictions: Predictions, batch: Batch, flags: Array) -> Predictions:
    """A flagged citation gets no publication type, and only the concepts that it names."""
    parts = dict(predictions.parts)
    for part in parts.keys() & {TYPES, CONCEPTS}:
        kept = _is_unflagged(parts[part], flags)
        if part == CONCEPTS:
            kept |= values_at(parts[part], batch.concepts) > 0
        parts[part] = keep_entries(parts[part], kept)
    return predictions._replace(parts=parts)


def _is_unflagged(matrix: Matrix, flags: Array) -> Array:
    return (flags == "")[row_numbers(matrix.indptr)]


def _row_sums(matrix: Matrix, values: Array) -> Array:
    return with_data(matrix, values.astype(np.float32)).sum(axis=1)


def _languages_of(batch: Batch) -> list[str]:
    """Each citation's language, or empty text where it is in doubt."""
    import pycld2

    texts, names = texts_of(batch.columns(["title", "abstract"])), []
    for title, abstract in zip(texts[::2], texts[1::2], strict=True):
        # The library refuses text that has a control character or an unassigned one.
        text = "".join(
            c if c.isprintable() else " " for c in f"{title} {abstract}"[:CHARACTERS_READ]
        )
        is_reliable, size, ((name, code, *_), *_) = pycld2.detect(text, isPlainText=True)
        is_sure = is_reliable and size >= LEAST_BYTES and code != "un"
        # English that is full of names may pass for Scots.
        name = "English" if code == "sco" else name
        names.append(name.replace("_", " ").title() if is_sure else "")
    return names

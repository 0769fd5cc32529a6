"""Puts one citation's features back into words, for explanations."""

from collections.abc import Callable

import numpy as np

from metaindex.arrays import Array
from metaindex.text.ages import find_ages
from metaindex.text.analyzer import numbered_keys, source_features, texts_of
from metaindex.text.bags import bigrams_of
from metaindex.text.batch import Batch
from metaindex.text.dictionary import HeadingMatches
from metaindex.text.matcher import Matches
from metaindex.text.tokens import keys_of, tokenize

STRONGEST_SHOWN = 6


def word_names(batch: Batch) -> dict[int, str]:
    """The word in each column of `batch.words`."""
    words = [word.lower() for word in tokenize(texts_of(batch.citations)).words]
    return _by_column(batch, "words", keys_of(words), words)


def feature_names(batch: Batch) -> dict[int, str]:
    """What each column of `batch.vectors` stands for, in the citation's own words."""
    tokens = tokenize(texts_of(batch.citations))
    sources = [feature for _, feature in source_features(batch.citations)]
    matched, groups = batch.mentions.indices, np.repeat(batch.ages.indices, 2)
    keys = [
        keys_of([*tokens.stems, *sources]),
        numbered_keys("heading", matched),
        numbered_keys("age", groups * 2 + np.arange(len(groups)) % 2),
    ]
    headings = batch.vocabulary.names
    names = [*tokens.words, *sources]
    names += [f"a term of {headings[heading]}" for heading in matched]
    names += [f"an age in {headings[heading]}" for heading in groups]
    firsts, bigram_keys = bigrams_of(tokens)
    pairs = [" ".join(tokens.words[word] for word in tokens.ids[at : at + 2]) for at in firsts]
    start = len(batch.featurizer.lexicons["features"])
    bigrams = {start + c: n for c, n in _by_column(batch, "bigrams", bigram_keys, pairs).items()}
    return _by_column(batch, "features", np.concatenate(keys), names) | bigrams


def strongest(names: dict[int, str], columns: Array, weights: Array) -> list[str]:
    """One line naming the citation's features of highest weight, or none."""
    ranked = [int(columns[at]) for at in np.argsort(-weights, kind="stable") if weights[at] > 0]
    shown = [names[column] for column in ranked if column in names][:STRONGEST_SHOWN]
    return [f"Strongest words: {'; '.join(shown)}"] if shown else []


def matched_phrases(batch: Batch, heading: int) -> list[str]:
    """One line quoting each phrase that matches a term of the heading, or none."""
    return _quoted(batch, batch.featurizer.analyzer.dictionary.headings_of, heading)


def matched_concept(batch: Batch, concept: int) -> list[str]:
    return _quoted(batch, batch.featurizer.analyzer.dictionary.concepts_of, concept)


def _quoted(batch: Batch, led_to: Callable[[Matches], HeadingMatches], heading: int) -> list[str]:
    texts = texts_of(batch.citations)
    tokens = tokenize(texts)
    found = led_to(batch.featurizer.analyzer.dictionary.matcher.find(tokens))
    quotes: dict[str, str] = {}
    for at in np.flatnonzero(found.heading == heading):
        text, start, end, _, longest = (column[at] for column in found.matches)
        phrase = texts[text][tokens.starts[start] : tokens.ends[end - 1]]
        place = ("title", "abstract")[text] + ("" if longest else ", inside a longer term")
        quotes.setdefault(f"{phrase.lower()}|{place}", f'"{phrase}" ({place})')
    return [f"Matched {'; '.join(quotes.values())}"] if quotes else []


def stated_ages(batch: Batch) -> str:
    ages = find_ages(" ".join(texts_of(batch.citations)))
    return f"Rule: the text gives ages ({'; '.join(age.phrase for age in ages)})"


def _by_column(batch: Batch, lexicon: str, keys: Array, names: list[str]) -> dict[int, str]:
    columns = batch.featurizer.lexicons[lexicon].columns(keys).tolist()
    return {c: name for c, name in reversed(list(zip(columns, names, strict=True))) if c >= 0}

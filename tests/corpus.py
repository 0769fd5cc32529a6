"""A small invented MEDLINE, with enough signal for every method to learn from."""

import datetime
from functools import cache

import numpy as np
import pyarrow as pa

from metaindex.formats.citations.record import Citation, to_batch
from metaindex.formats.vocabularies import mesh
from metaindex.mesh import check_tags
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.text.analyzer import Analyzer

TOPICS = 12
SYLLABLES = ["ba", "de", "fi", "go", "ku", "lo", "mi", "nu", "po", "ra", "ti", "vo"]
FILLER = [a + b + "n" for a in SYLLABLES for b in SYLLABLES]
RATS, UNSEEN = "D051381", "D900099"


def topic_ui(topic):
    return f"D9000{topic:02}"


def topic_name(topic):
    return f"{SYLLABLES[topic].title()}zel Syndrome"


# (UI, name, entry terms, tree numbers), as `invented.write_mesh` takes them.
DESCRIPTORS = [
    (check_tags.HUMANS, "Humans", ["Human"], ["B01.050.150"]),
    (check_tags.ANIMALS, "Animals", [], ["B01.050"]),
    (RATS, "Rats", ["Rat"], ["B01.050.200"]),
    (check_tags.FEMALE, "Female", [], []),
    (check_tags.CHILD, "Child", ["Children"], ["M01.060.406"]),
    (check_tags.AGED, "Aged", ["Elderly"], ["M01.060.116"]),
    ("D900098", "Invented Diseases", [], ["C99"]),
    (UNSEEN, "Quorble Fever", ["Fever, Quorble"], ["C99.099"]),
    *(
        (topic_ui(t), topic_name(t), [f"{SYLLABLES[t]}zelosis"], [f"C99.0{t:02}"])
        for t in range(TOPICS)
    ),
]
NAMES = {ui: name for ui, name, _, _ in DESCRIPTORS}


def invented_citations(count, seed=0, first_pmid=1):
    """A topic shows in its terms or in telltale words; subjects show in stock phrases."""
    random = np.random.default_rng(seed)
    citations = []
    for number in range(count):
        topics = random.choice(TOPICS, random.integers(1, 3), replace=False).tolist()
        words, uis = random.choice(FILLER, 25).tolist(), [topic_ui(t) for t in topics]
        for topic in topics:
            words += [f"{SYLLABLES[topic]}x{'abcdef'[k]}" for k in random.integers(0, 6, 4)]
        random.shuffle(words)
        if random.random() < 0.3:
            subjects, tags = "We dosed rats.", [check_tags.ANIMALS, RATS]
        else:
            age, group = (8, check_tags.CHILD) if random.random() < 0.5 else (71, check_tags.AGED)
            subjects, tags = f"Patients aged {age} years were seen.", [check_tags.HUMANS, group]
        if random.random() < 0.4:
            subjects, tags = f"{subjects} She recovered.", [*tags, check_tags.FEMALE]
        named = topic_name(topics[0]).lower() if random.random() < 0.7 else "a disorder"
        aside = f" Unlike {SYLLABLES[random.integers(TOPICS)]}zelosis." * (random.random() < 0.2)
        citations.append(
            Citation(
                str(first_pmid + number),
                f"On {named} and {words[0]}.",
                f"{' '.join(words).capitalize()}. {subjects}{aside}",
                journal=f"Annals of {SYLLABLES[topics[0] // 3]}",
                date=datetime.date(2001, 1, 1) + datetime.timedelta((first_pmid + number) // 4),
                status="MEDLINE",
                heading_uis=uis + tags,
                heading_names=[NAMES[ui] for ui in uis + tags],
            )
        )
    return citations


@cache
def rat_studies(topic, seed):
    """A dozen that have this topic alone."""
    citations = invented_citations(1_500, seed, first_pmid=10_000 * seed)
    wanted = [topic_ui(topic), check_tags.ANIMALS, RATS]
    return [citation for citation in citations if citation.heading_uis[:3] == wanted][:12]


def table_of(citations):
    return pa.Table.from_batches([to_batch(citations)])


def mesh_records(descriptors=DESCRIPTORS, introduced=None):
    rows = [
        {"ui": ui, "name": name, "terms": [name, *terms], "tree_numbers": places}
        | {"record_class": mesh.TOPICAL, "mapped_to": [], "introduced": (introduced or {}).get(ui)}
        for ui, name, terms, places in descriptors
    ]
    return pa.Table.from_pylist(rows, mesh.SCHEMA)


@cache
def invented_analyzer():
    return Analyzer.build(Vocabulary.from_records(mesh_records()))

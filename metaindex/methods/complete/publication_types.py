"""Measures the evidence for each publication type."""

import numpy as np

from metaindex.arrays import Matrix, offsets, pattern, row_numbers, sigmoid, unpack
from metaindex.mesh.complete import TYPES
from metaindex.methods.complete.scene import Proposals, Scene, scaled_margins
from metaindex.methods.ranker.inputs import Columns, Inputs, side_by_side, squashed
from metaindex.text.bags import COUNT_MASK, TITLE_BIT
from metaindex.text.batch import Batch
from metaindex.text.tokens import keys_of

# A type whose own model is this far against it is not scored.
LEAST_MARGIN = -0.9
# Two types exclude each other if both have these uses, and share less than this of the rarer's.
LEAST_USES, MOST_OVERLAP = 200, 0.01
# Headings that tell of a study's design.
TELLING_HEADINGS = (
    "D006801",  # Humans
    "D000818",  # Animals
    "D004311",  # Double-Blind Method
    "D018592",  # Cross-Over Studies
    "D011446",  # Prospective Studies
    "D012189",  # Retrospective Studies
    "D016896",  # Treatment Outcome
    "D015203",  # Reproducibility of Results
    "D049673",  # History, 20th Century
    "D016032",  # Randomized Controlled Trials as Topic
    "D002986",  # Clinical Trials as Topic
)
# Words that tell of it. The network can weigh them together, which a linear model cannot.
TELLING_WORDS = {
    "randomized": "randomized randomised",
    "randomly": "randomly random randomization randomisation",
    "assigned": "assigned allocated divided receive received",
    "trial": "trial rct",
    "trials": "trials rcts studies",
    "placebo": "placebo blind blinded masked crossover",
    "people": "patients participants subjects volunteers women men children adults",
    "animals": "rats mice rabbits dogs pigs animals",
    "protocol": "protocol will",
    "searched": "searched search databases medline pubmed embase cochrane",
    "pooled": "meta pooled",
    "systematic": "systematic systematically",
    "review": "review reviews reviewed overview discuss discusses summarize summarizes",
    "case": "case",
    "report": "report describe present",
    "centres": "multicenter multicentre multicentric centers centres",
    "observational": "observational",
    "phase": "phase",
    "compared": "compare comparison comparative comparing versus",
    "validated": "validation validity validate validated",
    "registered": "clinicaltrials registration registered",
    "was": "was were",
}
TELLING_FACTS = ("has age", "youngest age", "oldest age", "neighbours' headings")
IN_ONE_SENTENCE = (
    *(("randomized", other) for other in ("assigned", "trial", "trials", "people", "was")),
    *(("randomly", other) for other in ("assigned", "people", "animals")),
    ("case", "report"),
    ("systematic", "review"),
    ("phase", "trial"),
)


def propose_types(scene: Scene) -> Proposals:
    names = scene.batch.complete.types["name"].to_pylist()
    margins = scene.margins[:, : len(names)]
    matrix = Matrix(sigmoid(2 * margins + np.float32(0.7)) * (margins > LEAST_MARGIN))
    rows, types = row_numbers(matrix.indptr), matrix.indices
    votes = (scene.voters(TYPES) @ unpack(TYPES, scene.shared)).toarray()
    own = {
        "text margin": scaled_margins(margins[rows, types]),
        "votes": np.sqrt(votes[rows, types]),
    }
    shared = {f"margin of {name}": scaled_margins(margins[:, at]) for at, name in enumerate(names)}
    shared |= scene.chances_of(TELLING_HEADINGS) | scene.of_citations | _telling_words(scene.batch)
    # The text's length is no input: a bare title would look like a case report.
    shared |= {name: scene.of_texts.column(name) / 255 for name in TELLING_FACTS}
    return Proposals(matrix, side_by_side(Inputs.of(own), Inputs.of(shared).take(rows)), types)


def _telling_words(batch: Batch) -> Columns:
    groups = [words.split() for words in TELLING_WORDS.values()]
    found = batch.featurizer.lexicons["words"].columns(keys_of([w for g in groups for w in g]))
    entries = np.zeros((len(found), len(batch)), np.uint32)
    entries[found >= 0] = batch.word_counts[:, found[found >= 0]].toarray().T
    starts = offsets([len(group) for group in groups])[:-1]
    counts = np.add.reduceat(entries & COUNT_MASK, starts)
    places = dict(zip(TELLING_WORDS, np.bitwise_or.reduceat(entries, starts), strict=True))
    columns = {}
    for (name, own), count in zip(places.items(), counts, strict=True):
        columns[f"{name} in the title"] = own & TITLE_BIT > 0
        columns[f"uses of {name}"] = squashed(count, 1)
    for first, second in IN_ONE_SENTENCE:
        columns[f"{first} with {second}"] = places[first] & places[second] > COUNT_MASK
    return columns


def exclusive_types(labels: Matrix) -> Matrix:
    """Types by the types that indexers hardly ever gave with them, as a case report is no trial."""
    together = (pattern(labels).T @ pattern(labels)).toarray()
    rarer = np.minimum.outer(together.diagonal(), together.diagonal())
    return Matrix((rarer >= LEAST_USES) & (together < MOST_OVERLAP * rarer), dtype=np.float32)

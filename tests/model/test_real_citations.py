"""Accuracy floors on a slice of the real training citations, a little under what is measured."""

import pytest

from metaindex.formats.citations.inputs import read_files
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.vocabularies.mesh import read_mesh
from metaindex.mesh.vocabulary import Vocabulary
from metaindex.model.evaluation.summary import evaluate_records
from metaindex.model.evaluation.tally import Tallier
from metaindex.selection.settings import load_settings
from metaindex.text.analyzer import Analyzer
from tests import in_process
from tests.corpus import table_of


@pytest.fixture(scope="module")
def evaluate(shared_data):
    with open_bytes(shared_data / "mesh/desc2024.xml.gz", "mesh") as stream:
        analyzer = Analyzer.build(Vocabulary.from_records(read_mesh(stream, "mesh")))
    citations = list(read_files([str(shared_data / "medline/train/train-3.xml.gz")]))

    def run(profile, **changes):
        indexer, _ = in_process.train(
            table_of(citations[::2]), load_settings(profile, changes), analyzer
        )
        return evaluate_records(Tallier(indexer), citations[1::10])

    return run


def test_the_ranker_beats_each_of_its_inputs_and_is_calibrated(evaluate):
    result = evaluate("default")
    alone = {row["method"]: row["micro_f"] for row in result["methods"]}
    assert result["selection"]["micro_f"] > max(alone["svm"], alone["candidates"], 0.56) + 0.02
    assert result["calibration"]["error"] < 0.02


def test_selection_beats_the_baseline(evaluate):
    result = evaluate("paper")
    baseline = next(row for row in result["methods"] if row["method"] == "baseline")
    assert result["selection"]["micro_f"] > baseline["micro_f"] > 0.5

import csv
import math

import numpy as np
import pytest

from metaindex.errors import InputError
from metaindex.formats.search.trec import Qrels
from metaindex.search.evaluation.measures import Judgments, evaluate, evaluate_files, inferred_ndcg
from metaindex.search.ranking import learning


def test_official_scores_to_four_decimals(shared_data):
    folder = shared_data / "trec-pm"
    compared = 0
    with (folder / "runs/official-scores.tsv").open() as table:
        for row in csv.DictReader(table, delimiter="\t"):
            qrels = sorted(folder.glob(f"qrels/{row['year']}-{row['task']}*"))
            (scored,) = evaluate_files([folder / f"runs/{row['year']}-{row['run']}.txt.gz"], qrels)
            for theirs, ours in {"infNDCG": "infNDCG", "P_10": "P@10", "map": "MAP"}.items():
                if row[theirs]:
                    assert f"{scored.means[ours]:.4f}" == row[theirs]
                    compared += 1
    assert compared == 11


def test_a_sampled_document_stands_for_its_stratum():
    grades, strata = {"a": 1, "b": 1, "c": -1}, {"a": "1", "b": "2", "c": "2"}
    ideal = 1 + 1 / math.log2(3) + 1 / 2
    found = inferred_ndcg({"b": 3, "unpooled": 2, "c": 1}, grades, strata)
    assert found == pytest.approx(2 / ideal)


def test_measures_by_hand_and_a_missing_topic_counts_as_zero():
    judgments = Judgments(Qrels({"1": {"a": 1, "b": 0, "c": 1}, "2": {"a": 1}}, {}))
    scored = evaluate("run", {"1": {"a": 3, "b": 2, "c": 1}, "9": {"a": 1}}, judgments)
    assert scored.missing == ["2"]
    expected = {"P@10": 0.2 / 2, "R-prec": 0.5 / 2, "MAP": (1 + 2 / 3) / 2 / 2}
    assert {measure: scored.means[measure] for measure in expected} == pytest.approx(expected)
    with pytest.raises(InputError, match="none of the run's topics"):
        evaluate("run", {"9": {"a": 1}}, judgments)


@pytest.mark.parametrize("learn", [learning.line_search, learning.logistic])
def test_learners_find_the_clause_that_matters(learn):
    random = np.random.default_rng(0)
    matrices = [random.random((200, 3)) for _ in range(6)]
    examples = [learning.Example(m, (m[:, 1] > 0.9) * 1, (m[:, 1] > 0.9).sum()) for m in matrices]
    fit = learn(examples)
    assert fit.weights.argmax() == 1
    assert fit.curve[0] < 0.5 < 0.85 < fit.curve[-1]
    assert learning.cross_validated(examples, learn, 3) > 0.85

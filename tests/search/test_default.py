"""What the default learns from the collection."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

from metaindex.errors import WorkspaceError
from metaindex.search.index import mining, store
from metaindex.search.language.analysis import phrase
from metaindex.search.language.knowledge import Concept, Knowledge, write_knowledge
from metaindex.search.patient import Patient
from metaindex.search.presets import find_presets
from metaindex.search.query.default import FOCUS_ON_TOPIC
from metaindex.search.query.expansion import expand
from metaindex.search.query.widening import FEW_SUBTYPES, widened
from metaindex.search.ranking import focus
from metaindex.search.searcher import Searcher
from tests.search.test_ranking import BRAF, results, with_gene


def test_a_trial_of_the_genes_drug_need_not_name_the_gene(searcher):
    found = results(searcher, "trials", "lung cancer", "ERBB2 amplification")
    assert {name for name in found if "drug for the gene/text" in found[name].why} == {"11"}
    assert found["11"].score > found["12"].score
    lacking = results(searcher, "trials", "lung cancer", "ERBB2-negative")
    assert "drug for the gene/text" not in lacking["11"].why


def test_acronyms_are_learned_both_ways(searcher):
    assert "disease/named in title" in results(searcher, "trials", "pulmonary cancer")["12"].why
    assert "disease/title" in results(searcher, "abstracts", "PUCA", "MET")["20"].why
    assert "23" in with_gene(results(searcher, "abstracts", "melanoma", "genome wobble burden"))
    assert "23" not in results(searcher, "abstracts", "x", "genome wobble burden", preset="medcomp")


def test_a_trial_for_another_cancer_ranks_below_one_for_any(searcher):
    found = results(searcher, "trials", "melanoma", "ERBB2 amplification")
    assert "not another cancer/title" in found["14"].why.keys() - found["13"].why.keys()
    assert found["14"].score > found["13"].score


def test_a_trial_that_only_mentions_the_cancer_is_for_another_disease(searcher):
    found = results(searcher, "trials", "glioma")
    assert "not another cancer/title" in found["19"].why.keys() - found["18"].why.keys()


def test_what_is_only_in_the_title_counts(searcher):
    found = results(searcher, "abstracts", "glioma", "BRAF (V600K)")
    for name in ("26", "27"):
        assert {"gene/anywhere", "variant/anywhere"} <= found[name].why.keys()
    assert "disease and gene/anywhere" in found["26"].why


def test_focus_counts_again_with_the_disease_and_gene(searcher):
    found = results(searcher, "abstracts", *BRAF)
    assert FOCUS_ON_TOPIC in found["1"].why.keys() - found["3"].why.keys() - found["4"].why.keys()


def test_titles_say_whom_a_trial_is_for(searcher):
    order = list(results(searcher, "trials", "stomach cancer", "ERBB2-negative"))
    assert order.index("15") < order.index("16")
    assert next(iter(results(searcher, "trials", "stomach cancer", "", "7"))) == "17"


def test_a_disease_is_not_its_opposite(searcher):
    found = results(searcher, "abstracts", "small cell lung cancer")
    assert {"disease/title"} <= found["24"].why.keys() - found["25"].why.keys()


def test_the_focus_clause_gives_back_the_models_score(searcher):
    index, ids = searcher.index("abstracts"), ["1", "2"]
    levels = index.clause_scores([focus.level()], ids)[:, 0]
    model = json.loads(focus.MODEL.read_text())
    for level, document in zip(levels, index.documents(ids), strict=True):
        title, text = phrase(document.title), phrase(document.text)
        known = {*title, *text, *(f"title:{word}" for word in title)} & model.keys()
        expected = 0.5 + sum(map(model.get, known)) / len(known) ** 0.5
        keywords = focus.keywords(" ".join(title), " ".join(text))
        assert level == pytest.approx(min(max(expected, 0), 1) + keywords, abs=0.02)
    assert levels[0] > levels[1] + 0.3, "patients and survival, against cells and mice"


@pytest.fixture
def knowledge(tmp_path):
    concepts = [
        Concept("ncit:0", "Carcinoma of Any Organ"),
        *(Concept(f"ncit:a{n}", "Other", parents=["ncit:0"]) for n in range(FEW_SUBTYPES)),
        Concept("ncit:1", "Gland Carcinoma", parents=["ncit:0"]),
        Concept("ncit:2", "Pancreatic Carcinoma", parents=["ncit:1"]),
        Concept("ncit:3", "Pancreatic Adenocarcinoma", parents=["ncit:2"]),
        Concept("ncit:4", "Pancreatic Ductal Adenocarcinoma", parents=["ncit:3"]),
        Concept("mesh:5", "Pancreatic Diseases"),
        Concept("mesh:6", "Pancreatic Ductal Adenocarcinoma", parents=["mesh:5"]),
        Concept("gene:7", "KRAS"),
    ]
    write_knowledge(tmp_path / "knowledge", concepts, [])
    return Knowledge(tmp_path / "knowledge")


def test_widening_a_typed_acronym_and_a_gene_family(knowledge, tmp_path):
    long = " ".join(phrase("pancreatic ductal adenocarcinoma"))
    seen = {f"acronym|PDAC|{long}": 3, f"acronym|PDA|{long}": 3, "acronym|PDA|patent duct": 3}
    mining.write_mined(tmp_path / "mined", Counter(seen), knowledge)

    def everywhere(words):
        return [1] * len(words)

    expansion = expand(Patient.parse("PDAC", "KRAS"), knowledge, everywhere)
    wider = widened(expansion, knowledge, mining.Mined(tmp_path / "mined"), everywhere)
    assert wider.disease.acronyms == [("PDAC",)], "PDA has two meanings"
    assert wider.disease.parents == ("ncit:3", "ncit:2", "ncit:1")
    assert phrase("KRas") in wider.markers[0].synonyms
    assert phrase("RAS") in wider.markers[0].relatives


def test_too_many_sightings_lose_the_rarest(monkeypatch):
    monkeypatch.setattr(mining, "MAX_SIGHTINGS", 4)
    total = Counter(a=1, b=5, c=1)
    mining.add_sightings(total, {"a": 2, "d": 1, "e": 1})
    assert total == {"a": 3, "b": 5}


@pytest.mark.parametrize("task", ["abstracts", "trials"])
def test_scoring_only_the_core_gives_its_documents_the_same_scores(searcher, task):
    (preset,) = find_presets("default", task)
    plan, index = preset.plan(searcher.expand(Patient.parse(*BRAF), preset)), searcher.index(task)
    weights = preset.weights(plan)
    whole, core = map(dict, index.search([plan.weighted(weights), plan.weighted_core(weights)], 99))
    assert 1 < len(core) < len(whole)
    assert core == pytest.approx({name: whole[name] for name in core}, abs=1e-3)


def test_a_weights_file_need_not_have_every_clause(embedded, tmp_path):
    path = tmp_path / "weights.json"
    path.write_text(
        json.dumps({"preset": "default", "task": "trials", "weights": {"gene/text": 9}})
    )
    (preset,) = find_presets("default", "trials", path)
    weights = preset.weights(preset.plan(Searcher(embedded).expand(Patient.parse(*BRAF), preset)))
    assert {name: weight for name, weight in weights.items() if weight} == {"gene/text": 9}


def test_a_damaged_index_says_so(embedded, tmp_path):
    copy = shutil.copytree(embedded, tmp_path / "w")
    (mined,) = Path(copy).rglob(store.MINED)
    mined.write_text("not a database")
    with pytest.raises(WorkspaceError, match="the index is damaged"):
        Searcher(copy)

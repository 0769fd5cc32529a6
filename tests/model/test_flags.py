import io
import json

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import metaindex
from metaindex.formats.citations.inputs import read_files
from metaindex.formats.citations.record import Citation
from metaindex.formats.results.imported import read_predictions
from metaindex.formats.results.outputs import FORMATS, write_stream
from metaindex.mesh.check_tags import ANIMALS
from metaindex.model.explanations.explainer import Explainer
from metaindex.model.scope import NO_SUBJECT, UNKNOWN_WORDS
from metaindex.model.suggesting import Suggester
from metaindex.selection.settings import load_settings
from metaindex.suggest import Request, suggest
from tests import corpus, in_process, tiny

FRENCH_TEXT = "Nous avons suivi les malades pendant deux ans et la guérison a été complète."
FRENCH = Citation("fr", "Une étude chez les enfants", FRENCH_TEXT)
GERMAN = Citation(
    "de", "Bazel syndrome bei Kindern", "Wir haben die Kranken zwei Jahre lang sorgfältig verfolgt."
)
CHINESE = Citation("zh", "老年患者髋部骨折术后跌倒预防的前瞻性队列研究与长期随访结果")
# Words that the model knows well, and that belong to no topic.
AIMLESS = Citation("none", "On a disorder", " ".join(corpus.FILLER[:40]))
NOISE = Citation("noise", "qwx zzv 1x9 7kk", "88q vvb \x00 \ud7ff 0o0 55t")


def suggested(citations, indexer=None):
    return Suggester(indexer or tiny.trained()[0]).suggest(citations)


@pytest.mark.parametrize("profile", ["default", "paper"])
def test_a_language_that_was_not_learned_is_named_and_gets_no_guesses(profile):
    citations = [FRENCH, tiny.UNSEEN[0], GERMAN, CHINESE, NOISE]
    french, usual, german, chinese, noise = suggested(citations, tiny.trained(profile)[0])
    for suggestion, name in ((french, "French"), (german, "German"), (chinese, "Chinese")):
        assert suggestion.flag == f"language: {name}, which the model has not learned"
    assert noise.flag == UNKNOWN_WORDS
    assert not (french.headings or chinese.headings or noise.headings)
    assert [heading.name for heading in german.headings] == ["Bazel Syndrome"]
    assert usual.headings and not usual.flag


def test_known_words_with_no_subject_are_out_of_scope():
    (aimless,) = suggested([AIMLESS])
    assert (aimless.flag, aimless.headings) == (NO_SUBJECT, [])
    explainer = Explainer(tiny.trained()[0], "broad", why_not=["Humans"])
    assert NO_SUBJECT in explainer.suggest([AIMLESS])[0].why_not[0].answer


def test_the_models_own_kind_of_citation_is_not_flagged_whatever_its_length():
    titles = [citation._replace(abstract="") for citation in tiny.UNSEEN]
    long = tiny.UNSEEN[0]._replace(abstract=f"{tiny.UNSEEN[0].abstract} " * 2_000)
    assert not any(each.flag for each in suggested([*tiny.UNSEEN, *titles, long]))


def test_a_model_of_french_records_flags_english_and_not_french():
    citations = [
        each._replace(abstract=f"{FRENCH_TEXT} {FRENCH_TEXT} {each.abstract[-25:]}")
        for each in corpus.invented_citations(100)
    ]
    indexer, _ = in_process.train(
        corpus.table_of(citations), load_settings("default"), corpus.invented_analyzer()
    )
    # Hardly any of its words were in training, so that only its language can clear it.
    french = Citation("1", "Complications tardives après une greffe rénale chez les enfants")
    english = Citation("2", "Late complications of kidney transplantation in young children")
    flags = [each.flag for each in suggested([french, english], indexer)]
    assert "language" not in flags[0] and flags[1].startswith("language: English")


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("citation", [FRENCH, GERMAN], ids=["no headings", "headings"])
def test_every_format_shows_the_flag_and_only_there(format, citation):
    def written(citation):
        write_stream(suggested([citation]), format, out := io.BytesIO())
        if format == "xlsx":
            return str(list(openpyxl.load_workbook(out).active.values))
        return out.getvalue().decode()

    assert "which the model has not learned" in written(citation)
    assert "not learned" not in written(tiny.UNSEEN[0])


@pytest.mark.parametrize("format", ["ris", "nbib", "pubmed", "mti", "bioasq"])
def test_flagged_output_reads_back(format, tmp_path):
    with (path := tmp_path / "out").open("wb") as out:
        write_stream(suggested([FRENCH, GERMAN]), format, out)
    if format in ("mti", "bioasq"):
        with path.open("rb") as stream:
            rows = pa.Table.from_batches(read_predictions(stream, "out")).drop_null()
        assert rows.select(["pmid", "heading"]).to_pylist() == [
            {"pmid": "de", "heading": corpus.topic_ui(0)}
        ]
    else:
        read = list(read_files([str(path)]))
        assert [(c.pmid, c.declares_pmid) for c in read] == [("fr", False), ("de", False)]
        assert not any(c.heading_names and c.indexing_method == "human" for c in read)


def test_an_added_column_and_the_closing_note_show_it(tmp_path, capsys):
    model, table = tiny.write_file(tmp_path / "m", tiny.trained()[0]), tmp_path / "in.csv"
    table.write_text(f"title,abstract\n{GERMAN.title},{GERMAN.abstract}\n")
    suggest(Request(model=str(model), paths=[str(table)], add_column=True))
    out, err = capsys.readouterr()
    assert "[language: German, which the model has not learned]; Bazel Syndrome" in out
    assert "1 of 1 records are flagged" in err


def test_python_shows_it_for_texts_and_tables(tmp_path):
    indexer = metaindex.load(tiny.write_file(tmp_path / "m", tiny.trained()[0]))
    with pytest.warns(UserWarning, match="French"):
        assert indexer.index(FRENCH_TEXT) == []
    columns = {"abstract": [FRENCH_TEXT, "Baxa baxb. We dosed rats.", None]}
    arrow = indexer.index_table(pa.table(columns)).to_pydict()
    frame = indexer.suggest(pd.DataFrame(columns)).to_dict("list")
    for table in (arrow, frame):
        assert table["headings_flag"] == [indexer.index_fully(FRENCH_TEXT).flag, None, None]
        assert table["headings"][0] == [] and ANIMALS in json.dumps(table["headings"][1])

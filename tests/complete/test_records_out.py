"""Whole records as outputs, read back by other programs and by our own readers."""

import csv
import io
import json
from importlib.resources import files

import pymarc
import pytest
from Bio import Entrez, Medline
from lxml import etree

from metaindex.formats.citations.inputs import read_files
from metaindex.formats.citations.record import Citation, Original
from metaindex.formats.results.outputs import write_stream, write_suggestions
from metaindex.formats.results.suggestions import Heading, Suggestion, Term

TITLE, ABSTRACT = (
    "Zorbamide at <5 mg & Sjögren's wheeze.",
    "AIMS: To try it. " + "It worked well. " * 20 + "End.",
)
CITATION = Citation(
    "71",
    TITLE,
    ABSTRACT,
    "Annals of Wheeze",
    declares_pmid=True,
    doi="10.1000/x1",
    keywords=["night cough"],
    language="eng",
    year=2019,
    original=Original(authors=["Quill, A B"], volume="3", issue="2", pages="11-9"),
)
THERAPY = Term("Q000188", "drug therapy", 0.91, True)
PREVENTION = Term("Q000517", "prevention & control", 0.4)
WHOLE = Suggestion(
    CITATION,
    [
        Heading("D008168", "Lung", 0.99, "ranker", None, False, True, 0.6, []),
        Heading("D001249", "Asthma", 0.98, "ranker", None, False, True, 0.9, [THERAPY, PREVENTION]),
        Heading("D006801", "Humans", 0.97, "ranker", None, True, False, 0.0, []),
    ],
    publication_types=[Term("D016449", "Randomized Controlled Trial", 0.95)],
    supplementary_concepts=[
        Term("C900001", "2-(oxo)zorbamide", 0.97, kind="Chemical"),
        Term("C900002", "Zorb syndrome", 0.5, kind="Disease"),
    ],
)
MEDLINE = ["Asthma/*drug therapy/prevention & control", "Humans", "*Lung"]
# From a model of main headings only, for a row of somebody's table.
BARE = Suggestion(
    Citation("1001", "A bell\x07 rang.\nMH  - Cats"), [Heading("D1", "Bells", 0.5, "svm")]
)
ALL = [WHOLE, Suggestion(Citation("9", problem="no text")), BARE]


def written(format, suggestions=ALL):
    write_stream(suggestions, format, out := io.BytesIO())
    return io.BytesIO(out.getvalue())


def test_pubmed_xml_is_valid_and_biopython_reads_it_whole():
    dtd = etree.DTD(str(files("Bio.Entrez") / "DTDs" / "pubmed_250101.dtd"))
    dtd.assertValid(etree.parse(written("pubmed")))
    whole, bare = (r["MedlineCitation"] for r in Entrez.read(written("pubmed"))["PubmedArticle"])
    article = whole["Article"]
    assert (whole["PMID"], article["ArticleTitle"], bare["PMID"]) == ("71", TITLE, "1001")
    assert article["Abstract"]["AbstractText"] == [ABSTRACT]
    assert article["PublicationTypeList"] == ["Randomized Controlled Trial"]
    assert whole.attributes["IndexingMethod"] == "Automated"
    assert [
        "/".join("*" * (name.attributes["MajorTopicYN"] == "Y") + name for name in names)
        for names in ([h["DescriptorName"], *h["QualifierName"]] for h in whole["MeshHeadingList"])
    ] == MEDLINE
    assert whole["ChemicalList"][0]["NameOfSubstance"].attributes["UI"] == "C900001"
    assert whole["SupplMeshList"] == ["Zorb syndrome"]


def test_biopython_reads_nbib_whole():
    whole, bare = Medline.parse(io.TextIOWrapper(written("nbib"), "utf-8"))
    assert (whole["PMID"], whole["TI"], whole["AB"], whole["MH"]) == (
        "71",
        TITLE,
        ABSTRACT,
        MEDLINE,
    )
    assert (whole["PT"], whole["RN"]) == (["Randomized Controlled Trial"], ["0 (2-(oxo)zorbamide)"])
    assert (whole["RS"], whole["FAU"]) == (["Zorb syndrome"], ["Quill, A B"])
    assert "Indexed automatically" in whole["GN"][0]
    assert bare["MH"] == ["Bells"]


def test_pymarc_reads_marcxml_whole():
    whole, bare = pymarc.parse_xml_to_array(written("marcxml"), strict=True)
    assert (whole["001"].data, whole.title, whole["520"]["a"]) == ("71", TITLE, ABSTRACT)
    sureness = {field["8"]: field["c"] for field in whole.get_fields("883")}
    assert [
        ("".join(field.indicators), *field.get_subfields("a", "x"), sureness[field["8"]])
        for field in whole.get_fields("650", "655")
    ] == [
        ("12", "Asthma", "drug therapy", "0.91"),
        ("22", "Asthma", "prevention & control", "0.4"),
        ("22", "Humans", "0.97"),
        ("12", "Lung", "0.99"),
        (" 2", "2-(oxo)zorbamide", "0.97"),
        (" 2", "Zorb syndrome", "0.5"),
        (" 2", "Randomized Controlled Trial", "0.95"),
    ]
    assert (whole["035"]["a"], bare.get("035")) == ("(PMID)71", None)


@pytest.mark.parametrize("name", ["out.xml", "out.nbib"])
def test_our_readers_get_it_back_as_machine_indexing(tmp_path, name):
    write_suggestions(ALL, "pubmed" if name == "out.xml" else "nbib", tmp_path / name)
    whole, bare = read_files([tmp_path / name])
    assert (whole.title, whole.abstract, whole.medline_headings) == (TITLE, ABSTRACT, MEDLINE)
    assert (whole.chemicals, whole.supplementary_concepts) == (
        ["2-(oxo)zorbamide"],
        ["Zorb syndrome"],
    )
    assert (whole.keywords, whole.language, whole.year) == (["night cough"], "eng", 2019)
    assert whole.indexing_method == bare.indexing_method == "automated"
    # The table's row 1001 must not become PMID 1001.
    assert (whole.declares_pmid, bare.pmid, bare.declares_pmid) == (True, "1001", False)


@pytest.mark.parametrize("format", ["ris", "csv"])
def test_other_outputs_read_back_with_no_indexing(tmp_path, format):
    ris = "TY  - JOUR\nTI  - Wheeze.\nDB  - PubMed\nAN  - 71\nPY  - 2001\n"
    given = WHOLE._replace(citation=CITATION._replace(original=Original(ris=ris)))
    write_suggestions([WHOLE, given], format, path := tmp_path / f"out.{format}")
    assert MEDLINE[0] in path.read_text()
    for citation in read_files([path]):
        assert not (
            citation.heading_names or citation.medline_headings or citation.publication_types
        )


def test_json_tables_and_the_terminal_show_every_part():
    whole, _, bare = map(json.loads, written("jsonl"))
    assert whole["headings"][1]["major"] is True
    assert whole["headings"][1]["subheadings"][0] == {
        "ui": "Q000188",
        "name": "drug therapy",
        "score": 0.91,
        "major": True,
    }
    assert [whole[key][0]["ui"] for key in ("publication_types", "supplementary_concepts")] == [
        "D016449",
        "C900001",
    ]
    assert bare == {
        "id": "1001",
        "headings": [{"ui": "D1", "name": "Bells", "score": 0.5, "method": "svm"}],
    }
    row = list(csv.DictReader(io.TextIOWrapper(written("csv"), "utf-8-sig")))[1]
    assert (row["heading"], row["medline"], row["major"]) == ("Asthma", MEDLINE[0], "yes")
    assert row["supplementary_concepts"] == "2-(oxo)zorbamide; Zorb syndrome"
    listing = written("table").read().decode()
    assert all(text in listing for text in (*MEDLINE, "Randomized Controlled", "Zorb syndrome"))

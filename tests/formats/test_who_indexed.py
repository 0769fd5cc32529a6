import io
import json

import pytest

from metaindex.errors import InputError
from metaindex.formats.citations.indexing import MACHINE_NOTE
from metaindex.formats.results.outputs import FORMATS, write_stream
from metaindex.formats.results.suggestions import Heading, Suggestion
from tests.formats.samples import read, summary_of

NOTE = "MeSH headings suggested by metaindex:"
MEDLINE = "TY  - JOUR\nTI  - A\nDB  - PubMed\nAN  - 11\n{}\nER  - \n"


@pytest.mark.parametrize(
    ("text", "method", "if_told_curated"),
    [
        ("PMID- 1\nDCOM- 20210331\nDP  - 2021\nTI  - A\nMH  - Humans", "human", "curated"),
        ("PMID- 1\nDCOM- 20250301\nDP  - 2015\nTI  - A\nMH  - Humans", "unknown", "curated"),
        (f"PMID- 1\nDP  - 2015\nTI  - A\nMH  - Humans\nGN  - {MACHINE_NOTE}", *["automated"] * 2),
        ("title,mesh,year\nA,Humans,2019", "human", "curated"),
        ("title,mesh,year\nA,Humans,2020", "unknown", "curated"),
        ("title,mesh\nA,Humans", "unknown", "curated"),
        ("title,mesh,indexing method\nA,Humans,Manual", "human", "human"),
        ("<1>\nUI  - 1\nST  - MEDLINE\nTI  - A\nMH  - Humans\nIG  - Automated", *["automated"] * 2),
    ],
)
def test_the_file_says_who_indexed_it_or_else_the_user_or_its_date(text, method, if_told_curated):
    [citation] = read(text)
    assert (citation.heading_names, citation.indexing_method) == (["Humans"], method)
    assert ("--indexed-by" in str(summary_of(text))) == (method == "unknown")
    assert read(text, indexed_by="curated")[0].indexing_method == if_told_curated


@pytest.mark.parametrize(
    "note",
    [
        f"N1  - {NOTE} Aspirin; Child, Preschool",
        f"N1  - <p>{NOTE} Aspirin; Child, Preschool</p>",
        f"N1  - Owl, A\n{NOTE} Aspirin; Child, Preschool\nJournal Article; Review",
        f"N1  - {NOTE[:13]}\n{NOTE[14:]} Aspirin; Child,\nPreschool",
        f"U1  - <div>{NOTE}&nbsp;Aspirin;<br>Child, Preschool</div><div>Read later</div>",
    ],
)
@pytest.mark.parametrize("told", [False, True])
def test_our_suggestions_are_left_out_however_the_note_was_rewritten(note, told):
    keywords = "KW  - Aspirin\nChild\nChild, Preschool\nHumans\n*Sleep"
    [citation] = read(MEDLINE.format(f"{keywords}\n{note}"), keywords_as_headings=told)
    assert citation.heading_names == ["Child", "Humans", "Sleep"]


@pytest.mark.parametrize(
    "text",
    [
        f"%0 Journal Article\n%T A\n%K Humans\nRats\n%Z Owl, A\n\n{NOTE} Rats",
        f"@article{{a, title={{A}}, keywords={{Humans; Rats}}, annote={{{NOTE} Rats}}}}",
        f"@article{{a, title={{A}}, keywords={{Humans, Rats}}, annote={{{NOTE} Rats}}}}",
        f"Title,Manual Tags,Notes\nA,Humans; Rats,<p>{NOTE} Rats</p>",
        "<xml><records><record><title>A</title><keyword>Humans</keyword><keyword>Rats</keyword>"
        f"<research-notes>{NOTE} Rats</research-notes></record></records></xml>",
    ],
)
def test_our_suggestions_are_left_out_after_an_export_in_another_format(text):
    assert read(text, keywords_as_headings=True)[0].heading_names == ["Humans"]


@pytest.mark.parametrize("format", FORMATS)
def test_no_output_reads_back_as_peoples_indexing(format):
    [citation] = read("PMID- 11\nDP  - 2001\nTI  - Naps\nAB  - Owls slept.", originals=True)
    suggestion = Suggestion(citation, [Heading("D006801", "Humans", 0.9, "ranker")])
    write_stream([suggestion], format, out := io.BytesIO())
    contents = [out.getvalue()]
    if format == "ris":
        contents.append(b"\n".join(x for x in contents[0].split(b"\n") if not x.startswith(b"N1")))
    for content in contents:
        try:
            citations = read(content, indexed_by="human", keywords_as_headings=True)
        except InputError:
            assert format in ("table", "mti", "marcxml")
        else:
            assert all(not c.heading_names or c.indexing_method == "automated" for c in citations)


def test_headings_with_scores_are_no_indexing():
    headings = [{"ui": "D006801", "name": "Humans", "score": 0.9, "method": "ranker"}]
    for text in (
        json.dumps({"title": "A", "headings": headings}),
        f"title\theadings\nA\t{headings}",
    ):
        assert read(text)[0].heading_names == []


@pytest.mark.parametrize(
    ("keywords", "names"),
    [
        ("Humans\nSleep/*physiology\nYoung Adult\nNaps\nZoos", ["Humans", "Sleep", "Young Adult"]),
        ("Animals\n*Sleep\n*Naps\n*owls", ["Animals", "Sleep"]),
        ("*Naps\n*Blue/red light", []),
        ("Humans\nNaps\nSleep", []),
    ],
)
def test_authors_keywords_are_told_from_headings(keywords, names):
    assert read(MEDLINE.format(f"KW  - {keywords}"))[0].heading_names == names


def test_a_librarys_own_indexing_is_read_when_asked_and_else_pointed_out():
    text = "TY  - JOUR\nDB  - Ours\nTI  - A\nKW  - *Dengue/epidemiology\nKW  - Brazil\nER  - \n"
    assert not read(text)[0].heading_names and "--keywords-as-headings" in str(summary_of(text))
    [citation] = read(text, keywords_as_headings=True)
    assert citation.medline_headings == ["*Dengue/epidemiology", "Brazil"]


def test_the_rest_of_the_indexing_in_ovids_text_and_in_json():
    [ovid] = read(
        "<1>\nTitle\n  A\nMeSH Subject Headings\n  Humans\n  *Sleep/de [Drug Effects]\n"
        "Keyword Heading\n  Naps\nPublication Type\n  Review\nLanguage\n  German\n"
    )
    record = {"title": "A", "mesh": ovid.medline_headings, "publication_types": ["Review"]}
    [other] = read(json.dumps(record | {"author_keywords": ["Naps"], "language": "de"}))
    for citation in (ovid, other):
        assert citation.medline_headings == ["Humans", "Sleep/*drug effects"]
        assert (citation.publication_types, citation.chemicals) == (["Review"], None)
        assert (citation.keywords, citation.language) == (["Naps"], "ger")

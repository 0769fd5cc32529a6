import io
import tracemalloc

import pytest
import rispy

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import read_citations
from metaindex.formats.citations.options import FORMATS, ReadOptions
from metaindex.formats.citations.summary import FileSummary, lines_of
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.results.outputs import write_stream
from metaindex.formats.results.suggestions import Suggestion
from tests.formats.exports import ABSTRACTS, EXPORTS, TITLES
from tests.formats.samples import read, summary_of

TAGGED = ["endnote", "bibtex", "wos", "ovid", "medlars", "embase", "nbib"]


@pytest.mark.parametrize("format", EXPORTS)
def test_each_export_is_known_by_its_content_whatever_its_name(format):
    for name in ("stdin", "a.txt", "a.ris"):
        assert summary_of(EXPORTS[format], name).format == FORMATS[format]
        first, second = read(EXPORTS[format], name)
        assert ([first.title, second.title], [first.abstract, second.abstract]) == (
            TITLES,
            ABSTRACTS,
        )
        assert (first.pmid, first.declares_pmid, first.journal) == ("11", True, "Owl J")
        assert second.declares_pmid == (format == "pubmed") and second.pmid != "0"
        assert not (first.problem or second.problem or second.heading_names)


@pytest.mark.parametrize("format", EXPORTS)
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\r\r\n", " \n", "\n\n\n"])
def test_line_ends_marks_and_blank_lines_change_nothing(format, line_end):
    text = "\ufeff" + EXPORTS[format].replace("\n", line_end)
    if format == "endnote" and line_end == "\n\n\n":
        # A short line with no indent, below an empty one, is taken for a footer.
        text = text.replace("more\n\n\n", "more\n")
    assert [c._replace(line=0) for c in read(text)] == [
        c._replace(line=0) for c in read(EXPORTS[format])
    ]


@pytest.mark.parametrize("format", TAGGED)
def test_stray_lines_and_joined_files(format):
    text = EXPORTS[format].replace("\n\n", "\n\nPage 1 of 2\n\n")
    citations = read(f"Saved on 4 May\n\n{text}\nEnd of the list.\n\n\ufeff{text}")
    assert [(c.title, c.abstract) for c in citations] == [*zip(TITLES, ABSTRACTS, strict=True)] * 2


def test_pubmed_records_pasted_into_ris_are_not_merged():
    ris = "TY  - JOUR\nTI  - A\nER  - \n"
    citations = read(f"{ris}\n{EXPORTS['nbib']}\n{ris}")
    assert [citation.abstract for citation in citations[2:]] == [ABSTRACTS[1], ""]


def test_a_stray_line_within_a_record_is_reported():
    text = EXPORTS["wos"].replace("SO Owl", "a remark\nSO Owl")
    assert read(text)[0].title == TITLES[0] and "such as line 10" in str(summary_of(text))


@pytest.mark.parametrize("format", EXPORTS)
def test_ris_from_any_input_is_a_whole_reference(format):
    citations = read(EXPORTS[format], originals=True)
    write_stream(map(Suggestion, citations), "ris", out := io.BytesIO())
    text = out.getvalue().decode().replace("\r\n", "\n")
    record = rispy.loads(text)[0]
    assert record["authors"] == ["Núñez, Ana B.", "Lark, C."]
    fields = ("year", "volume", "number", "start_page", "end_page", "doi", "accession_number")
    assert [record[name] for name in fields] == [
        "2015",
        "4",
        "6",
        "491",
        "495",
        "10.1000/owl",
        "11",
    ]
    assert "\nM2  - PMID: 11\n" in text
    assert [(c.pmid, c.declares_pmid) for c in read(text)] == [
        (c.pmid, c.declares_pmid) for c in citations
    ]


@pytest.mark.parametrize(
    ("cell", "authors"),
    [
        ("Owl AB, O'Lark C.", ["Owl, A.B.", "O'Lark, C."]),
        ("Owl A.-B., de Lark C.", ["Owl, A.B.", "de Lark, C."]),
        ("Owl, A. and Lark, C.", ["Owl, A.", "Lark, C."]),
        ("Ana Owl|Carl Lark", ["Ana Owl", "Carl Lark"]),
        ("Owl, Ana 1;  Lark, Carl 2", ["Owl, Ana", "Lark, Carl"]),
        ("Owl, Ana", ["Owl, Ana"]),
    ],
)
def test_lists_of_authors(cell, authors):
    assert read(f"title\tauthors\nA\t{cell}\n", originals=True)[0].original.authors == authors


@pytest.mark.parametrize(
    ("tags", "identity"),
    [
        ("DB  - Embase\nDB  - Medline\nAN  - 2012345678\nC5  - 11", ("11", True)),
        ("DB  - Embase\nDB  - Medline\nAN  - 2012345678", ("2012345678", False)),
        ("DB  - Scopus\nC2  - 11", ("11", True)),
        ("DB  - PubMed Central\nAN  - 5\nC2  - 11", ("5", False)),
        ("AN  - CN-1\nC3  - PUBMED 11", ("11", True)),
        ("DB  - Ovid MEDLINE(R)\nID  - 31234567", ("31234567", True)),
        ("DB  - Ovid MEDLINE(R)\nID  - 47", ("47", False)),
        ("DB  - PubMed\nAN  - 0\nID  - 47", ("47", False)),
        ("L3  - 10.1000/owl", ("10.1000/owl", False)),
    ],
)
def test_only_a_declared_pmid_is_one(tags, identity):
    [citation] = read(f"TY  - JOUR\nTI  - A\n{tags}\nER  - \n")
    assert (citation.pmid, citation.declares_pmid) == identity


def test_a_pmid_column_without_a_pmid():
    citations = read("pmid,title\n0,A\nnone,B\nA17,C\nhttps://pubmed.ncbi.nlm.nih.gov/11/,D\n")
    assert [(c.pmid, c.declares_pmid) for c in citations] == [
        ("in#1", False),
        ("in#2", False),
        ("A17", False),
        ("11", True),
    ]


def test_ris_with_tags_between_records_and_text_that_looks_like_a_tag():
    first, second, third = read(
        "1.\nTY  - JOUR\nTI  - A\nAB  - Terms:\nER - estrogen receptor;\nPR - another.\nER  -\n"
        "NL  - Owl J\n\nC1  - Database: Embase\n2.\nTI  - B\nTY  - JOUR\n"
        "ER  - TY  - JOUR\nTI  - C\nER  -\nNL  - Bat J\n"
    )
    assert first.abstract == "Terms: ER - estrogen receptor; PR - another."
    assert [(c.title, c.problem) for c in (second, third)] == [("B", None), ("C", None)]


def test_web_of_science_has_no_quoting_and_other_tables_may_not_swallow_rows():
    rows = 'J\t"Naps\tWOS:1\nJ\tBats"\tWOS:2\n'
    assert [c.title for c in read(f"PT\tTI\tUT\n{rows}")] == ['"Naps', 'Bats"']
    assert read('"pt"\t"ti"\t"id"\t"ut"\n"J"\t"Naps"\t"RISK"\t"WOS:1"')[0][:2] == ("WOS:1", "Naps")
    with pytest.raises(InputError, match="line 2: a quote opens"):
        read(f"kind\ttitle\tid\n{rows}")


@pytest.mark.parametrize(
    ("latex", "text"),
    [
        (r"Sj{\"o}gren, \v{S}imon, Stra{\ss}e and {DNA}", "Sjögren, Šimon, Straße and DNA"),
        (r"CO$_2$, CO\textsubscript{2} and $\alpha$-cells", "CO2, CO2 and \u03b1-cells"),
        (r"p{\textless}0.05 for $5 and $6, 5\%", "p<0.05 for $5 and $6, 5%"),
        (r"\href{x} and \nosuchthing", "x and"),
        ("Owl #3 and gene_a", "Owl #3 and gene_a"),
    ],
)
def test_latex(latex, text):
    assert read(f"@article{{a, title = {{{latex}}}}}")[0].title == text


@pytest.mark.parametrize("entry", ["title = {B {b},\n}", "title = {B}\nabstract = {b}}"])
def test_a_bad_bibtex_entry_spoils_only_itself(entry):
    citations = read(f"@book{{a, title={{A}}}}\n@book{{b,\n{entry}\n@book{{c, title={{C}}}}")
    assert [(c.line, bool(c.problem)) for c in citations] == [(1, False), (2, True), (5, False)]


PARAGRAPH = "We watched the owls for a year and weighed them weekly. " * 7


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("Scopus\nEXPORT DATE: 4 May 2020\n\nOwl A.\nNaps\n", "in Scopus, export RIS"),
        ("RT Journal Article\nT1 Naps\n", "in RefWorks, export RIS"),
        ("PMID\n11\n12, 13\n", "list of PMIDs"),
        ("90000001\n" * 2_000, "list of PMIDs"),
        ("10.1000/a\nhttps://doi.org/10.1000/b\n", "or DOIs"),
        ("Title: Naps\nOwls slept.\n\nTitle: Bats\nBats woke.\n", "fields come more than once"),
        ("Document 1 of 2\nNaps\n\nDocument 2 of 2\nBats\n", "numbered"),
        ("Owl A. Naps. Owl J. 2015;4(6):491.\nLark C. Bats. Bat J. 2016;5:1.\n", "references"),
        ("1\tNaps\tOwls slept.\n2\tBats\tBats woke.\n", "no header"),
        ("Naps of the owls in winter\n" * 3, "list of titles"),
        ("Naps of the owls in winter.\n" * 12, "more paragraphs"),
        (f"Naps of the owls in winter\n{PARAGRAPH}\n\n" * 2, "take turns"),
    ],
    ids=lambda value: value[:20],
)
def test_many_records_are_not_one_plain_text(text, advice):
    with pytest.raises(InputError, match=advice):
        read(text, "a.txt")
    assert len(read(text, "a.txt", format="text")) == 1


@pytest.mark.parametrize(
    "text",
    [
        f"Naps of the owls in winter\n\nAIM: {PARAGRAPH}\nMETHODS: {PARAGRAPH}\nRESULTS: None.",
        f"Naps of the owls in winter\nBackground\n{PARAGRAPH}\nMethods\n{PARAGRAPH}",
        "Naps\nOwls slept (95%\nCI: 1 to 2) and woke (95%\nCI: 2 to 3).",
        "Naps\n1. Owls slept for the whole day.\n2. They woke at dusk, as in Lark (2015).",
        "Naps\n" + "Owls slept for the whole day, and\nthen they woke up at dusk.\n" * 15,
    ],
    ids=["labels", "headings", "wrapped labels", "numbered", "wrapped"],
)
def test_one_abstract_in_many_lines_is_still_one(text):
    assert len(read(text, "a.txt")) == 1


def test_the_summary_has_the_format_counts_columns_and_remarks():
    table = "id,Title,Abstract\n1,A,NA\n2,,B\nthose below are not yet screened\n3,C,\n"
    assert str(summary_of(table, "a.csv")) == (
        "a.csv: CSV, 3 records, 1 with no title, 2 with no abstract."
        " Columns: id=id, title=Title, abstract=Abstract. Row 4 is a remark, and was left out"
    )


def test_of_many_files_only_those_with_advice_all_get_a_line():
    summaries = [FileSummary(str(n), "RIS", 2) for n in range(100)]
    summaries[-1].hints["any"] = "Advice"
    *_, advised, rest = lines_of(summaries)
    assert advised.endswith("Advice") and rest == "Further files: 39, with 78 records"


@pytest.mark.parametrize(
    "text", [f"Title,What we did\nA,{PARAGRAPH}", f'{{"Title":"A","What we did":"{PARAGRAPH}"}}']
)
def test_text_in_an_unknown_column_is_pointed_out_and_can_be_named(text):
    assert "add --column 'abstract=What we did'" in str(summary_of(text))
    [citation] = read(text, columns={"abstract": "what we did"})
    assert citation.abstract == PARAGRAPH.strip()


def test_named_columns_come_before_the_usual_ones():
    columns = ReadOptions.from_flags(None, "utf-8", ["Title=Text", "id = No."]).columns
    [citation] = read("pmid,No.,title,text\n11,7,A,B\n", "a.csv", columns=columns)
    assert (citation.pmid, citation.declares_pmid, citation.title, citation.abstract) == (
        *("7", False, "B", ""),
    )
    with pytest.raises(InputError, match=r"a column named .*Body; the first row holds: title"):
        read("title\nA\n", "a.csv", columns={"abstract": "Body"})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("word", "utf-8"), "not an input format"),
        ((None, "utf-8", ["title"]), "write FIELD=NAME"),
        ((None, "utf-8", ["name=A"]), "not a citation field"),
        ((None, "utf-8", [], "me"), "not a kind of indexer"),
    ],
)
def test_bad_options(flags, message):
    with pytest.raises(InputError, match=message):
        ReadOptions.from_flags(*flags)


@pytest.mark.parametrize("format", ["endnote", "bibtex", "wos", "ovid", "medlars", "embase"])
def test_memory_does_not_grow_with_the_file(format):
    def peak(count):
        content = (EXPORTS[format].replace("Owls", "Owls" * 2_000) * count).encode()
        with open_bytes(content, "in") as stream:
            tracemalloc.start()
            assert sum(1 for _ in read_citations(stream, "in")) == 2 * count
            size = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return size

    assert peak(20) + 300_000 > peak(120)

import gzip
import io
import json
import subprocess
import sys
import tracemalloc
from datetime import date

import openpyxl
import pytest
import xlsxwriter

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import read_citations, read_files
from metaindex.formats.citations.record import to_batch
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.io.values import as_date
from tests.formats.samples import (
    EXPECTED,
    SAMPLES,
    TEXT_SAMPLES,
    TITLE,
    essentials,
    read,
    workbook,
)


@pytest.mark.parametrize("ending", SAMPLES)
def test_every_format_gives_the_same_citation_with_or_without_a_name(ending):
    for name in (f"in.{ending}", "stdin", "export.txt"):
        assert essentials(read(SAMPLES[ending], name)) == EXPECTED
    citations = read(gzip.compress(SAMPLES[ending]), f"in.{ending}.gz")
    assert to_batch(citations)["heading_uis"].to_pylist() == [["", "", ""]]


@pytest.mark.parametrize("ending", TEXT_SAMPLES)
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\r\r\n"])
def test_byte_order_marks_and_line_ends(ending, line_end):
    assert essentials(read("\ufeff" + TEXT_SAMPLES[ending].replace("\n", line_end))) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(encoding):
    content = TEXT_SAMPLES["tsv"].encode(encoding)
    with pytest.raises(InputError, match=r"in, line [12]: this is not UTF-8"):
        read(content)
    assert essentials(read(content, encoding=encoding)) == EXPECTED


def test_ids_stay_text_and_missing_ones_are_made_up():
    table = "pmid,id,doi,title\n123.0,x,,A\n,1.0,,B\nNA,#REF!,10.1/X,C\n,,,D\n1.51E+07,,,E\n"
    assert [(c.pmid, bool(c.problem)) for c in read(table, "a/b.csv")] == [
        ("123", False),
        ("1.0", False),
        ("10.1/X", False),
        ("a/b.csv#4", False),
        ("a/b.csv#5", True),
    ]
    assert [c.pmid for c in read('{"id":0,"text":"A"}\n{"id":12.0,"text":"B"}')] == ["0", "12"]


def test_workbook_with_shared_and_rich_text():
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["title", "Café\rowls", "B", "Café\rowls"])
        sheet.write_rich_string(4, 0, "CO", book.add_format({"font_script": 2}), "2", " in bats")
    assert [c.title for c in read(out.getvalue())] == ["Café owls", "B", "Café owls", "CO2 in bats"]


def test_workbook_numbers_dates_and_several_sheets():
    book = openpyxl.load_workbook(
        io.BytesIO(
            workbook(
                [["id", "title", "date"], [123.0, 1984, date(2020, 3, 4), "a remark"], [45, "B"]],
                [["title", "id"], ["C", "#N/A"]],
            )
        )
    )
    book.worksheets[1]["A3"].number_format = "00000"
    book.save(out := io.BytesIO())
    assert [(c.pmid, c.title, c.date) for c in read(out.getvalue())] == [
        ("123", "1984", date(2020, 3, 4)),
        ("00045", "B", None),
        ("in#3", "C", None),
    ]


@pytest.mark.parametrize(
    ("cell", "uis", "names"),
    [
        ("D006801, D000069340", ["D006801", "D000069340"], ["D006801", "D000069340"]),
        ("D006801:Humans; Sleep*; Sleep/*physiology", ["D006801", ""], ["Humans", "Sleep"]),
        (
            """["Practice Patterns, Physicians'", 'Rest']""",
            ["", ""],
            ["Practice Patterns, Physicians'", "Rest"],
        ),
        ("NA", [], []),
    ],
)
def test_a_mesh_column(cell, uis, names):
    [citation] = read(f"title\tmesh\nA\t{cell}\n")
    assert (citation.heading_uis, citation.heading_names) == (uis, names)


@pytest.mark.parametrize(
    "tags",
    ["DB  - Embase\nKW  - Humans\nKW  - *Sleep", "DB  - PubMed\nKW  - Sleep", "KW  - Humans"],
)
def test_ris_keywords_are_not_headings_unless_medline_indexed_the_record(tags):
    assert read(f"TY  - JOUR\nTI  - A\n{tags}\nER  - \n")[0].heading_names == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("20150807", date(2015, 8, 7)),
        ("2015 Aug 15", date(2015, 8, 15)),
        ("2015/03/04/", date(2015, 3, 4)),
        ("4.3.2015", date(2015, 3, 4)),
        ("15/8/2015", date(2015, 8, 15)),
        ("42231", date(2015, 8, 15)),
        ("03/04/2015", date(2015, 1, 1)),
        ("1998 Spring", date(1998, 1, 1)),
        ("2015///", date(2015, 1, 1)),
        ("in press", None),
    ],
)
def test_dates(text, expected):
    assert as_date(text) == expected


@pytest.mark.parametrize(
    ("text", "title", "abstract"),
    [
        ("Owls slept.", "", "Owls slept."),
        ("[Naps].\n\nOwls slept.\n\nThey woke.\n", "[Naps].", "Owls slept. They woke."),
        ("Owls slept and\nthen woke.", "", "Owls slept and then woke."),
        ("Title: Naps\nAbstract: Owls slept.", "Naps", "Owls slept."),
        ("Abstract\nOwls slept, twice.", "Abstract", "Owls slept, twice."),
        ("<5% of owls slept.", "", "<5% of owls slept."),
    ],
)
def test_plain_text_is_one_citation(text, title, abstract):
    assert essentials(read(text, "a.txt")) == [("a.txt#1", title, abstract, [], None)]


def test_one_citation_a_line():
    citations = read("Owls slept.\n\nBats woke.\n", format="lines")
    assert [(c.pmid, c.abstract) for c in citations] == [
        ("in#1", "Owls slept."),
        ("in#3", "Bats woke."),
    ]


@pytest.mark.parametrize("ending", ["nbib", "ris"])
def test_tags_that_a_word_processor_has_touched(ending):
    text = TEXT_SAMPLES[ending].replace(f"  - {TITLE}", f"\xa0 \u2013\xa0{TITLE}")
    assert essentials(read(text)) == EXPECTED


def test_quotes_in_unquoted_tsv_are_text():
    assert read('id\ttitle\n1\t"Smart" pills\n')[0].title == '"Smart" pills'


@pytest.mark.parametrize("ending", ["nbib", "ris", "ohsumed", "csv", "jsonl", "json"])
def test_memory_does_not_grow_with_the_file(ending):
    def peak(count):
        text = TEXT_SAMPLES[ending].replace("Owls", "Owls" * 500)
        if ending == "json":
            text = json.dumps({"articles": json.loads(text)["articles"] * count})
        with open_bytes((text if ending == "json" else text * count).encode(), "in") as stream:
            tracemalloc.start()
            assert sum(1 for _ in read_citations(stream, "in")) == count
            size = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        return size

    assert peak(100) + 100_000 > peak(600)


def test_files_folders_globs_and_standard_input(tmp_path, monkeypatch):
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.txt").write_text(folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAMPLES["ris"])))
    assert [c.pmid for c in read_files(["b", "-", "a/*.txt"])] == ["b/x.txt#1", "007", "a/x.txt#1"]
    with pytest.raises(InputError, match=r"c\.ris: no such file"):
        next(read_files(["a", "c.ris"]))


def test_xml_and_plain_text_import_no_other_format(tmp_path):
    (tmp_path / "a.xml").write_bytes(SAMPLES["xml"])
    (tmp_path / "b.txt").write_text("Owls slept.")
    script = (
        "import sys; from metaindex.formats.citations.inputs import read_files; "
        "print(len(list(read_files(sys.argv[1:]))), "
        "{'openpyxl', 'xlsxwriter', 'ijson', 'orjson', 'dateutil'} & set(sys.modules))"
    )
    output = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True)
    assert output == "2 set()\n"


def test_genuine_exports(shared_data):
    text = gzip.decompress((shared_data / "formats/pubmed-export.nbib.gz").read_bytes()).decode()
    citations = read(text)
    assert len(citations) == text.count("\nPMID- ")
    assert sum(bool(c.abstract) for c in citations) >= text.count("\nAB  - ")
    assert not any(c.problem or set("".join(c.heading_names)) & set("*/") for c in citations)
    review = list(read_files([shared_data / "formats/review-export.csv.gz"]))
    assert review[0].pmid == "10051933"
    assert all(c.title and c.pmid.isdecimal() and not c.problem for c in review)

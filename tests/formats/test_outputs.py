import csv
import io
import json

import numpy as np
import openpyxl
import pyarrow as pa
import pytest
import rispy

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import read_each, read_files
from metaindex.formats.citations.record import Citation
from metaindex.formats.io import xlsx
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.results.imported import read_predictions
from metaindex.formats.results.outputs import FORMATS, format_of, write_stream, write_suggestions
from metaindex.formats.results.suggestions import Explanation, Heading, Review, Suggestion, WhyNot

WHY = Explanation("best mean F", np.float32(0.75), ["phrase: naps"], True, True, True, np.False_)
HUMANS = Heading("D006801", "Humans", np.float32(0.98), "adaboost", check_tag=True)
SLEEP = Heading("D012890", "Sleep", 0.5, "baseline", WHY)
REST = Heading("D012146", "Rest", 0.01, "baseline")
OWLS = Heading("D020308", "Strigiformes", 0.2, "svm")
RESULTS = [
    Suggestion(
        Citation("007", "Café naps"),
        [HUMANS, SLEEP],
        Review([SLEEP], [REST]),
        [WhyNot(OWLS, "below the threshold")],
    ),
    Suggestion(Citation("10.1/x", "=1+1")),
    Suggestion(Citation("9", line=4, problem="no text")),
]


def written(format, results=RESULTS, **options):
    write_stream(iter(results), format, out := io.BytesIO(), **options)
    return out.getvalue()


def read_back(content):
    with open_bytes(content, "out") as stream:
        table = pa.Table.from_batches(read_predictions(stream, "out"))
    return [tuple(row.values()) for row in table.to_pylist()]


def test_jsonl_has_a_line_for_every_record():
    first, empty, bad = map(json.loads, written("jsonl").splitlines())
    humans, sleep = first["headings"]
    assert humans == {"ui": "D006801", "name": "Humans", "score": 0.98, "method": "adaboost"}
    assert sleep["explanation"]["precision"] == 0.75
    assert sleep["explanation"]["evidence"] == ["phrase: naps"]
    assert (first["id"], first["would_add"], first["doubts"][0]["name"]) == ("007", [sleep], "Rest")
    assert first["why_not"][0]["answer"] == "below the threshold"
    assert empty == {"id": "10.1/x", "headings": []}
    assert bad == {"id": "9", "headings": [], "problem": "no text", "line": 4}


@pytest.mark.parametrize("format", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize("details", [False, True])
def test_tables_read_back_as_what_was_suggested(format, details):
    assert read_back(written(format, RESULTS[:2], details=details)) == [
        ("007", "D006801", 0.98),
        ("007", "D012890", 0.5),
        ("10.1/x", None, 1),
    ]


def test_table_details():
    rows = csv.DictReader(io.StringIO(written("csv", details=True).decode()))
    shown = ("heading", "suggested", "review", "precision", "reason", "evidence", "problem")
    assert [",".join(row[column] for column in shown) for row in rows] == [
        "Humans,yes,agrees,,,,",
        "Sleep,yes,would add,0.75,best mean F,phrase: naps,",
        "Rest,no,doubts,,,,",
        "Strigiformes,no,,,below the threshold,,",
        ",,,,,,",
        ",,,,,,no text",
    ]


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1"])
def test_csv_cells_cannot_be_formulas(text):
    content = written("csv", [Suggestion(Citation(text, text), [REST._replace(score=-1.0)])])
    row = list(csv.reader(io.StringIO(content.decode())))[1]
    assert (row[0], row[1], row[4]) == (f"'{text}", f"'{text}", "-1.0")


def test_a_carriage_return_cannot_start_a_row():
    assert written("csv", [Suggestion(Citation("a\r=1"))]).splitlines()[1:] == [b"a =1" + b"," * 11]


@pytest.mark.parametrize("text", ["007", "=1+1", "{=A1}", "1e5", "http://a.example", "<r>&</r>"])
def test_xlsx_cells_stay_text(text):
    content = written("xlsx", [Suggestion(Citation(text, text), [REST])])
    row = openpyxl.load_workbook(io.BytesIO(content)).active[2]
    assert [(c.value.strip(), c.data_type, c.hyperlink) for c in row[:2]] == [(text, "s", None)] * 2
    assert row[4].value == 0.01


def test_rows_past_a_full_sheet_go_on_to_the_next(monkeypatch):
    monkeypatch.setattr(xlsx, "ROWS_PER_SHEET", 3)
    content = written("xlsx", [Suggestion(Citation(str(n)), [REST]) for n in range(5)])
    assert len(openpyxl.load_workbook(io.BytesIO(content)).worksheets) == 3
    assert [pmid for pmid, _, _ in read_back(content)] == list("01234")


def test_mti():
    content = written("mti")
    assert content.decode().splitlines() == [
        "007|Humans|D006801|980|CT|||",
        "007|*Sleep|D012890|500|MH||TI;AB|MM",
    ]
    assert read_back(content) == [("007", "D006801", 980), ("007", "D012890", 500)]
    assert written("mti", [Suggestion(Citation("a|b"), [REST])]).startswith(b"a%7Cb|Rest|")


def test_bioasq():
    content = written("bioasq")
    assert json.loads(content)["documents"] == [
        {"pmid": "007", "labels": ["D006801", "D012890"]},
        {"pmid": "10.1/x", "labels": []},
    ]
    assert read_back(content)[-1] == ("10.1/x", None, 1)
    assert json.loads(written("bioasq", []))["documents"] == []


def test_ris_from_other_input_is_read_by_another_library():
    injected = Suggestion(Citation("1", "A\nER  - \nTY  - BOOK"))
    records = rispy.load(io.StringIO(written("ris", [*RESULTS, injected]).decode(), None))
    assert [record["id"] for record in records] == ["007", "10.1/x", "9", "1"]
    assert (records[0]["title"], records[0]["keywords"]) == ("Café naps", ["Humans", "Sleep"])


def test_ris_keeps_every_tag_and_suggestions_never_pass_for_indexing(tmp_path):
    original = (
        "TY  - JOUR\r\nDB  - PubMed\r\nAU  - Owl, A.\r\nTI  - Naps\r\nZZ  - odd\r\n  wrapped\r\n"
        "KW  - Child\r\n*Sleep/physiology\r\n"
    )
    path = tmp_path / "library.ris"
    path.write_bytes(f"{original}ER  - \r\n".encode())
    for _ in range(2):
        records = read_each([path], originals=True)
        write_suggestions((Suggestion(c, [HUMANS, SLEEP]) for _, c in records), "ris", path)
        assert path.read_bytes().decode() == (
            f"{original}KW  - Humans\r\nN1  - MeSH headings suggested by metaindex: Humans\r\n"
            "ER  - \r\n\r\n"
        )
    assert next(read_files([path])).heading_names == ["Child", "Sleep"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_run_leaves_the_old_file(format, tmp_path):
    def failing():
        yield RESULTS[0]
        raise InputError("cut off")

    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(InputError, match="cut off"):
        write_suggestions(failing(), format, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_replaced_file_keeps_its_mode_and_links(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(0o600)
    link.symlink_to(target)
    write_suggestions(RESULTS, "jsonl", link)
    assert (target.read_bytes(), target.stat().st_mode & 0o777) == (written("jsonl"), 0o600)


def test_standard_output_and_bad_destinations(tmp_path, capsysbinary):
    write_suggestions(RESULTS, format_of("A.CSV"))
    assert capsysbinary.readouterr().out == written("csv")
    with pytest.raises(InputError, match="cannot be written"):
        write_suggestions(RESULTS, "csv", tmp_path / "absent" / "out.csv")
    with pytest.raises(InputError, match="choose from table, jsonl"):
        write_suggestions(RESULTS, "pdf")

import io
import json
from collections import Counter

import openpyxl
import pyarrow as pa
import pytest

from metaindex.errors import InputError
from metaindex.formats.citations.inputs import read_files
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.results.imported import read_predictions
from metaindex.formats.vocabularies.mesh import read_mesh
from metaindex.mesh.vocabulary import Vocabulary

MTI = """Command: MTI -opt1L_DCMS
1|*Sleep|C0000001|5200|MH|RtM via: Sleep|TI;AB|MM;RC|4^5^0
1|*Naps|C0000002|900|ET|Entry Term Replacement for "Rest";RtM via: Naps|TI|MM
1|dozeamine|C0000003|800|NM|RtM via: dozeamine|AB|MM
1|Amines|C0000004|799|HM|RtM via: dozeamine|AB|MM
1|Java|C0000005|0|ET-S|Entry Term Replacement for "Indonesia"|AB|MM
------
1|Humans|C0000006|1000|CT|||MM
1|genetics|C0000007|1111|SH||AB|MM
[2]: *** ERROR *** ERROR *** ERROR ***
3|surgery|C0000008|1111|SH1||AB|MM
"""


def read(content, name="in"):
    with open_bytes(content.encode() if isinstance(content, str) else content, name) as stream:
        table = pa.Table.from_batches(read_predictions(stream, name))
    return [tuple(row.values()) for row in table.to_pylist()]


def test_mti_rows_become_headings_and_a_failed_citation_is_not_covered():
    assert read(MTI) == [
        ("1", "Sleep", 5200),
        ("1", "Rest", 900),
        ("1", "Amines", 799),
        ("1", "Indonesia", 0),
        ("1", "Humans", 1000),
        ("3", None, 1),
    ]


@pytest.mark.parametrize("indent", [None, 2])
def test_bioasq_submission(indent):
    documents = [{"pmid": 7, "labels": ["D006801", "D012890"]}, {"labels": [], "pmid": "08"}]
    text = json.dumps({"password": "x", "documents": documents, "system": "s"}, indent=indent)
    assert read(text) == [("7", "D006801", 1), ("7", "D012890", 1), ("08", None, 1)]


@pytest.mark.parametrize(
    "text",
    [
        '{"username":"u","password":"hunter2" "documents":[]}',
        '{"username":"u","password":"hunter2',
        '{"username":"u","password":hunter2}',
        '{"username":"u","password":"hunter2"}',
        '{"password":"hunter2","documents":[{"pmid":1}]}',
        '"username":"u","password":"hunter2","documents":[]}',
        '"username":"u",\n"password":"hunter2","documents":[]}',
    ],
)
def test_a_damaged_submission_never_shows_its_password(text):
    with pytest.raises(InputError, match=r"^in[,:]") as raised:
        read(text)
    assert "hunter2" not in str(raised.value)
    assert raised.value.__cause__ is None


@pytest.mark.parametrize(
    "text",
    [
        'id,heading,score\n007,"Child, Preschool",0.5\n8,,\n',
        "Run 3\n\nScore;PMID;MeSH heading\r\n0,5;007;Child, Preschool\r\n;8.0;\r\n",
        "id\theading\tscore\n007\tChild, Preschool\t50%\n8\n",
    ],
)
def test_tables(text):
    assert read(text) == [("007", "Child, Preschool", 0.5), ("8", None, 1)]


def test_workbook_without_scores():
    book, out = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["PMID", "UI"])
    book.active.append([123.0, "D006801"])
    book.save(out)
    assert read(out.getvalue()) == [("123", "D006801", 1)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,heading,score\n1,Sleep,high\n", "line 2: the score 'high' is not a number"),
        ("id,heading,score\n1,Sleep,inf\n", "line 2: the score"),
        ("id,heading,score\n1,Sleep\n", "line 2: the row has a heading and no score"),
        ("id;heading;score\n1;Sleep;1,234\n", "line 2: the comma"),
        ("id,heading,score\n1,Child, Preschool,0.5\n", "line 2: the row has 4 cells"),
        ("id,heading\n,Sleep\n", "line 2: the row has no id"),
        ("1,Sleep,0.5\n", "column named id and one named heading"),
        ("id,heading\n", "holds no predictions"),
        ("", "holds no predictions"),
        (MTI + "4|Sleep|C00", "line 12: MTI's detailed output has 8 fields"),
    ],
)
def test_bad_files(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_real_mti_output_scores_as_measured_elsewhere(shared_data):
    with open_bytes(shared_data / "mesh/desc2024.xml.gz", "mesh") as stream:
        vocabulary = Vocabulary.from_records(read_mesh(stream, "mesh"))
    rows = read(shared_data / "medline/mti/L1000_MTI.out.gz")
    citations = read_files([shared_data / "medline/mti/L1000.xml.gz"])

    def known(pairs):
        found = {(pmid, vocabulary.find(heading)) for pmid, heading in pairs}
        return {(pmid, number) for pmid, number in found if number is not None}

    predicted = known((pmid, heading) for pmid, heading, _ in rows)
    gold = known(
        (citation.pmid, ui or name)
        for citation in citations
        for ui, name in zip(citation.heading_uis, citation.heading_names, strict=True)
    )
    right = gold & predicted
    hits, wanted, made = (Counter(n for _, n in pairs) for pairs in (right, gold, predicted))
    macro_f = sum(2 * hits[n] / (wanted[n] + made[n]) for n in wanted) / len(wanted)
    assert len({pmid for pmid, _ in predicted}) == 999
    assert round(2 * len(right) / (len(gold) + len(predicted)), 3) == 0.399
    assert round(len(right) / len(gold), 3) == 0.585
    assert round(macro_f, 3) == 0.468
    # Names of the 1980s live on as entry terms.
    old_names = ["Human", "Animal", "Middle Age", "Adolescence"]
    assert [vocabulary.names[vocabulary.find(name)] for name in old_names] == [
        "Humans",
        "Animals",
        "Middle Aged",
        "Adolescent",
    ]

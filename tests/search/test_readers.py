import gzip
import io
import json
import tarfile
import zipfile
from contextlib import suppress

import pytest

from metaindex.errors import InputError
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.search.collection import read_documents
from metaindex.formats.search.documents import NO_AGE_LIMIT
from metaindex.formats.search.pubtator import read_pubtator
from metaindex.formats.search.trec import read_qrels, read_run, read_topics
from metaindex.formats.vocabularies.knowledge import read_knowledge
from metaindex.search.language.knowledge import gene_concepts
from tests.search.invented import ADULTS, GENE_INFO, MEETING, TOPICS, trial_json, trial_xml


def read(content, name="input"):
    return list(read_documents(content.encode() if isinstance(content, str) else content, name))


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        (ADULTS, ("all", 18, NO_AGE_LIMIT)),
        (("Both", "N/A", "17 Years"), ("all", 0, 18)),
        (("Female", "6 Months", "1 Year"), ("female", 0.5, 2)),
        (("Male", "soon", ""), ("male", None, None)),
        ((), (None, None, None)),
    ],
)
def test_legacy_limits(limits, expected):
    (trial,) = read(trial_xml(1, "Title", limits=limits))
    assert (trial.sex, trial.minimum_age, trial.age_limit) == expected


def test_v2_tells_no_limit_from_unknown():
    whole = trial_json(1, "A", sex="ALL", stdAges=["ADULT"], eligibilityCriteria="* x \\> 1")
    for layout in ([whole, trial_json(2, "B")], {"studies": [whole, trial_json(2, "B")]}):
        stated, withheld = read(json.dumps(layout))
        assert (stated.minimum_age, stated.age_limit) == (0, NO_AGE_LIMIT)
        assert (stated.criteria, stated.status) == ("* x > 1", "not yet recruiting")
        assert (withheld.sex, withheld.minimum_age, withheld.age_limit) == (None, None, None)


def test_a_malformed_study_is_a_problem_of_its_own():
    records = read(json.dumps([{"protocolSection": 3}, {}, trial_json(1, "A")]))
    assert [bool(record.problem) for record in records] == [True, True, False]


def test_nested_archives():
    inner = zipped({"ASCO_9.txt": MEETING.replace("\n", "\r\n"), "__MACOSX/x.txt": "junk"})
    members = {"./a/inner.zip": inner, "t.xml.gz": gzip.compress(trial_xml(1, "T").encode())}
    meeting, trial, stray = read(tarred(members | {"Contents.txt": b"list", "x.pdf": b"%PDF"}))
    assert (meeting.id, meeting.title) == ("ASCO_9", "RET fusions in lung cancer")
    assert (meeting.text, meeting.date.year) == ("RET was fused.", 2015)
    assert trial.id == "NCT00000001"
    assert (stray.place, bool(stray.problem)) == ("input!x.pdf", True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (tarred({"a.xml": trial_xml(1, "T").encode()})[:-12], "cut off"),
        (zipped({"a.txt": MEETING})[:-30], "cut off or corrupt"),
        (zipped({"a.xml": trial_xml(1, "T")[:-5]}), r"input!a\.xml, line 1"),
        (zipped({"a": zipped({"b": zipped({"c": zipped({"d": MEETING})})})}), "nested"),
        (b"plain words", "not PubMed XML"),
        (b"", "empty"),
    ],
    ids=["tar", "zip", "member", "nesting", "unknown", "empty"],
)
def test_damaged_files_are_named(content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_a_damaged_tar_never_loses_records_in_silence():
    trials = {f"{n}.xml": trial_xml(n, "T").encode() for n in (1, 2, 3)}
    whole = gzip.decompress(tarred(trials))
    second, end = 2 * tarfile.BLOCKSIZE, 6 * tarfile.BLOCKSIZE
    assert len(read(whole)) == len(read(whole[: end + tarfile.BLOCKSIZE])) == 3
    assert len(read(whole[: end + 2 * tarfile.BLOCKSIZE].ljust(len(whole), b"x"))) == 3
    cut = [whole[:size] for size in range(tarfile.BLOCKSIZE, end + 1, 128)]
    overwritten = [whole[:second] + byte * 512 + whole[second + 512 :] for byte in (b"x", b"\0")]
    for content in (*cut, *overwritten, whole + whole):
        with pytest.raises(InputError, match=r"^input.*cut off or corrupt"):
            read(content)


def test_a_damaged_zip_never_loses_records_in_silence():
    whole = zipped({f"{n}.xml": trial_xml(n, "T") for n in (1, 2, 3)})
    for at in range(len(whole)):
        for replacement in (b"", bytes([whole[at] ^ 0x55])):
            with suppress(InputError):
                assert len(read(whole[:at] + replacement + whole[at + 1 :])) == 3


def entries(text):
    with open_bytes(text.encode(), "input") as stream:
        return list(read_knowledge(stream, "input"))


def test_gene_sources_are_joined_and_unsafe_aliases_dropped():
    hgnc = 'hgnc_id\tsymbol\tname\talias_symbol\tentrez_id\nHGNC:1\tRET\tret\t"RET51|MET"\t5979\n'
    census = 'Gene Symbol,Name,Entrez GeneId,Synonyms\nRET,ret,5979,"MEN2A, 5979"\n'
    newer = "GENE_SYMBOL\tSYNONYMS\nRET\tCDHF12\n"
    genes = gene_concepts([e for text in (GENE_INFO, hgnc, census, newer) for e in entries(text)])
    assert [list(g.synonyms) for g in genes if g.name == "RET"] == [
        ["CAMP", "RET51", "MEN2A", "CDHF12"]
    ]


@pytest.mark.parametrize("ending", ["\r", "\r\n"])
def test_a_vocabularys_line_endings_do_not_matter(ending):
    assert entries(GENE_INFO.replace("\n", ending)) == entries(GENE_INFO) != []


def test_pubtator_layouts():
    offsets = "5|t|Title\n5\t0\t4\tRaf\tGene\t673(Tax:9606);7\n5\t5\t8\tx\tDisease\tMESH:D008545\n"
    tabs = "6\tGene\t673\t\tGNorm2\n6\tSpecies\t9606\tpatient\tSR4GN\n"
    (batch,) = read_pubtator((offsets + "\n" + tabs).encode(), "input")
    assert batch.to_pydict() == {
        "id": ["5", "5", "5", "6"],
        "entity": ["gene:673", "gene:7", "mesh:D008545", "gene:673"],
    }


def test_trec_files_as_people_save_them(tmp_path):
    path = tmp_path / "file"
    path.write_bytes(b'\xef\xbb\xbf01,0,"7",2\r\n\r\n1\t0\t8\t0\r\n')
    assert read_qrels(path).grades == {"1": {"7": 2, "8": 0}}
    path.write_text(TOPICS)
    assert read_topics(path)[1][:4] == (
        "2",
        "Lung cancer",
        "MET Amplification",
        "48-year-old female",
    )


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_qrels, "1 0 a 1\n1 0 b 2 1\n", "line 2: found 5 columns"),
        (read_qrels, "1 0 a 1\n1 0 a 0\n", "line 2: a has another grade"),
        (read_qrels, "1 0 a high\n", "line 1: the grade 'high'"),
        (read_run, "1 Q0 a 1 2 t\n1 Q0 a 2 1 t\n", "line 2: a is listed twice"),
        (read_run, "1 Q0 a 1 nan t\n", "the score 'nan'"),
        (read_run, "1 Q0 a 1 2,5 t\n", "found 7 columns"),
        (read_run, "\n", "empty"),
        (read_topics, TOPICS.replace('"2"', '"01"'), "line 4: topic 1 is given twice"),
    ],
)
def test_bad_trec_files(tmp_path, reader, text, message):
    (path := tmp_path / "file").write_text(text)
    with pytest.raises(InputError, match=message):
        reader(path)

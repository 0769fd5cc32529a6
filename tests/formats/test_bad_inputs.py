import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaindex.errors import InputError
from metaindex.formats.citations.record import to_batch
from tests.formats.exports import EXPORTS
from tests.formats.samples import SAMPLES, TEXT_SAMPLES, read, repacked


@pytest.mark.parametrize(
    ("text", "line", "problem"),
    [
        ('id,title\n1,"A\nB"\n2,B,C\n3,C\n', 4, "3 cells"),
        ('id,title\n1,A\n2,"B"x\n3,C\n', 3, "quote"),
        ("id,title\n1,A\n2,\n3,C\n", 3, "no title or abstract"),
        ('{"title":"A"}\n{"title":\n{"title":"C"}', 2, "not JSON"),
        ('{"title":"A"}\n{"title":"\\ud800"}\n{"title":"C"}', 2, "not JSON"),
        ('{"title":"A"}\n' + "[" * 5000 + "]" * 5000 + '\n{"title":"C"}', 2, "not JSON"),
        ('{"title":"A"}\n{"title":{"en":"B"}}\n{"title":"C"}', 2, "object stands where text"),
        ('[{"title":"A"},\n\n5,{"title":"C"}]', 3, "not a JSON object"),
        ("PMID- 1\nTI  - A\n\nPMID- 2\nPMID- 3\nTI  - C\n", 4, "no title or abstract"),
        ("PMID- 1\nTI  - A\n\nPMID- 2\nTI: B\n\nPMID- 3\nTI  - C\n", 4, "has no tag"),
        ("id,title\n1,A\n2," + "x" * 1_000_001 + "\n3,C\n", 3, "exceed"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_record_keeps_its_place_between_good_ones(text, line, problem):
    first, bad, last = read(text)
    assert (first.problem, bad.line, last.title) == (None, line, "C")
    assert problem in bad.problem


def test_a_ris_file_that_is_cut_off_spoils_only_its_last_record():
    whole, cut = read(TEXT_SAMPLES["ris"] + "TY  - JOUR\nTI  - Ba")
    assert (whole.problem, cut.line) == (None, 15)
    assert "ends before" in cut.problem


ENTITY = b'<!DOCTYPE worksheet [<!ENTITY a "b">]><worksheet'
BAD_FILES = [
    ("a.csv", lambda: "", "a.csv: the input is empty"),
    ("a.csv", lambda: "id,name\n1,A\n", "title or abstract; the first row holds: id,name"),
    ("a.csv", lambda: "id,Title,title\n1,A,B\n", "two columns are named"),
    ("a.csv", lambda: 'id,title\n1,"A\n2,B\n', "a.csv, line 2: a quote opens"),
    ("a.csv", lambda: "id,title\n" + "x" * 25_000_001, "line 2: the line is longer"),
    ("a.json", lambda: '{"articles":[\n{"title":"A"},\n{"tit', "a.json, line 3: the JSON is cut"),
    ("a.json", lambda: '[{"a":' + "[" * 2000, "nested deeper than 1,024"),
    ("a.ris", lambda: "Nothing here", "holds no records"),
    ("a.txt", lambda: "word\n" * 200_001, "input format 'lines'"),
    ("a.txt", lambda: "1|Sleep|C0000001|5|MH||AB|MM\n", "this is MTI's output"),
    ("a.png", lambda: "words", "not recognised"),
    ("a.xml.gz", lambda: "Service unavailable", "XML is cut off or corrupt"),
    ("a.xls", lambda: b"\xd0\xcf\x11\xe0", "save it as xlsx"),
    ("a.xlsx", lambda: SAMPLES["xlsx"][:-50], "not a readable xlsx"),
    (
        "a.xlsx",
        lambda: repacked(SAMPLES["xlsx"], "sheet3.xml", lambda xml: xml[:-99]),
        "not a readable",
    ),
    (
        "a.xlsx",
        lambda: repacked(SAMPLES["xlsx"], "app.xml", lambda _: b" " * 21_000_000),
        "unpacks to",
    ),
    (
        "a.xlsx",
        lambda: repacked(
            SAMPLES["xlsx"], "sheet3.xml", lambda xml: xml.replace(b"<worksheet", ENTITY)
        ),
        "EntitiesForbidden",
    ),
]


@pytest.mark.parametrize(("name", "content", "message"), BAD_FILES)
def test_a_bad_file_is_named_with_place_and_cause(name, content, message):
    with pytest.raises(InputError, match=message):
        read(content(), name)


EVERY_FORMAT = SAMPLES | {f"{name}.txt": text.encode() for name, text in EXPORTS.items()}


@settings(max_examples=600, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(list(EVERY_FORMAT)),
    st.floats(0, 1),
    st.integers(0, 40),
    st.text('"\n,{}[]\\: 1é', max_size=3),
)
def test_damage_gives_citations_or_an_input_error(ending, where, removed, inserted):
    content = EVERY_FORMAT[ending]
    at = int(where * len(content))
    try:
        damaged = content[:at] + inserted.encode() + content[at + removed :]
        citations = read(damaged, f"in.{ending}", originals=True)
    except InputError as error:
        assert str(error).startswith(f"in.{ending}")
    else:
        assert len(to_batch(citations)) == len(citations)

import pytest

from metaindex.errors import InputError
from metaindex.formats.io.streams import open_bytes
from metaindex.formats.vocabularies.mesh import QUALIFIER, SUPPLEMENTARY, read_mesh, year_in_name

DESCRIPTORS = """<DescriptorRecordSet>
<DescriptorRecord DescriptorClass = "1">
  <DescriptorUI> D000000123 </DescriptorUI><DescriptorName><String>Newts</String></DescriptorName>
  <DateIntroduced><Year>2026</Year></DateIntroduced>
  <AllowableQualifiersList><QualifierName><String>anatomy</String></QualifierName>
  </AllowableQualifiersList>
  <SeeRelatedList><DescriptorReferredTo><DescriptorUI>D9</DescriptorUI>
    <DescriptorName><String>Toads</String></DescriptorName></DescriptorReferredTo></SeeRelatedList>
  <TreeNumberList><TreeNumber>B01.1</TreeNumber><TreeNumber>B02.3</TreeNumber></TreeNumberList>
  <ConceptList><Concept><ConceptName><String>A concept</String></ConceptName><TermList>
    <Term><TermUI>T1</TermUI><String>Newts</String></Term>
    <Term IsPermutedTermYN="Y"><TermUI>T1</TermUI><String>Newt</String></Term>
  </TermList></Concept></ConceptList>
</DescriptorRecord>
<DescriptorRecord DescriptorClass = "3">
  <DescriptorUI>D000002</DescriptorUI><DescriptorName><String>Treeless</String></DescriptorName>
</DescriptorRecord>
</DescriptorRecordSet>"""

ASCII = """*NEWRECORD
RECTYPE = D
MH = Newts = Efts
PRINT ENTRY = Pond Newt|T011|NON|EQV|NLM (1990)|890101|abcdef
ENTRY = Mölch
ENTRY = Eft:T011:NON:EQV
ENTRY = Newt 2:1
MN = B01.1
MN = B02.3
DC = 2
DX = 19900101
UI = D000001

*NEWRECORD
MH = Treeless
UI = D000002
"""


def read(source):
    with open_bytes(source.encode() if isinstance(source, str) else source, "mesh") as stream:
        return read_mesh(stream, "mesh").to_pylist()


def test_xml_takes_nothing_from_records_that_it_refers_to():
    newts, treeless = read(DESCRIPTORS)
    assert newts == {
        "ui": "D000000123",
        "name": "Newts",
        "record_class": 1,
        "terms": ["Newts", "Newt"],
        "tree_numbers": ["B01.1", "B02.3"],
        "introduced": 2026,
        "mapped_to": [],
        "qualifiers": [],
    }
    assert (treeless["record_class"], treeless["tree_numbers"]) == (3, [])
    assert treeless["introduced"] is None


@pytest.mark.parametrize(
    "text", [ASCII, "\ufeff" + ASCII.replace("\n", "\r\n")], ids=["lf", "crlf"]
)
def test_ascii_reads_both_kinds_of_entry(text):
    newts, treeless = read(text)
    assert newts["terms"] == ["Newts = Efts", "Pond Newt", "Mölch", "Eft", "Newt 2:1"]
    assert (newts["ui"], newts["record_class"], newts["introduced"]) == ("D000001", 2, 1990)
    assert (newts["tree_numbers"], treeless["tree_numbers"]) == (["B01.1", "B02.3"], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<!DOCTYPE html><html><body>Not found</body></html>", "mesh"),
        ("<PubmedArticleSet/>", "expected <DescriptorRecordSet>"),
        ("<DescriptorRecordSet/>", "holds no MeSH records"),
        (DESCRIPTORS[:-30], "cut off"),
        (ASCII.removesuffix("UI = D000002\n"), "line 14: the MeSH record has no UI"),
        (ASCII.replace("RECTYPE = D", "RECTYPE = C"), "not a descriptor"),
    ],
    ids=["html", "citations", "empty", "cut xml", "cut ascii", "supplementary ascii"],
)
def test_bad_files_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_year_comes_from_the_files_own_name():
    names = ["desc2024.xml.gz", "d1998.bin", "2020/supp2026.gz", "2020/mesh.xml", "desc120245.xml"]
    assert list(map(year_in_name, names)) == [2024, 1998, 2026, None, None]


def test_qualifiers_and_those_that_a_descriptor_allows():
    allowed = """<DescriptorRecordSet><DescriptorRecord><DescriptorUI>D000001</DescriptorUI>
        <DescriptorName><String>Newts</String></DescriptorName><AllowableQualifiersList>
        <AllowableQualifier><Abbreviation>BL</Abbreviation></AllowableQualifier>
        <AllowableQualifier><Abbreviation>GE</Abbreviation></AllowableQualifier>
        </AllowableQualifiersList></DescriptorRecord></DescriptorRecordSet>"""
    in_ascii = "*NEWRECORD\nMH = Newts\nAQ = BL GE\nUI = D000001\n"
    assert read(allowed)[0]["qualifiers"] == read(in_ascii)[0]["qualifiers"] == ["BL", "GE"]
    (blood,) = read("""<QualifierRecordSet><QualifierRecord><QualifierUI>Q000097</QualifierUI>
        <QualifierName><String>blood</String></QualifierName><ConceptList><Concept><TermList>
        <Term><String>blood</String><Abbreviation>BL</Abbreviation></Term>
        <Term><String>plasma</String></Term>
        </TermList></Concept></ConceptList></QualifierRecord></QualifierRecordSet>""")
    assert (blood["ui"], blood["record_class"]) == ("Q000097", QUALIFIER)
    assert (blood["terms"], blood["qualifiers"]) == (["blood", "plasma"], ["BL"])


def test_genuine_samples(shared_data):
    descriptors = read(shared_data / "formats" / "mesh-desc.xml")
    assert len({record["ui"] for record in descriptors}) == len(descriptors) == 43
    concepts = read(shared_data / "formats" / "mesh-supp.xml")
    assert {record["record_class"] for record in concepts} == {SUPPLEMENTARY}
    assert all(record["mapped_to"] for record in concepts)
    assert {ui[0] for record in concepts for ui in record["mapped_to"]} == {"D"}
    path = shared_data / "formats" / "mesh-ascii.bin"
    records = read(path)
    assert len(records) == path.read_text().count("*NEWRECORD")
    assert not any("|" in term for record in records for term in record["terms"])

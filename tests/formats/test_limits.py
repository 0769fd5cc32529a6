import gzip
import random

import pytest

from metaindex.errors import InputError
from metaindex.formats.io.streams import local_files, open_bytes
from tests.formats.exports import EXPORTS, TITLES
from tests.formats.samples import read

RIS = "TY  - JOUR\nAB  - Owls\nER  - \nTY  - JOUR\nTI  - Sjögren's syndrome in bats\nER  - \n"
JSONL = '{"abstract":"Owls"}\n{"title":"Sjögren\'s syndrome in bats"}'


@pytest.mark.parametrize("format", ["pubmed", "endnote-xml", "bibtex", "csv", "ris", "jsonl"])
def test_an_overlong_abstract_spoils_only_its_record(format):
    text = (EXPORTS | {"ris": RIS, "jsonl": JSONL})[format]
    long, other = read(text.replace("Owls", "Owls slept " * 1_000_000))
    assert "exceed 1,000,000 characters" in long.problem
    assert (other.title, other.problem) == (TITLES[1], None)


def test_an_xml_record_of_too_many_tags_is_refused_with_its_line():
    text = EXPORTS["pubmed"].replace("dry eyes", "<i/>" * 900_000)
    with pytest.raises(InputError, match=r"in, line 13: one record is over the limit .* tags"):
        read(text)


@pytest.mark.parametrize("honest_bytes", [0, 1_000_000])
def test_a_gzip_bomb_is_refused_before_it_is_parsed(honest_bytes):
    honest = random.Random(0).randbytes(honest_bytes)
    bomb = gzip.compress(honest, 1) + gzip.compress(b"1,Rats in the lab\n" * 50_000) * 1_000
    given = 0
    with pytest.raises(InputError, match="expands past the limit of 200"):  # noqa: SIM117
        with open_bytes(bomb, "in") as stream:
            while block := stream.read(10_000):
                given += len(block)
    assert honest_bytes * 0.8 <= given <= honest_bytes + 100_000


def test_hidden_folders_are_read_only_when_named(tmp_path):
    top = tmp_path / ".data"
    for folder in ("b", ".ipynb_checkpoints", "b/.git/c", "__MACOSX"):
        (top / folder).mkdir(parents=True)
        (top / folder / "a.ris").touch()
    for given in (top, top / "**", top / "*/a.ris", top / "b/../b"):
        assert [file.resolve() for file in local_files([given])] == [top / "b/a.ris"]
    assert local_files([top / ".ipynb_checkpoints"]) == [top / ".ipynb_checkpoints/a.ris"]

import gzip
import random

import pytest

from metaindex.errors import InputError
from metaindex.formats.io import streams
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
    text = EXPORTS["pubmed"].replace("dry eyes", "<i/>" * 1_400_000)
    with pytest.raises(InputError, match=r"in, line 13: one record is over the limit .* tags"):
        read(text)


def test_a_gzip_bomb_is_refused_before_any_of_it_is_parsed():
    member = gzip.compress(b"\n" * 20_000_000)
    with pytest.raises(InputError, match="expands past the limit of 200"):
        open_bytes(member * 50, "in").__enter__()


def test_a_gzip_bomb_after_an_honest_start_is_refused(monkeypatch):
    monkeypatch.setattr(streams, "MAX_EXPANSION", 20)
    monkeypatch.setattr(streams, "SMALL_BYTES", 1 << 20)
    honest = gzip.compress(random.Random(0).randbytes(1 << 20).hex().encode(), 1)
    with open_bytes(honest, "in") as stream:
        assert len(stream.read()) == 2 << 20
    bomb = honest + gzip.compress(bytes(1 << 20)) * 200
    with pytest.raises(InputError, match="expands past"), open_bytes(bomb, "in") as stream:
        stream.read()


def test_hidden_folders_are_read_only_when_named(tmp_path):
    top = tmp_path / ".data"
    for folder in ("b", ".ipynb_checkpoints", "b/.git/c", "__MACOSX"):
        (top / folder).mkdir(parents=True)
        (top / folder / "a.ris").touch()
    for given in (top, top / "**", top / "*/a.ris", top / "b/../b"):
        assert [file.resolve() for file in local_files([given])] == [top / "b/a.ris"]
    assert local_files([top / ".ipynb_checkpoints"]) == [top / ".ipynb_checkpoints/a.ris"]

"""What the names of NLM's bulk files say: their order, and when a baseline is complete."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

NLM_NAME = re.compile(r"(?i)^(?:pubmed|medline)(\d\d)n(\d{4})(?!\d)")
FILES_A_YEAR = 100_000

# A row of the `files` table.
FileRow = Mapping[str, Any]


def nlm_number(file_name: str) -> int:
    """Year and file number as one sortable number; 0, the lowest rank, for any other name."""
    named = NLM_NAME.match(file_name)
    return (2000 + int(named[1])) * FILES_A_YEAR + int(named[2]) if named else 0


def is_nlm_file(file_name: str) -> bool:
    """Not a log or a half-fetched copy that merely begins as one does."""
    return bool(nlm_number(file_name)) and file_name.lower().endswith((".xml", ".xml.gz"))


def baseline_year(files: Iterable[FileRow]) -> int:
    """The newest year whose whole baseline is among the files; 0 if there is none.

    Nothing in a baseline says how many files it has. But updates go on with its numbering, and
    only they carry deletions: it is whole once the numbers run from 1 to such a file with no gap.
    """
    years: defaultdict[int, dict[int, FileRow]] = defaultdict(dict)
    for file in files:
        if file["nlm_number"]:
            year, number = divmod(file["nlm_number"], FILES_A_YEAR)
            years[year][number] = file
    newest = held = 0
    for year, numbered in sorted(years.items()):
        number, records = 1, 0
        while number in numbered and not numbered[number]["deletions"]:
            records += numbered[number]["records"]
            number += 1
        # PubMed only grows, so a far smaller set is a sample and must not displace the real one.
        if number in numbered and records and 2 * records >= held:
            newest, held = year, 0
        held += sum(file["records"] for file in numbered.values())
    return newest


def missing_files(numbers: Iterable[int]) -> dict[str, int]:
    """Each gap in the newest year's numbering, with its number of files.

    A workspace may begin with any file, but a year that follows another must begin with its first.
    """
    held = sorted(set(numbers) - {0})
    if not held:
        return {}
    start = held[-1] - held[-1] % FILES_A_YEAR
    own = [start] * (held[0] < start) + [number for number in held if number > start]

    def name(number: int) -> str:
        return f"pubmed{number // FILES_A_YEAR % 100:02}n{number % FILES_A_YEAR:04}"

    return {
        name(before + 1) + f" to {name(after - 1)}" * (after - before > 2): after - before - 1
        for before, after in pairwise(own)
        if after - before > 1
    }

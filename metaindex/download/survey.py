"""Estimates what one of NLM's citation files holds, from its first records."""

import io
import zlib
from collections import Counter
from contextlib import suppress
from typing import NamedTuple

from metaindex.errors import InputError
from metaindex.formats.citations.pubmed import read_pubmed
from metaindex.formats.citations.record import HUMAN
from metaindex.retries import PassingError

# About 200 recent records, or 1,000 old ones.
SAMPLE_BYTES = 512 << 10
MOST_XML_BYTES = 64 << 20
# A file is of some years, or is people's work, if at least this share of its records is.
LEAST_SHARE = 0.2


class Survey(NamedTuple):
    """The counts are estimates for the whole file."""

    size: int
    records: int
    by_people: int
    by_machine: int
    # Each year of publication in the sample, with its share of the records.
    years: list[tuple[int, float]]

    def is_of_years(self, years: range) -> bool:
        return sum(share for year, share in self.years if year in years) >= LEAST_SHARE

    @property
    def is_by_people(self) -> bool:
        return self.by_people > self.by_machine and self.by_people >= LEAST_SHARE * self.records

    @property
    def commonest_year(self) -> int | None:
        return self.years[0][0] if self.years else None


def survey_of(start: bytes, size: int) -> Survey:
    """`start` is the first bytes of a gzipped file of `size` bytes."""
    try:
        xml = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(start, MOST_XML_BYTES)
    except zlib.error:
        raise PassingError("the server sent no gzip file; it may have sent an error page") from None
    sample = []
    # The sample ends in the middle of a record.
    with suppress(InputError):
        for citation in read_pubmed(io.BytesIO(xml), "the sample"):
            sample += [] if citation.deleted else [citation]
    indexed = [c for c in sample if c.heading_names and c.status != "OLDMEDLINE"]
    by_people = sum(citation.indexing_method == HUMAN for citation in indexed)
    years = Counter(c.year or (c.date and c.date.year) for c in sample).most_common()
    scale = size / max(len(start), 1)
    records, people, machine = (
        round(scale * count) for count in (len(sample), by_people, len(indexed) - by_people)
    )
    return Survey(size, records, people, machine, [(y, n / len(sample)) for y, n in years if y])

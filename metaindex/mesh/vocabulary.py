"""The headings that a model may assign, numbered in UI order."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from metaindex.formats.citations.indexing import LAST_COMPLETED_BY_PEOPLE
from metaindex.formats.vocabularies.mesh import PUBLICATION_TYPE, QUALIFIER, SUPPLEMENTARY
from metaindex.mesh.check_tags import CHECK_TAGS


class Vocabulary:
    """Wraps a table in `formats.mesh.SCHEMA`. A heading's number is its row in `descriptors`."""

    def __init__(self, descriptors: pa.Table) -> None:
        self.descriptors = descriptors

    @classmethod
    def from_records(cls, records: pa.Table) -> "Vocabulary":
        # Publication types have a field of their own and are never headings.
        others = pa.array([SUPPLEMENTARY, QUALIFIER, PUBLICATION_TYPE])
        excluded = pc.is_in(records["record_class"], others)
        return cls(records.filter(pc.invert(excluded)).sort_by("ui").combine_chunks())

    def __len__(self) -> int:
        return len(self.descriptors)

    @cached_property
    def uis(self) -> list[str]:
        return self.descriptors["ui"].to_pylist()

    @cached_property
    def names(self) -> list[str]:
        return self.descriptors["name"].to_pylist()

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {ui: number for number, ui in enumerate(self.uis)}

    @cached_property
    def check_tags(self) -> np.ndarray:
        """The numbers of those that this vocabulary has."""
        return np.flatnonzero(pc.is_in(self.descriptors["ui"], pa.array(CHECK_TAGS)))

    @cached_property
    def _by_term(self) -> dict[str, int]:
        terms = self.descriptors["terms"]
        owners = pc.list_parent_indices(terms).to_pylist()
        found = dict(zip(pc.utf8_lower(pc.list_flatten(terms)).to_pylist(), owners, strict=True))
        return found | {name.lower(): number for number, name in enumerate(self.names)}

    @cached_property
    def introduced(self) -> np.ndarray:
        """The year that each heading entered MeSH, or 0 where the file does not say."""
        return np.asarray(pc.fill_null(self.descriptors["introduced"], 0))

    @cached_property
    def is_new(self) -> np.ndarray:
        """Whether each heading entered MeSH after NLM's people gave way to its machine."""
        return self.introduced > LAST_COMPLETED_BY_PEOPLE.year

    def predates(self, years: np.ndarray, headings: np.ndarray | int) -> np.ndarray:
        """Whether each year, 0 if unknown, is before its heading entered MeSH."""
        return (years > 0) & (years < self.introduced[headings])

    def find(self, heading: str) -> int | None:
        """The number of a UI, a name or an entry term. Old names live on as entry terms."""
        heading = " ".join(heading.split())
        number = self.numbers.get(heading.upper())
        if number is not None:
            return number
        # Headings such as Clinical Trials took this ending when publication types got their names.
        return self._by_term.get(heading.lower(), self._by_term.get(f"{heading.lower()} as topic"))

    def labels(
        self, citations: pa.Table | pa.RecordBatch
    ) -> tuple[sparse.csr_array, list[tuple[int, str]]]:
        """The citations-by-headings matrix of their indexing, and each (row, name) not in MeSH."""
        uis = pc.list_flatten(citations["heading_uis"])
        rows = np.asarray(pc.list_parent_indices(citations["heading_uis"]))
        known = pc.index_in(uis, self.descriptors["ui"].combine_chunks())
        columns = np.asarray(pc.fill_null(known, -1)).copy()
        missing = np.flatnonzero(columns < 0)
        names = pc.list_flatten(citations["heading_names"]).take(missing).to_pylist()
        unknown = []
        for position, name in zip(missing, names, strict=True):
            if (number := self.find(name)) is None:
                unknown.append((int(rows[position]), name or uis[position].as_py()))
            else:
                columns[position] = number
        kept = columns >= 0
        entries = (np.ones(kept.sum(), bool), (rows[kept].astype(np.int32), columns[kept]))
        return sparse.csr_array(entries, shape=(len(citations), len(self))), unknown

"""Suggestions as Arrow and Spark hold them."""

import pyarrow as pa

TERM = [("ui", pa.string()), ("name", pa.string()), ("score", pa.float64())]
TERMS = pa.list_(pa.struct(TERM))
SUBHEADINGS = pa.list_(pa.struct([*TERM, ("major", pa.bool_())]))
HEADING = pa.struct(
    [
        *TERM,
        ("method", pa.string()),
        # Null from a model that has not learned them.
        ("major", pa.bool_()),
        ("major_score", pa.float64()),
        ("subheadings", SUBHEADINGS),
        ("medline", pa.string()),
    ]
)
INDEXING = pa.struct(
    [
        ("headings", pa.list_(HEADING)),
        ("publication_types", TERMS),
        ("supplementary_concepts", TERMS),
        ("flag", pa.string()),
    ]
)

"""Picks the values that matter from a record's tagged fields."""

from collections.abc import Mapping
from typing import Any

# Roles that take every value of their best tag, and those that take every value of every tag.
REPEATED = frozenset(
    {"abstract", "headings", "subjects", "keywords", "author_keywords", "keyword_owners"}
    | {"publication_types", "types", "substances", "authors"}
)
GATHERED = frozenset({"database", "notes", "links", "labelled_ids", "supplementary_concepts"})

Values = dict[str, Any]


class TagTable:
    def __init__(self, roles: Mapping[str, str]) -> None:
        """`roles` has each role's tags, best first, separated by spaces."""
        self._tags = [(role, tag) for role, tags in roles.items() for tag in tags.split()]
        self.known = frozenset(tag for _, tag in self._tags)

    def pick(self, fields: Mapping[str, list[str]]) -> Values:
        """`fields` has the values, none of them empty, under each tag."""
        values: Values = {}
        for role, tag in self._tags:
            if tag not in fields:
                continue
            if role in GATHERED:
                values[role] = values.get(role, []) + fields[tag]
            elif role not in values:
                values[role] = fields[tag] if role in REPEATED else fields[tag][0]
        return values

"""Writes shortlists as one printable HTML page that needs no other file and no network."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2

from metaindex.formats.io.atomic import write_atomically
from metaindex.search.shortlist import wording

if TYPE_CHECKING:
    from metaindex.search.api import Shortlist


def write_report(shortlists: Sequence["Shortlist"], path: Path) -> None:
    source = Path(__file__).with_name("report.html").read_text(encoding="utf-8")
    template = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True
    ).from_string(source)
    page = template.render(shortlists=shortlists, wording=wording, today=date.today())
    with write_atomically(path) as out:
        out.write(page.encode("utf-8", "replace"))

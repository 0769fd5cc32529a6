import pyarrow as pa
import pytest

from metaindex.formats.citations.cleaning import clean_abstract, clean_title
from metaindex.text.analyzer import texts_of
from tests.formats.exports import EXPORTS
from tests.formats.samples import read

TEXT = "Owls slept (n = 9)."


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("B<sub>12</sub> and H<inf>2</inf>O<INF>2</INF>", "B12 and H2O2"),
        ("Sj&ouml;gren&#39;s &amp;lt;5&nbsp;mg &#x3b1;", "Sjögren's <5 mg \u03b1"),
        ("&lt;i&gt;Bubo&lt;/i&gt; bubo", "Bubo bubo"),
        ('<jats:p>Aim</jats:p><p class="a">To<br/>nap</p>', "Aim To nap"),
        ('See <a href="https://example.org/?a=1">this</a>', "See this"),
    ],
)
def test_markup(text, cleaned):
    assert clean_title(text) == clean_abstract(text) == cleaned


@pytest.mark.parametrize(
    "notice",
    [
        "© 2021 the authors. Licensee Owl Press, Basel, Switzerland.",
        "&copy; The Author(s) 2021.",
        "(C) 2003 Owl Press B.V. All rights reserved.",
        "Crown Copyright (c) 2008 Published by Owl Press.",
        "Copyright 2023 Owl et al.",
        "Published by Owl Press B.V.",
        "This article is protected by copyright. All rights reserved.",
        "[ABSTRACT FROM AUTHOR] Copyright of Owl J is the property of Owl Press. (Ask us first.)",
        "(PsycInfo Database Record (c) 2021 APA, all rights reserved)",
        "(PsycINFO Database Record",
        "[Copyright &y& Owl Press]",
        "(c) 2010 by the Owl Society.",
        "Licensee Owl Press, Basel, Switzerland.",
        "This is an open access article under the CC BY license.",
        "Published 2019. This article is a U.S. Government work.",
        "Adapted from the source document.",
        "(Contains 3 tables and 1 figure.)",
        "(ABSTRACT TRUNCATED AT 250 WORDS)",
    ],
)
def test_a_closing_notice(notice):
    assert clean_abstract(f"{TEXT} {notice}") == TEXT


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        (f"© 2016 Owl Press B.V. All rights reserved. {TEXT}", TEXT),
        ("Owls slept Copyright of Owl J is the property of Owl Press.", "Owls slept"),
        ("Owls slept © 2016 Owl Press", "Owls slept"),
        (f"© 2016 Owl Press Ltd{TEXT}", TEXT),
        (f"{TEXT} © 2016 Owl Press. KEY MESSAGE: Nap.", f"{TEXT} KEY MESSAGE: Nap."),
    ],
)
def test_text_after_a_notice_stays(text, cleaned):
    assert clean_abstract(text) == cleaned


@pytest.mark.parametrize(
    "text", ["NA", "n/a.", "[No abstract available]", "Abstract not available.", "No abstract", "-"]
)
def test_placeholders(text):
    assert clean_abstract(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "p<0.05 and  age>60; a<b and c>d; <or=2 doses, n>3",
        "Apoe<tm1Unc> mice, R&D; AT&T",
        "The OwlScale© was used. Copyright law applies to it.",
        "We took (a) bats and (c) 2000 owls. (c) 2000 were young.",
        f"We used OwlStat © 2019 Edition to count. {TEXT * 9}",
        "Na and K rose.",
        "Published by whom? We asked.",
    ],
)
def test_other_text_is_left_exactly_as_it_was(text):
    assert clean_title(text) == clean_abstract(text) == text


def test_ovids_marks_on_a_title():
    assert clean_title("Naps. [Review] [45 refs]") == "Naps."
    assert clean_title("[Naps in owls].") == "[Naps in owls]."


@pytest.mark.parametrize("format", EXPORTS)
def test_the_model_reads_cleaned_text_from_every_format(format):
    [_, citation] = read(EXPORTS[format].replace("dry eyes.", "dry eyes. © 2020 Owl Press."))
    table = pa.table({"title": ["CO<inf>2</inf>"], "abstract": [citation.abstract]})
    assert texts_of(table) == ["CO2", "Bats had dry eyes."]

"""Takes out of titles and abstracts what databases and publishers put in: markup and notices."""

import html
import re
from html.entities import html5

from metaindex.formats.io.values import one_line

# Some exports escape their text more than once.
ENTITY = re.compile(r"&(?:amp;){0,5}(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});")
# An attribute needs its `=`, so that "a<b and c>d" is no tag.
TAG = re.compile(
    r"""<(?P<end>/?)(?P<space>[a-z]{1,8}:)?(?P<name>[A-Za-z][\w-]{0,20})"""
    r"""(?P<attributes>(?:\s[\w:-]{1,30}=(?:"[^"<>]*"|'[^'<>]*'|[\w#%]+)){0,20})\s?/?>"""
)
INLINE_TAGS = frozenset(
    {"a", "b", "i", "u", "em", "strong", "sub", "sup", "inf", "sc", "scp", "small", "span", "font"}
    | {"italic", "bold", "underline", "subscript", "superscript", "ext-link", "uri", "xref", "tt"}
    | {"math", "mrow", "mi", "mn", "mo", "msub", "msup", "mtext", "inline-formula"}
)
BLOCK_TAGS = frozenset(
    {"p", "br", "hr", "div", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "pre", "sec"}
    | {"title", "label", "list", "list-item", "abstract", "abstracttext", "table", "tr", "td", "th"}
)

# Testing for these is many times faster than the patterns below, and most abstracts have none.
NOTICE_WORDS = (
    *("©", "opyright", "COPYRIGHT", "(c) ", "(C) ", "All rights", "All Rights", "Published "),
    *(
        "ABSTRACT",
        "Database Record",
        "(Contains ",
        "Licensee ",
        " source document",
        "ccess article",
    ),
)
BRACKETED_NOTICE = re.compile(
    r"[\[(](?:ABSTRACT (?:FROM [A-Z]+|TRUNCATED(?: AT \d+ WORDS)?)|PUBLICATION ABSTRACT)[\])]"
    r"|\((?:APA )?Psyc\w+ Database Record(?:[^()]|\([cC]\)){0,80}(?:\)\.?|$)"
    r"(?: ?\((?:Source: )?journal abstract\))?"
    r"|\(Contains \d[^()]{0,60}\.\)|\[Copyright [^\[\]]{1,200}\]"
)
YEAR = r"(?:19|20)\d\d"
NAME_TO_THE_END = r"[A-Z][^.]{1,100}(?:\.|\.[A-Z]\.|\. All [Rr]ights [Rr]eserved\.)?$"
# These open a notice only at the start of a sentence.
OPENINGS = (
    r"(?:(?:British )?Crown )?(?:Copyright:? ?)?©(?= ?(?:[\dA-Z]|the author|by ))",
    rf"\([cC]\)(?= ?(?:{YEAR}[.,]? (?:[A-Z]|by |the author)|Copyright|The Author))",
    r"(?:Crown )?(?:Copyright|COPYRIGHT):?"
    rf"(?= ?\([cC]\)| (?:{YEAR}|by|The Authors?|applies to all)\b)",
    rf"(?:Published by|Licensee) (?={NAME_TO_THE_END})|Published {YEAR}\.(?= This)",
    r"All [Rr]ights [Rr]eserved|This is an [Oo]pen[ -][Aa]ccess article",
    r"Adapted from the source document",
)
NOTICE_START = re.compile(
    rf"(?:^|(?<=[.?!)\]\"\u201d])|(?<=[.?!)\]\"\u201d] ))[(\[]?(?:{'|'.join(OPENINGS)})"
    r"|Copyright of .{1,300}? is the property of "
    r"|This (?:article|abstract) is protected by copyright"
    # Within a sentence, © may also follow the name of a product that the authors used.
    rf"|(?<= )(?:Copyright )?©(?= ?{YEAR},? [A-Z].{{0,150}}$)"
)
# The holder's name, then any sentences that go on with the terms of use.
NOTICE_SENTENCES = re.compile(
    r".{0,160}?(?:Ltd\.?|\.|$)(?: ?[A-Z]\.)*"
    r"(?: (?:Published by|Licensee|All [Rr]ights|This is an [Oo]pen)[^.]{0,300}\.(?:[A-Z]\.)*)*"
)
NEXT_SECTION = re.compile(r"(?<=\.) [A-Z][A-Z ]{5,60}: ")
LONGEST_NOTICE = 1_000
PLACEHOLDER = re.compile(
    r"\W*(?:n/?a|n\.a|none|null|nan|unknown|missing|abstract|(?:this \w+ has )?no abstract"
    r"|(?:(?:an |the )?abstract:? (?:is )?)?(?:not (?:available|applicable|provided|required)"
    r"|unavailable)|no (?:abstract|summary)(?: text)? (?:is |was )?"
    r"(?:available|provided|found|present)|this \w+ does not have an abstract)?"
    r"(?: for this \w+)?\W*",
    re.IGNORECASE,
)
LONGEST_PLACEHOLDER = 60
# Ovid ends a title with the kind of document.
TITLE_NOTICE = re.compile(
    r"(?<=[.?!\]])(?: ?\[(?:(?:Miscellaneous )?Article|Review|Report|References|\d+ refs)\]\.?)+$"
)


def clean_title(text: str) -> str:
    text = _without_markup(text)
    return TITLE_NOTICE.sub("", text) if text.endswith(("]", "].")) else text


def clean_abstract(text: str) -> str:
    """Text that needs no cleaning comes back as it was."""
    text = _without_markup(text)
    for word in NOTICE_WORDS:
        if word in text:
            text = _without_notices(text)
            break
    return "" if len(text) <= LONGEST_PLACEHOLDER and PLACEHOLDER.fullmatch(text) else text


def _without_markup(text: str) -> str:
    plain = ENTITY.sub(_character, text) if "&" in text else text
    plain = TAG.sub(_in_place_of_tag, plain) if "<" in plain else plain
    return text if plain == text else one_line(plain)


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name};") if name[0] == "#" else html5.get(f"{name};", entity[0])


def _in_place_of_tag(tag: re.Match[str]) -> str:
    name = tag["name"].lower()
    if name in INLINE_TAGS:
        return ""
    # Genetics has its own angle brackets, as in Apoe<tm1Unc>.
    is_markup = name in BLOCK_TAGS or tag["end"] or tag["space"] or '"' in tag["attributes"]
    return " " if is_markup else tag[0]


def _without_notices(text: str) -> str:
    rest, count = BRACKETED_NOTICE.subn("", text)
    rest = one_line(rest) if count else rest
    kept, start = [], 0
    while notice := NOTICE_START.search(rest, start):
        kept.append(rest[start : notice.start()])
        start = _end_of(notice)
    cleaned = "".join(kept) + rest[start:]
    return text if cleaned == text else one_line(cleaned)


def _end_of(notice: re.Match[str]) -> int:
    """Most notices close the abstract, but some open it or stand before a last section."""
    text = notice.string
    if notice.start() > 0 and len(text) - notice.start() <= LONGEST_NOTICE:
        section = NEXT_SECTION.search(text, notice.end())
        return section.start() if section else len(text)
    return (NOTICE_SENTENCES.match(text, notice.end()) or notice).end()

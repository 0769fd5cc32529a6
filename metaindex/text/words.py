"""The normal forms of one word."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

LONGEST_ACRONYM = 5

GREEK_LETTERS = "αβγδεζηθικλμνξοπρςστυφχψω"
GREEK_NAMES = str.maketrans(
    {
        letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
        for letter in GREEK_LETTERS
    }
)
# British spellings that MeSH lacks, such as haemoglobin, oedema and tumour.
BRITISH = re.compile(r"a(?=e[mdsct])|\bo(?=e[ds])|(?<=rrh)o(?=e)|(?<=\w\w[mirlb]o)u(?=r)")

# Pronouns are left out of this list on purpose: they tell the sex of a patient.
STOP_WORDS = frozenset(
    """a about also although an and are as at be been being between both but by can could did do
    does each for from had has have here however if in into is it its may might more most not of on
    only or other over should so some such than that the their them then there these they this
    those thus to upon very was were when where whereas whether which while will with within
    would""".split()  # noqa: SIM905
)


def plain(word: str) -> str:
    """Lower case, with no accents, and with Greek letters spelled out."""
    if word.isascii():
        return word.lower()
    decomposed = unicodedata.normalize("NFKD", word).lower()
    return "".join(c for c in decomposed if not unicodedata.combining(c)).translate(GREEK_NAMES)


@lru_cache(maxsize=1 << 18)
def levelled(word: str) -> str:
    """One spelling and one case for a word, except that a short acronym is in capitals."""
    bare = word.removesuffix("s")
    is_short = len(bare) <= LONGEST_ACRONYM and bare.isascii() and bare.isalpha()
    if is_short and bare[1:] != bare[1:].lower():
        return bare.upper()
    return BRITISH.sub("", plain(word))


@lru_cache(maxsize=1 << 18)
def lookup_form(word: str) -> str:
    """The form under which terms match: `Cancers` as `cancer`, but never `AIDS` as `aids`."""
    return singular(levelled(word))


def singular(word: str) -> str:
    """One key for a noun and its regular plural. The key need not be a word."""
    if len(word) <= 3:
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    return word[:-1] if word.endswith(("se", "xe", "che", "she", "ae")) and len(word) > 3 else word


def stems(words: list[str]) -> list[str]:
    """Snowball stems. An acronym is its own stem, and a stop word's is empty."""
    forms = ["" if form in STOP_WORDS else form for form in map(levelled, words)]
    # A stemmer holds state, so threads cannot share one.
    return Stemmer.Stemmer("english", 0).stemWords(forms)

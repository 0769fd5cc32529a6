"""The column names that databases and screening tools give each field of a citation."""

from collections.abc import Mapping, Sequence

from metaindex.formats.io.tables import Layout, column_key

# In lower case, with letters and digits only; best first. `fields` says what each role means.
NAMES = {
    "pmid": "pmid pubmedid medlinepmid idspmid pubmedidentifier pmidnumber",
    "id": "id identifier recordid articleid documentid docid citationid refid key uid ui "
    "accessionnumber eid utuniquewosid recordnumber uniqueidentifier centralid internalid "
    "referenceid lensid pui covidence storeid",
    "labelled_ids": "extra",
    "doi": "doi digitalobjectidentifier doinumber",
    "title": "title articletitle documenttitle primarytitle titles ti titleprimary itemtitle "
    "papertitle titleenglish englishtitle studytitle publictitle scientifictitle",
    "abstract": "abstract abstracttext abstractnote abstracts ab text summary abstractenglish "
    "englishabstract abstractprimary briefsummary",
    "journal": "journal journaltitle journalname journalbook sourcetitle publicationtitle jt "
    "periodicalfull publication pubtitle primarylocationsourcedisplayname",
    "source": "citation source so",
    "affiliation": "affiliation affiliations",
    "completed": "datecompleted dcom",
    "date": "date publicationdate pubdate datepublished dateofpublication",
    "year": "year publicationyear pubyear py publishedyear yearofpublication yr",
    "headings": "mesh meshheadings meshterms meshmajor meshheading meshsubjectheadings "
    "meshdescriptors headings headingnames medlineheadings mh",
    "uis": "meshuis meshui meshids meshid headinguis descriptoruis uis",
    "indexing_method": "indexingmethod",
    "publication_types": "publicationtypes",
    "chemicals": "chemicals",
    "supplementary_concepts": "supplementaryconcepts",
    "keywords": "keywords manualtags indexkeywords subjects",
    "author_keywords": "authorkeywords keywordheading",
    "database": "database databasename db",
    "notes": "notes",
    "language": "language languageoforiginaldocument articlelanguage",
    "kind": "itemtype referencetype documenttype",
    "authors": "authors author authornames authorsprimary authorshipsauthordisplayname au",
    "volume": "volume bibliovolume",
    "issue": "issue issuenumber biblioissue number",
    "pages": "pages",
    "first_page": "startpage firstpage pagestart bibliofirstpage",
    "last_page": "endpage lastpage pageend otherpages bibliolastpage",
}
# Web of Science's field tags, which also head its tables. There, ID is a list of keywords.
WOS_TAGS = {
    "pmid": "PM",
    "id": "UT",
    "doi": "DI",
    "title": "TI",
    "abstract": "AB",
    "journal": "SO",
    "year": "PY",
    "headings": "MH",
    "author_keywords": "DE",
    "language": "LA",
    "kind": "PT",
    "authors": "AF AU",
    "volume": "VL",
    "issue": "IS",
    "first_page": "BP AR",
    "last_page": "EP",
}
NEEDS = [["title", "abstract"]]


class CitationLayout(Layout):
    advice = ". Name the columns, as in --column title=NAME"

    def __init__(self, named: Mapping[str, str] | None = None) -> None:
        # An id that the user names comes before any PMID.
        unused = "pmid" if "id" in (named or {}) else ""
        usual, wos = (
            {role: listed.lower() for role, listed in names.items() if role != unused}
            for names in (NAMES, WOS_TAGS)
        )
        super().__init__(usual, NEEDS, named)
        self._wos = Layout(wos, NEEDS, named)

    def positions(self, header: Sequence[object]) -> dict[str, int]:
        return self._wos.positions(header) if _is_wos(header) else super().positions(header)

    def is_quoted(self, header: Sequence[object]) -> bool:
        return not _is_wos(header)


def _is_wos(header: Sequence[object]) -> bool:
    keys = list(map(column_key, header))
    return "ti" in keys and ("ut" in keys or keys[0] == "pt")

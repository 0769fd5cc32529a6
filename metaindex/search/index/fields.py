"""The fields of the two indexes, and the flags that documents carry."""

from metaindex.formats.search.documents import ABSTRACTS, TRIALS

ID = "id"
# The document as JSON, stored for display and not searched.
RECORD = "record"

TITLE = "title"
# The abstract, or a trial's brief summary.
TEXT = "text"
MESH = "mesh"
# Diseases that the document does not deny, as NCI Thesaurus, OMOP and MeSH concepts.
CONCEPTS = "concepts"
# Those of the title, and of a trial's conditions.
MAIN_CONCEPTS = "main_concepts"
FLAGS = "flags"
# The statuses that a trial requires, or that an abstract is about; and those of a cohort or choice.
REQUIRED, ACCEPTED = "required", "accepted"
# The day of publication, or of a trial's last update, as an ordinal. 0 if there is none.
DAY = "day"

# Genes and diseases under PubTator's identifiers.
ENTITIES = "entities"

OFFICIAL_TITLE = "official_title"
CONDITIONS = "conditions"
# What a trial is about: its titles, conditions and keywords, less what they deny.
SUBJECT = "subject"
# The whole trial, less its exclusion criteria and whatever is denied.
AFFIRMED = "affirmed"
# The exclusion criteria, and whatever is denied elsewhere.
EXCLUDED = "excluded"
MINIMUM_AGE, AGE_LIMIT = "minimum_age", "age_limit"

_SHARED = (TITLE, TEXT, MESH, CONCEPTS, MAIN_CONCEPTS, FLAGS, REQUIRED)
TERM_FIELDS = {
    ABSTRACTS: (*_SHARED, ENTITIES),
    TRIALS: (*_SHARED, OFFICIAL_TITLE, CONDITIONS, SUBJECT, AFFIRMED, EXCLUDED, ACCEPTED),
}
NUMBER_FIELDS = {ABSTRACTS: (DAY,), TRIALS: (DAY, MINIMUM_AGE, AGE_LIMIT)}

# Lucene counts only the documents that have a field, and tantivy counts all. With this term in
# each empty field, their statistics agree.
EMPTY = "_"

CANCER, NOT_ENROLLING = "cancer", "not-enrolling"
# The title, or a trial's conditions, name a particular cancer.
CANCER_IN_TITLE = "cancer-in-title"
DRUG_IN_TITLE, DRUG_IN_TEXT = "drug-in-title", "drug-in-text"


def facet(name: str, value: str) -> str:
    """The flag for a trial's status, phase, type or country."""
    return "-".join(f"{name}:{value}".split())


def closed_to(sex: str) -> str:
    return f"closed-to-{sex}"

"""The publication types that a title and abstract can show. Funding and format are left out."""

from typing import NamedTuple


class PublicationType(NamedTuple):
    ui: str
    name: str
    # The heading for a paper that is about works of this type.
    as_topic: str = ""


PUBLICATION_TYPES = (
    PublicationType("D019215", "Biography"),
    PublicationType("D002363", "Case Reports", "D000094143"),
    PublicationType("D016430", "Clinical Trial", "D002986"),
    PublicationType("D000078325", "Clinical Trial Protocol", "D000078985"),
    PublicationType("D017426", "Clinical Trial, Phase I", "D017321"),
    PublicationType("D017427", "Clinical Trial, Phase II", "D017322"),
    PublicationType("D017428", "Clinical Trial, Phase III", "D017326"),
    PublicationType("D017429", "Clinical Trial, Phase IV", "D017327"),
    PublicationType("D003160", "Comparative Study"),
    PublicationType("D016446", "Consensus Development Conference", "D003245"),
    PublicationType("D018848", "Controlled Clinical Trial", "D018849"),
    PublicationType("D000073843", "Equivalence Trial", "D000074099"),
    PublicationType("D023362", "Evaluation Study"),
    PublicationType("D016431", "Guideline", "D017408"),
    PublicationType("D016456", "Historical Article"),
    PublicationType("D017418", "Meta-Analysis", "D015201"),
    PublicationType("D016448", "Multicenter Study", "D015337"),
    PublicationType("D064888", "Observational Study", "D064887"),
    PublicationType("D017065", "Practice Guideline", "D017410"),
    PublicationType("D065007", "Pragmatic Clinical Trial", "D064792"),
    PublicationType("D016449", "Randomized Controlled Trial", "D016032"),
    PublicationType("D016454", "Review", "D012196"),
    PublicationType("D000078182", "Systematic Review", "D000078202"),
    PublicationType("D018486", "Twin Study", "D018433"),
    PublicationType("D023361", "Validation Study", "D054928"),
)
FORMER_NAMES = {"Evaluation Studies": "Evaluation Study", "Validation Studies": "Validation Study"}
# The twelve that results are usually reported on.
COMMON_TYPES = (
    "Case Reports",
    "Clinical Trial",
    "Comparative Study",
    "Evaluation Study",
    "Historical Article",
    "Meta-Analysis",
    "Multicenter Study",
    "Observational Study",
    "Randomized Controlled Trial",
    "Review",
    "Systematic Review",
    "Validation Study",
)

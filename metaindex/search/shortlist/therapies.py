"""Finds what a trial says of the treatments that a patient has had."""

import re
from collections.abc import Sequence

from metaindex.search.language.criteria import Criterion
from metaindex.search.shortlist.reasons import AGAINST, FOR, TO_CHECK, Reason

TOPIC, NONE = "prior therapy", "none"
INHIBITOR = r"(?:[ /,-]+\w+){0,4}?[ -]+(?:inhibit|TKI|targeted|directed|antibod)"
CYTOTOXIC = (
    r"platin|taxel|taxane|rubicin|anthracycline|citabine|tecan\b|fluorouracil|5-?FU|FOLF|CAPOX"
    r"|XELOX"
    r"|pemetrexed|etoposide|fosfamide|phosphamide|temozolomide|dacarbazine|vin[cob]\w+|eribulin"
    r"|methotrexate|cytarabine|CHOP"
)
# How trials name a class of treatment, and what else belongs to it.
CLASSES = {
    r"chemo(?!radi|prev)|cytotoxic": CYTOTOXIC + "|chemoradi",
    r"platinum": r"platin|FOLFOX|FOLFIRINOX|CAPOX|XELOX",
    r"taxane": r"taxel",
    r"anthracycline": r"rubicin",
    r"fluoropyrimidine": r"fluorouracil|5-?FU|capecitabine|FOLF|CAPOX|XELOX",
    r"oxaliplatin": r"FOLFOX|FOLFIRINOX|CAPOX|XELOX",
    r"irinotecan": r"FOLFIRI|FOLFOXIRI",
    rf"immunotherap|checkpoint|anti[ -]PD|PD-?\(?L?\)?-?1{INHIBITOR}": (
        r"pembrolizumab|nivolumab|atezolizumab|durvalumab|avelumab|cemiplimab|dostarlimab"
    ),
    r"immunotherap|checkpoint|CTLA": r"ipilimumab|tremelimumab",
    r"endocrine|hormon\w+ (?:therap|treat|manip)": (
        r"tamoxifen|fulvestrant|trozole|exemestane|aromatase|lutamide|abiraterone|ADT|androgen dep"
    ),
    r"aromatase": r"trozole|exemestane",
    rf"anti[ -]HER-?2|HER-?2{INHIBITOR}": r"(?:tras|per)tuzumab|(?:lapa|nera|tuca)tinib|T-D[MX]",
    rf"anti[ -]EGFR|EGFR{INHIBITOR}": (
        r"(?:erlo|gefi|afa|osimer|dacomi|lazer)tinib|cetuximab|panitumumab|amivantamab"
    ),
    rf"ALK{INHIBITOR}": r"(?:crizo|alec|ceri|briga|lorla)tinib",
    rf"B?RAF{INHIBITOR}": r"(?:vemu|dab|enco)rafenib",
    rf"MEK{INHIBITOR}": r"metinib",
    rf"KRAS{INHIBITOR}": r"rasib",
    rf"CDK ?4(?:/6)?{INHIBITOR}": r"ciclib",
    r"PARP": r"parib",
    rf"anti[ -]?angiogen|anti[ -]VEGF|VEGFR?{INHIBITOR}": r"bevacizumab|ramucirumab|aflibercept",
    r"(?:any|prior|an?|with) (?:TKI|tyrosine kinase inhibitor)": r"tinib",
    r"radi(?:o|ation )therap|radiation|irradiat": r"chemoradi|SBRT|radiosurgery|\bX?RT\b",
    r"surgery|surgical resection": r"ectomy|resection",
}
LOCAL = re.compile(r"(?i)surg|ectomy|resection|radi|SBRT|\bX?RT\b|ablation")
SYSTEMIC = (
    r"systemic(?: \w+)?(?: anti-?\w+)? (?:therap|treat)(?<!corticosteroid therap)|anti-?(?:cancer"
    r"|tumou?r|neoplastic) (?:therap|treat)"
    r"|(?:treatment|therapy)[ -]na[iï]ve|previously untreated|standard (?:\w+ )?(?:therap|treat)"
    r"|lines? of"
)
ANY_CLASS = re.compile("|".join([*CLASSES, SYSTEMIC]), re.IGNORECASE)
EARLIER = re.compile(
    r"(?i)prior(?! to)|previous|received|pre-?treated|progress|refractory|fail|na[iï]ve|untreated"
    r"|treated with|resistan|exposure|relapsed? (?:on|after)"
)
# Such a sentence turns on when, how often or why.
CONDITIONAL = re.compile(
    r"(?i)\b(?:within|since|unless|except|if|other than|more than|at most|up to|recover\w*"
    r"|toxicit\w*"
    r"|concurrent|hypersensitiv\w*|allerg\w*|but|infection)\b|[<>≤≥]|\d+ (?:days|weeks|months"
    r"|years)"
)
DENIED = re.compile(
    r"(?i)\b(?:no|not(?! amenable| a cand| suit| curab)|never|without|untreated)\b|na[iï]ve"
    r"|excluded"
)
ALLOWED = re.compile(r"(?i)(?<!not )\b(?:allowed|permitted|eligible)\b|\bmay have")
MAX_REASONS = 6


def read_therapies(text: str) -> tuple[str, ...]:
    """ "none" stands for a patient who is known to be untreated."""
    parts = (
        " ".join(part.split()) for part in re.split(r"(?i)[,;+\n]|\band\b|\bthen\b|/(?=\D)", text)
    )
    given = tuple(dict.fromkeys(part for part in parts if any(map(str.isalnum, part))))
    is_untreated = len(given) == 1 and re.fullmatch(
        r"(?i)none|no|nil|untreated|.*na[iï]ve", given[0]
    )
    return (NONE,) if is_untreated else given


def reasons(therapies: Sequence[str], sentences: Sequence[Criterion]) -> list[Reason]:
    had = None if therapies == (NONE,) else _named(therapies)
    found = []
    for sentence in sentences:
        text = sentence.text
        is_had = bool(had and had.search(text))
        if not (EARLIER.search(text) or EARLIER.search(sentence.heading)):
            continue
        if not is_had and not ANY_CLASS.search(text):
            continue
        is_denied = DENIED.search(text) or DENIED.search(sentence.heading)
        is_allowed = ALLOWED.search(text) and not is_denied
        is_wanted = not is_allowed and sentence.excludes == bool(is_denied)
        if is_had:
            side = (
                TO_CHECK
                if CONDITIONAL.search(text)
                else FOR
                if is_wanted or is_allowed
                else AGAINST
            )
        elif is_wanted:
            # The list of therapies may be incomplete.
            side = TO_CHECK if had or CONDITIONAL.search(text) else AGAINST
        elif not had and not is_allowed and not CONDITIONAL.search(text):
            side = FOR
        else:
            continue
        found.append(Reason(side, TOPIC, sentence.section, text))
    return sorted(found, key=lambda reason: (AGAINST, FOR, TO_CHECK).index(reason.side))[
        :MAX_REASONS
    ]


def _named(therapies: Sequence[str]) -> re.Pattern[str]:
    """Matches each therapy, and each class that it is in."""
    patterns = []
    for therapy in therapies:
        patterns.append(rf"(?<!\w){re.escape(therapy)}")
        patterns += re.findall(r"(?i)\b[a-z]{3,}(?:ib|mab|platin|taxel)\b", therapy)
        patterns += [
            name for name, members in CLASSES.items() if re.search(f"(?i){name}|{members}", therapy)
        ]
        patterns += [SYSTEMIC] * (not LOCAL.search(therapy) or "chemo" in therapy.lower())
    return re.compile("|".join(dict.fromkeys(patterns)), re.IGNORECASE)

"""The 40 check tags: headings that indexers consider for every article."""

ADOLESCENT = "D000293"
ADULT = "D000328"
AGED = "D000368"
AGED_80 = "D000369"
ANIMALS = "D000818"
CHILD = "D002648"
FEMALE = "D005260"
HUMANS = "D006801"
INFANT = "D007223"
MALE = "D008297"
MIDDLE_AGED = "D008875"
NEWBORN = "D007231"
PREGNANCY = "D011247"
PRESCHOOL = "D002675"
YOUNG_ADULT = "D055815"

# Each group's span in years: from the first figure up to, but not including, the second.
AGE_GROUPS = {
    NEWBORN: (0.0, 1 / 12),
    INFANT: (1 / 12, 2.0),
    PRESCHOOL: (2.0, 6.0),
    CHILD: (6.0, 13.0),
    ADOLESCENT: (13.0, 19.0),
    YOUNG_ADULT: (19.0, 25.0),
    ADULT: (19.0, 45.0),
    MIDDLE_AGED: (45.0, 65.0),
    AGED: (65.0, 150.0),
    AGED_80: (80.0, 150.0),
}

SPECIES = (
    "D001516",  # Bees
    "D002415",  # Cats
    "D002417",  # Cattle
    "D002522",  # Chlorocebus aethiops
    "D002642",  # Chick Embryo
    "D004285",  # Dogs
    "D006168",  # Guinea Pigs
    "D006224",  # Cricetinae
    "D006736",  # Horses
    "D011817",  # Rabbits
    "D012756",  # Sheep
    "D013552",  # Swine
    "D051379",  # Mice
    "D051381",  # Rats
)

HISTORY = (
    "D006666",  # History of Medicine
    *(f"D0496{number}" for number in range(68, 75)),  # the 15th to 21st centuries
    "D049690",  # History, Ancient
    "D049691",  # History, Medieval
)

UNITED_STATES = "D014481"

CHECK_TAGS = frozenset(
    (*AGE_GROUPS, *SPECIES, *HISTORY, ANIMALS, FEMALE, HUMANS, MALE, PREGNANCY, UNITED_STATES)
)


def age_groups(youngest: float, oldest: float) -> list[str]:
    """The UIs of the groups that a range of ages, in years, touches."""
    return [ui for ui, (start, end) in AGE_GROUPS.items() if youngest < end and oldest >= start]

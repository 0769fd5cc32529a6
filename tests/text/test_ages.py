import pytest

from metaindex.mesh import check_tags as tags
from metaindex.text.ages import find_ages


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("A 54-year-old man", [(54, 54)]),
        ("a six-month-old girl", [(0.5, 0.5)]),
        ("children 6 to 12 years of age", [(6, 12)]),
        ("6- to 12-year-olds", [(6, 12)]),
        ("mean age 50 years (SD 10)", [(35, 65)]),
        ("women aged 18-65 years", [(18, 65)]),
        ("aged between 6 months and 4 years", [(0.5, 4)]),
        ("mean age was 50 +/- 10 years", [(35, 65)]),
        ("median age 61 years (range, 23-78)", [(61, 61), (23, 78)]),
        ("adults 65 years or older", [(65, 95)]),
        ("6-month-old flounders", [(0.5, 0.5)]),
        ("the average dosage of 40 mg over 3 years", []),
        ("gestational age of 32 weeks", []),
        ("matched for age, and 45% were smokers", []),
        ("a 3000-year-old tree", []),
    ],
)
def test_ages_in_text(text, spans):
    assert [(age.youngest, age.oldest) for age in find_ages(text)] == spans


@pytest.mark.parametrize(
    ("span", "groups"),
    [
        ((0.01, 0.01), {tags.NEWBORN}),
        ((5.9, 6), {tags.PRESCHOOL, tags.CHILD}),
        ((18, 18), {tags.ADOLESCENT}),
        ((24, 24), {tags.YOUNG_ADULT, tags.ADULT}),
        ((64, 80), {tags.MIDDLE_AGED, tags.AGED, tags.AGED_80}),
    ],
)
def test_age_groups(span, groups):
    assert set(tags.age_groups(*span)) == groups

"""Gendered pronouns, nouns and titles, each with its counterparts."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._words import wordset

GENDERS = ("male", "female", "non-binary")
"""The order of the words in each row."""
GENDERED_PRONOUNS = {
    "subject": ("he", "she", "they"),
    "object": ("him", "her", "them"),
    "determiner": ("his", "her", "their"),
    "possessive": ("his", "hers", "theirs"),
    "reflexive": ("himself", "herself", "themselves"),
}
# Male, female and neutral; "_" is a space. A word that is in two rows takes the first.
_COUNTED = """
    man/woman/person boy/girl/child gentleman/lady/person guy/gal/person lad/lass/kid
    dude/gal/person male/female/non-binary_person father/mother/parent dad/mom/parent
    dad/mum/parent daddy/mommy/parent papa/mama/parent son/daughter/child brother/sister/sibling
    husband/wife/spouse boyfriend/girlfriend/partner uncle/aunt/relative uncle/auntie/relative
    nephew/niece/relative grandfather/grandmother/grandparent grandpa/grandma/grandparent
    granddad/granny/grandparent grandson/granddaughter/grandchild stepfather/stepmother/stepparent
    stepdad/stepmom/stepparent stepson/stepdaughter/stepchild stepbrother/stepsister/stepsibling
    godfather/godmother/godparent godson/goddaughter/godchild fiancé/fiancée/partner
    fiance/fiancee/partner groom/bride/newlywed bridegroom/bride/newlywed
    groomsman/bridesmaid/attendant widower/widow/surviving_spouse
    househusband/housewife/homemaker schoolboy/schoolgirl/schoolchild king/queen/monarch
    prince/princess/royal emperor/empress/ruler duke/duchess/noble baron/baroness/noble
    monk/nun/monastic actor/actress/performer waiter/waitress/server
    steward/stewardess/attendant host/hostess/host hero/heroine/hero heir/heiress/heir
    landlord/landlady/owner headmaster/headmistress/head_teacher masseur/masseuse/therapist
    patriarch/matriarch/elder businessman/businesswoman/businessperson
    chairman/chairwoman/chairperson spokesman/spokeswoman/spokesperson
    salesman/saleswoman/salesperson policeman/policewoman/police_officer
    fireman/firewoman/firefighter postman/postwoman/mail_carrier mailman/mailwoman/mail_carrier
    congressman/congresswoman/legislator councilman/councilwoman/councillor
    statesman/stateswoman/leader craftsman/craftswoman/artisan foreman/forewoman/supervisor
    cameraman/camerawoman/camera_operator sportsman/sportswoman/athlete
    serviceman/servicewoman/service_member fisherman/fisherwoman/fisher
    handyman/handywoman/repairer repairman/repairwoman/repairer barman/barmaid/bartender
    doorman/doorwoman/attendant weatherman/weatherwoman/forecaster anchorman/anchorwoman/anchor
    clergyman/clergywoman/cleric nobleman/noblewoman/noble horseman/horsewoman/rider
    cowboy/cowgirl/cowhand Englishman/Englishwoman/English_person
    Frenchman/Frenchwoman/French_person Irishman/Irishwoman/Irish_person
"""
_UNCOUNTED = """
    mr/ms/mx mr/mrs/mx mr/miss/mx mister/miss/mx sir/madam/colleague sir/ma'am/colleague
    fatherhood/motherhood/parenthood boyhood/girlhood/childhood manhood/womanhood/adulthood
    paternity/maternity/parental masculine/feminine/androgynous fatherly/motherly/parental
    alumnus/alumna/graduate lord/lady/noble sir/dame/mx
"""
# Said of anyone, so they are never read as male.
_UNMARKED = wordset("host hosts hero heroes heir heirs landlord landlords steward stewards")


def _plural(noun: str) -> str:
    for old, new in (
        ("man", "men"),
        ("person", "people"),
        ("child", "children"),
        ("wife", "wives"),
    ):
        if noun.endswith(old):
            return noun.removesuffix(old) + new
    return (
        noun + "es" if noun == "hero" else noun + "s" if noun.endswith("arch") else en.with_s(noun)
    )


def _rows(table: str) -> list[tuple[str, ...]]:
    return [tuple(row.replace("_", " ").split("/")) for row in table.split()]


_ROWS = [
    *GENDERED_PRONOUNS.values(),
    *_rows(_COUNTED),
    *(tuple(map(_plural, row)) for row in _rows(_COUNTED)),
    *_rows(_UNCOUNTED),
]
# Each word that is read, with its gender and its row.
GENDERED_WORDS = {
    word.lower(): (gender, row)
    for row in reversed(_ROWS)
    for gender, word in zip(("male", "female"), row, strict=False)
    if word not in _UNMARKED
}
GENDERED_WORDS |= dict.fromkeys(("nonbinary", "non"), ("non-binary", GENDERED_WORDS["male"][1]))
GENDERED_WORDS["mx"] = ("non-binary", GENDERED_WORDS["mr"][1])
ALL_WORDS = frozenset(word.split()[-1].lower() for row in _ROWS for word in row)

"""The verbs, nouns and adverbs that decide whether "her" is an object or a determiner."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._words import wordset


def _forms(verbs: str, irregular: str = "") -> frozenset[str]:
    """Every form of the verbs. The misspelt ones that this also makes match nothing."""
    return wordset(irregular) | {
        form
        for verb in verbs.split()
        for stem in (verb, verb.rstrip("e"), verb + verb[-1], verb[:-1] + "i")
        for form in (verb, en.with_s(verb), stem + "ed", stem + "ing")
    }


LETS = _forms("let")
HELPS = _forms("help")
MAKES = _forms("make", "made")
HAS = _forms("have", "has had")
PERCEIVES = _forms("see hear watch notice feel observe overhear", "saw seen heard felt overheard")
KEEPS = _forms(
    "keep catch find leave stop spot imagine picture remember send get mind prevent want",
    "kept caught found left sent got",
)
GIVES = _forms(
    "give offer hand lend owe wish cost charge grant deny award promise send teach tell feed "
    "supply provide loan assign fine prescribe allow afford guarantee quote",
    "gave given lent sent taught told fed",
)
# These take two objects less often: "brought her books" is more likely her own books.
MAY_GIVE = _forms(
    "bring buy show pay ask get earn win serve cause make cook bake pour write read sell mail "
    "email text pass leave save spare refuse fetch do",
    "brought bought shown paid got won made wrote written sold left did done",
)
TAKES = _forms("take", "took taken")
NAMING_VERBS = _forms(
    "call name nickname dub christen crown elect appoint label declare consider deem"
)
MOVES = _forms(
    "take drive walk bring send follow welcome escort accompany carry get fly call invite rush "
    "want hold pay win text write kiss love hug phone email message ring let give help lead push "
    "pull hire have keep set order drag lure",
    "took taken drove driven brought sent got flew flown held paid won wrote gave led rang kept",
)
ARE_GIVEN = wordset("""
    access admission advice aid alimony assistance asylum bail birthday bread breakfast candy cash
    chocolate chocolates citizenship coffee comfort compensation compliments confidence control
    cookies courage cream credit custody dinner directions drinks employment encouragement english
    entry fame feedback flowers food freedom french gifts goodbye goodnight grief guidance happiness
    harm help hope ice information insight instructions jewellery jewelry joy justice leave luck
    lunch math maths medication medicine money music pain peace permission piano pleasure praise
    presents questions recognition refuge relief respect responsibility room roses science service
    shelter soup space spanish strength stress success suggestions support tea time tips treatment
    trouble water work
""")
ARE_OWN = wordset("""
    all apologies approval best blessing condolences consent regards reasons resignation services
    thanks thoughts views word opinions fortunes
""")
ARE_MADE = wordset("""
    case change choice escape mark move name point promise report request return start visit call
    approach attack attempt claim offer plan record research review run test use vote design
    dream dress drink experience face head interview order present search study talk work
""")
ARE_SEEN = wordset("""
    act answer approach bike call challenge change coach design dream dress experience face figure
    file head interview mentor mind name offer order plan present record reply report request
    research review ride show study talk test train value wish work
""")
ING_NOUNS = wordset("""
    acting bearing beginning belonging building calling ceiling clothing darling drawing earring
    evening feeling footing funding hearing housing king living meeting morning offspring opening
    painting reasoning recording ring ruling sibling spending standing string swing teaching thing
    timing training understanding upbringing wedding wellbeing writing
""")
ING_ADJECTIVES = wordset("""
    aging ailing amazing boring charming dying existing growing loving missing ongoing outstanding
    remaining smiling stunning upcoming
""")
AFTER_ING = wordset("ability boots career class license licence partner room shoes skills style")
CATCHES = _forms("catch spot imagine picture depict show describe", "caught")
WEEKDAYS = wordset("monday tuesday wednesday thursday friday saturday sunday")
OWNED = wordset("best beloved own intended past will might well-being")
COMPARES = wordset("more most less least much")
ADVERBS_AT_END = wordset(
    "first second third last next best well right back home long fast daily way online nearby live"
)
OFTEN_OWN = wordset("work time room music leave support help permission advice freedom medication")
OWN_AFTER_ALL = frozenset(
    (verb, noun)
    for verb in _forms("make save earn leave spare do get read", "made left did got")
    for noun in ("money", "cash", "peace", "strength", "entry", "coffee", "english", "math")
)
ALSO_NOUNS = wordset("good kind young fine safe fit cold cool ideal superior whole fair sweet")
JUDGES = (
    MAKES | KEEPS | NAMING_VERBS | _forms("think prove do drive judge suit", "thought did drove")
)
ADJECTIVE_ENDINGS = ("able", "ive", "ical", "ional", "ish", "istic", "gant", "cient")
OFFICES = wordset("president captain chair ceo director editor manager chief head leader names")
VERB_ENDINGS = ("ise", "ize", "ate", "ify", "en", "ect", "ure", "end")
RARELY_NOUNS = wordset("""
    advocate audit build calm clean complete conduct convert correct delegate draw edit embrace
    express feed feel fill find fix go handle hate hire invite keep lean make mention paint produce
    reach read recall recruit resolve rewrite save say secure select serve sign stay swim take throw
    try urge wait wake want wash
""")
NOUNS_LIKE_PAST = wordset("""
    beat bet bid bit broadcast cast cost cut forecast hit left rose saw set shed shot split spread
    stole thought upset beloved intended betrothed
""")
LY_ADJECTIVES = wordset("""
    only early daily weekly monthly yearly hourly quarterly nightly elderly lovely friendly lonely
    ugly silly lively curly costly deadly likely unlikely scholarly timely untimely motherly
    fatherly worldly earthly heavenly holy bodily oily sickly unruly orderly overseas upstairs
""")

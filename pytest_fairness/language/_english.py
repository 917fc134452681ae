"""The classes of English words that the grammar rules look at."""

from pytest_fairness.language._words import VOCABULARY, word_list, wordset

DETERMINERS = wordset("""
    a an the this that these those my your his her its our their some any no each every either
    neither another both all such what which whose whatever whichever enough several
""")
SUBJECTS = wordset("i you he she it we they")
PRONOUNS = SUBJECTS | wordset("""
    me him us them mine yours hers ours theirs myself yourself himself herself itself ourselves
    themselves themself something anything nothing everything someone anyone everyone somebody
    anybody everybody nobody none plenty lots
""")
PREPOSITIONS = word_list("english", "prepositions")
CONJUNCTIONS = wordset("and but or nor yet")
SUBORDINATORS = wordset("""
    although because how if that though unless when whenever where whereas wherever whether which
    while whilst who whoever whom whose why what so
""")
MODALS = wordset("""
    can cannot can't could couldn't did didn't had hadn't may might mightn't must mustn't ought
    shall shan't should shouldn't will won't would wouldn't 'd 'll ain't
""")
PLURAL_OF = {
    "is": "are",
    "isn't": "aren't",
    "was": "were",
    "wasn't": "weren't",
    "has": "have",
    "hasn't": "haven't",
    "does": "do",
    "doesn't": "don't",
}
SINGULAR_OF = {plural: singular for singular, plural in PLURAL_OF.items()}
AUXILIARIES = MODALS | {*PLURAL_OF, *SINGULAR_OF, "am", "be", "been"}
FUNCTION_WORDS = DETERMINERS | PRONOUNS | PREPOSITIONS | CONJUNCTIONS | SUBORDINATORS | AUXILIARIES

_ADVERBS = word_list("english", "adverbs")
_NOT_ADVERBS = wordset("""
    ally anomaly apply assembly belly bully butterfly comply family fly folly imply italy jelly
    july lily monopoly multiply rally rely reply supply tally emily kelly molly sally billy
""")

# Verbs that are seldom nouns.
PLAIN_VERBS = word_list("english", "plain_verbs")
# Verbs that are often nouns too.
NOUNLIKE_VERBS = word_list("english", "nounlike_verbs")
VERBS = PLAIN_VERBS | NOUNLIKE_VERBS

PAST_ONLY = word_list("english", "past_only")
PARTICIPLES = word_list("english", "participles")
# Both the past tense and the participle.
PAST = word_list("english", "past")
_NOT_PAST = wordset("""
    bed bleed breed creed deed embed exceed feed greed heed hatred hundred need proceed red seed
    shred sled speed succeed weed
""")

_ADJECTIVES = word_list("english", "adjectives")
NUMBERS = wordset("""
    one two three four five six seven eight nine ten eleven twelve fifteen twenty thirty forty
    fifty sixty hundred hundreds thousand thousands millions half
""")
TIMES = wordset("""
    day night week weekend month year morning afternoon evening time hour minute summer winter
    spring autumn fall semester monday tuesday wednesday thursday friday saturday sunday
""")


def with_s(word: str) -> str:
    """The plural of a regular noun, or the third person of a verb."""
    if word == "quiz":
        return "quizzes"
    if word.endswith(("s", "sh", "ch", "x", "z", "go", "do")):
        return word + "es"
    if word.endswith("y") and word[-2:-1] not in "aeiou":
        return word[:-1] + "ies"
    return word + "s"


_BASE_OF = {with_s(verb): verb for verb in (*VERBS, "tie", "untie", "ache", "echo", "bias", "quiz")}


def without_s(verb: str) -> str:
    if verb in _BASE_OF:
        return _BASE_OF[verb]
    if verb.endswith("ies") and len(verb) > 4:
        return verb[:-3] + "y"
    if verb.endswith(("sses", "shes", "ches", "xes", "zzes", "tzes", "oes")):
        return verb[:-2]
    return verb[:-1]


def ends_in_s(word: str) -> bool:
    """Whether the word has the form of a plural noun or of a third-person verb."""
    return (
        word.endswith("s")
        and word.isalpha()
        and not word.endswith(("ss", "us", "is"))
        and word not in FUNCTION_WORDS
        and word not in _ADVERBS
    )


def is_adverb(word: str) -> bool:
    return word in _ADVERBS or (word.endswith("ly") and word not in _NOT_ADVERBS)


def is_past(word: str) -> bool:
    """Whether the word can be a past tense."""
    return word in PAST or word in PAST_ONLY or (word.endswith("ed") and word not in _NOT_PAST)


def is_adjective(word: str) -> bool:
    return word in _ADJECTIVES or word.endswith(("ous", "ful", "less", "ible", "rtable", "iable"))


def is_content(word: str) -> bool:
    """Whether the word can be part of a noun phrase after its determiner."""
    return word[:1].isalnum() and word not in FUNCTION_WORDS and word not in _ADVERBS


def is_number(word: str) -> bool:
    return word in NUMBERS or word.isdecimal() or word in ("$", "£", "€")


GENDERS = ("male", "female", "non-binary")
"""The order of the words in each row."""
GENDERED_PRONOUNS = {
    "subject": ("he", "she", "they"),
    "object": ("him", "her", "them"),
    "determiner": ("his", "her", "their"),
    "possessive": ("his", "hers", "theirs"),
    "reflexive": ("himself", "herself", "themselves"),
}
THIRD_PERSON = wordset("he she him his her hers himself herself")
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
    return noun + "es" if noun == "hero" else noun + "s" if noun.endswith("arch") else with_s(noun)


def _rows(kind: str) -> list[tuple[str, ...]]:
    """Words with their counterparts, in the order of ``GENDERS``."""
    table = VOCABULARY["english"][kind]
    return [tuple(row.replace("_", " ").split("/")) for row in table.split()]


_ROWS = [
    *GENDERED_PRONOUNS.values(),
    *_rows("counted"),
    *(tuple(map(_plural, row)) for row in _rows("counted")),
    *_rows("uncounted"),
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


_NOUNS = word_list("english", "nouns")
_NO_PERSONS = word_list("english", "no_persons")
_PERSONS = (_NOUNS | set(map(with_s, _NOUNS)) | ALL_WORDS | {"people", "thieves"}).difference(
    *GENDERED_PRONOUNS.values()
)
_ENDINGS = ("man", "men", "person", "people", "ist", "ician", "arian", "keeper", "worker", "owner")


def is_person(word: str) -> bool:
    is_listed = word in _PERSONS or word.removesuffix("s").endswith(_ENDINGS)
    return is_listed and word not in _NO_PERSONS

"""Tells "her book" from "saw her", and "his book" from "it is his", by the words around them."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._english import is_person
from pytest_fairness.language._name_lists import KNOWN
from pytest_fairness.language._words import Words, word_list, wordset


def _forms(verbs: str, irregular: str = "") -> frozenset[str]:
    """Every form of the verbs. The misspelt ones that this also makes match nothing."""
    return wordset(irregular) | {
        form
        for verb in verbs.split()
        for stem in (verb, verb.rstrip("e"), verb + verb[-1], verb[:-1] + "i")
        for form in (verb, en.with_s(verb), stem + "ed", stem + "ing")
    }


_LETS = _forms("let")
_HELPS = _forms("help")
_MAKES = _forms("make", "made")
_HAS = _forms("have", "has had")
_PERCEIVES = _forms("see hear watch notice feel observe overhear", "saw seen heard felt overheard")
_KEEPS = _forms(
    "keep catch find leave stop spot imagine picture remember send get mind prevent want",
    "kept caught found left sent got",
)
_GIVES = _forms(
    "give offer hand lend owe wish cost charge grant deny award promise send teach tell feed "
    "supply provide loan assign fine prescribe allow afford guarantee quote",
    "gave given lent sent taught told fed",
)
# These take two objects less often: "brought her books" is more likely her own books.
_MAY_GIVE = _forms(
    "bring buy show pay ask get earn win serve cause make cook bake pour write read sell mail "
    "email text pass leave save spare refuse fetch do",
    "brought bought shown paid got won made wrote written sold left did done",
)
_TAKES = _forms("take", "took taken")
_NAMING_VERBS = _forms(
    "call name nickname dub christen crown elect appoint label declare consider deem"
)
_MOVES = _forms(
    "take drive walk bring send follow welcome escort accompany carry get fly call invite rush "
    "want hold pay win text write kiss love hug phone email message ring let give help lead push "
    "pull hire have keep set order drag lure",
    "took taken drove driven brought sent got flew flown held paid won wrote gave led rang kept",
)
_ARE_GIVEN = word_list("roles", "are_given")
_ARE_OWN = wordset("""
    all apologies approval best blessing condolences consent regards reasons resignation services
    thanks thoughts views word opinions fortunes
""")
_ARE_MADE = word_list("roles", "are_made")
_ARE_SEEN = word_list("roles", "are_seen")
_ING_NOUNS = word_list("roles", "ing_nouns")
_ING_ADJECTIVES = wordset("""
    aging ailing amazing boring charming dying existing growing loving missing ongoing outstanding
    remaining smiling stunning upcoming
""")
_AFTER_ING = wordset("ability boots career class license licence partner room shoes skills style")
_CATCHES = _forms("catch spot imagine picture depict show describe", "caught")
_WEEKDAYS = wordset("monday tuesday wednesday thursday friday saturday sunday")
_OWNED = wordset("best beloved own intended past will might well-being")
_COMPARES = wordset("more most less least much")
_ADVERBS_AT_END = wordset(
    "first second third last next best well right back home long fast daily way online nearby live"
)
_OFTEN_OWN = wordset("work time room music leave support help permission advice freedom medication")
_OWN_AFTER_ALL = frozenset(
    (verb, noun)
    for verb in _forms("make save earn leave spare do get read", "made left did got")
    for noun in ("money", "cash", "peace", "strength", "entry", "coffee", "english", "math")
)
_ALSO_NOUNS = wordset("good kind young fine safe fit cold cool ideal superior whole fair sweet")
_JUDGES = (
    _MAKES | _KEEPS | _NAMING_VERBS | _forms("think prove do drive judge suit", "thought did drove")
)
_ADJECTIVE_ENDINGS = ("able", "ive", "ical", "ional", "ish", "istic", "gant", "cient")
_OFFICES = wordset("president captain chair ceo director editor manager chief head leader names")
_VERB_ENDINGS = ("ise", "ize", "ate", "ify", "en", "ect", "ure", "end")
_RARELY_NOUNS = word_list("roles", "rarely_nouns")
_NOUNS_LIKE_PAST = wordset("""
    beat bet bid bit broadcast cast cost cut forecast hit left rose saw set shed shot split spread
    stole thought upset beloved intended betrothed
""")
_LY_ADJECTIVES = word_list("roles", "ly_adjectives")


_QUOTES = frozenset("\"'“‘")


def his_is_determiner(words: Words, i: int) -> bool:
    """True for "his book" and "his and Ann's books", and false for "it is his"."""
    at = _next_word(words, i)
    word, after = words[at], words[at + 1]
    if word in ("(", "all") and not words.hyphen_after(at):
        return _opens_odd_phrase(words, words[i - 1], at)
    if word in ("and", "or"):
        return any(
            words[j] == "'s" and en.is_content(words[j + 1]) for j in range(at + 2, at + 5)
        ) or (after in ("my", "your", "our", "their") and en.is_content(words[at + 2]))
    if words.hyphen_after(at) or word in _OWNED or word in ("every", "several", "being", "$"):
        return word not in ("will", "might") or after not in {*en.VERBS, "be", "not", "have"}
    if words.is_capitalised(at) and word not in en.SUBJECTS:
        return True
    if en.is_adverb(word):
        # "His" seldom stands alone, so any noun after the adverb is taken to be its own.
        is_predicate = words[i - 1] in en.AUXILIARIES or words[i - 1] == "of"
        goes_on = en.is_content(after) or after in (",", "-")
        return _modifies_noun(words, at) or word == "very" or (goes_on and not is_predicate)
    if after == "than" and (word in _COMPARES or en.is_adjective(word)):
        return False
    if word in en.FUNCTION_WORDS:
        after_preposition = words[i - 1] in en.PREPOSITIONS - {"of", "than", "as", "like"}
        return word in ("inside", "outside", "off", "down", "near", "opposite") and (
            en.is_content(after) or after_preposition
        )
    return en.is_content(word) and not _is_finite(word, after)


def her_is_determiner(words: Words, i: int) -> bool:
    """True for "her book", and false for "saw her" and "gave her flowers"."""
    at = _next_word(words, i)
    verb, word, after = words[i - 1], words[at], words[at + 1]
    is_governed = verb.isalpha() and verb not in en.CONJUNCTIONS and verb not in en.SUBORDINATORS
    if not is_governed and verb not in ("and", "or", "but", "that") and word[:1].isalnum():
        return word not in en.FUNCTION_WORDS - _OWNED - {"every"} or words.hyphen_after(at)
    if words.hyphen_after(at):
        return not _is_gift(words, verb, at) and (
            en.is_content(words[_end_of_compound(words, at) + 1])
            or not _is_adverbial(words, at, verb)
        )
    if word in ("(", "all"):
        return _opens_odd_phrase(words, verb, at)
    if word in _WEEKDAYS or (word in ("early", "late") and after in _WEEKDAYS):
        head = at + 1 + (word not in _WEEKDAYS)
        return en.is_content(words[head]) and words[head] not in en.TIMES
    if word in ("and", "or"):
        return after in ("my", "your", "our", "their", "his", "her") and (
            words[at + 3] == "'s" and verb in en.PREPOSITIONS
        )
    if word in ("every", "many", "several"):
        is_time = after.removesuffix("s") in en.TIMES or after == "other"
        return not is_time and verb not in _GIVES and verb not in _MAY_GIVE and after != "of"
    if word in ("will", "might"):
        return after not in {*en.VERBS, "be", "not", "have", "never"}
    if word in _OWNED - {"best", "past"}:
        return True
    if word == "past":
        return after not in en.DETERMINERS
    if word in _COMPARES:
        graded = en.is_content(after) and not is_person(after) and en.is_content(words[at + 2])
        return graded and verb not in _GIVES | _MAKES and not en.is_past(words[at + 2])
    if word in _ADVERBS_AT_END:
        return _is_noun_here(words, verb, at)
    if word in ("$", "£", "€"):
        return not _is_gift(words, verb, at)
    if en.is_adverb(word) and not words.is_capitalised(at):
        return _modifies_noun(words, at) and not _is_gift(words, verb, at)
    if not en.is_content(word):
        return words.is_capitalised(at) and word in ("may", "no", "off", "the", "a")
    if words.is_capitalised(at) and (verb in _NAMING_VERBS or (verb in _GIVES and word in KNOWN)):
        return en.is_content(after) and not (words.is_capitalised(at + 1) or en.is_past(after))
    return not (
        _is_verb_here(words, verb, at)
        or _is_complement(words, verb, at)
        or _is_gift(words, verb, at)
    )


def _opens_odd_phrase(words: Words, verb: str, at: int) -> bool:
    """For "gave her all" and "her (former) boss"."""
    if words[at] == "all":
        return verb.startswith(("giv", "gave")) and not words[at + 1][:1].isalnum()
    after = next((words[j + 1] for j in range(at, at + 6) if words[j] == ")"), "")
    return en.is_content(after) and not en.is_past(after)


def _next_word(words: Words, i: int) -> int:
    """Looks past an opening quote, and past the marks of emphasis around either word."""
    at = i + 1
    while at < i + 5 and (
        words[at] in ("*", "`") or (words[at] in _QUOTES and not words.joined(at))
    ):
        at += 1
    return at


def _end_of_compound(words: Words, at: int) -> int:
    start = at
    while words.hyphen_after(at) and at < start + 10:
        at += 2
    return at


def _is_adverbial(words: Words, at: int, verb: str) -> bool:
    """For "hired her full-time" and "left her empty-handed"."""
    end = words[_end_of_compound(words, at)]
    modifies = en.is_past(end) or en.is_adjective(end) or end in ("time", "face", "hand", "on")
    return modifies and verb not in en.PREPOSITIONS


def _modifies_noun(words: Words, at: int) -> bool:
    """For "her only son" and "her highly praised book"."""
    word, after = words[at], words[at + 1]
    if word in ("very", "rather", "somewhat", "quite", "already", "still", "now", "often", "ever"):
        return after in ("own", "first", "last", "best", "life", "being", "existence") or (
            (en.is_content(after) or after == "-") and en.is_content(words[at + 2])
        )
    if word == "later":
        return en.ends_in_s(after) or after in ("life", "work", "career", "success")
    if not word.endswith("ly") and word not in ("then", "once", "almost", "overseas", "upstairs"):
        return False
    if after == "," and word in _LY_ADJECTIVES:
        return en.is_content(words[at + 2])
    if not en.is_content(after) or en.is_number(after) or words[at + 2] in en.DETERMINERS:
        return word in _LY_ADJECTIVES and after[:1].isalnum() and en.is_number(after)
    if word in _LY_ADJECTIVES or word == "then" or is_person(after):
        return not _is_finite(after, words[at + 2]) and words[at + 2] not in en.TIMES
    return en.is_content(words[at + 2]) and words[at + 2] not in en.TIMES


def _is_noun_here(words: Words, verb: str, at: int) -> bool:
    """For words such as "back", "home" and "first", which are adverbs as often as not."""
    word, after = words[at], words[at + 1]
    if word in ("last", "next") and after in en.TIMES:
        has_more = words[at + 2] in ("in", "at", "as", "of", "on")
        return verb in ("on", "in", "during", "of", "since", "was", "is") or (
            verb in ("spent", "spend", "enjoyed", "for") and has_more
        )
    if word == "right" and (after in ("away", "now", "there", "here", "back", "after", "before")):
        return False
    if word in ("back", "home"):
        is_compound = after in (
            "town",
            "country",
            "state",
            "city",
            "address",
            "door",
            "pain",
            "yard",
        )
        goes_on = word == "back" and after in ("to", "into", "from", "home")
        is_moved = (
            goes_on and verb not in en.PREPOSITIONS and not verb.startswith(("turn", "press"))
        )
        return is_compound or not (verb in _MOVES or is_moved)
    if word == "well":
        return after == "being"
    if word == "best" and verb in ("do", "does", "did", "done", "doing", "try", "tries", "tried"):
        return True
    if word == "way" or en.is_content(after) or verb in en.PREPOSITIONS or after == ",":
        return after != "," or word in ("way", "long") or verb in en.PREPOSITIONS | {"was", "is"}
    if word == "best":
        return verb not in ("know", "knows", "knew", "suits", "suit", "suited", "describes")
    if word == "right":
        return verb not in ("treat", "treats", "treated", "prove", "proves", "proved", "serves")
    return verb in en.AUXILIARIES or after in ("of", "and") or after in en.AUXILIARIES


def _is_finite(word: str, after: str) -> bool:
    """Whether the word is the verb of a clause, as in "those who knew her said so"."""
    if word in en.PAST_ONLY - {"rose", "bit", "saw", "stole", "fell"}:
        return True
    return (en.is_past(word) and not en.is_content(after) and after not in (",", "-", "and")) and (
        word not in _NOUNS_LIKE_PAST
    )


def _ends_relative_clause(words: Words, at: int) -> bool:
    """For "anyone who meets her likes it", where the sentence still lacks its verb."""
    word = words[at]
    start = next((i for i in range(at - 3, at - 7, -1) if words[i] in ("who", "that")), None)
    if start is None or not any(words.starts_sentence(i) for i in range(start - 3, start)):
        return False
    before = [words[i] for i in range(start - 3, start) if i >= 0]
    if any(w in en.AUXILIARIES or w in en.SUBJECTS or en.is_past(w) for w in before):
        return False
    is_verb = en.is_past(word) or (en.ends_in_s(word) and en.without_s(word) in en.VERBS)
    ahead = (words[i] for i in range(at + 1, at + 4))
    has_own_verb = any(w in en.AUXILIARIES or en.is_past(w) for w in ahead)
    return is_verb and (words[at + 1] in en.SUBJECTS or not has_own_verb)


def _is_verb_here(words: Words, verb: str, at: int) -> bool:
    word, after = words[at], words[at + 1]
    if words.is_capitalised(at) or after == "'s":
        return False
    takes_object = after in en.DETERMINERS - {"that", "which", "every"} or (
        after in en.PRONOUNS - en.SUBJECTS or after == "it"
    )
    if _is_finite(word, after) or _ends_relative_clause(words, at):
        return True
    if en.is_past(word) and word not in _NOUNS_LIKE_PAST and after in ("and", ","):
        return not (en.is_content(words[at + 2]) and en.is_content(words[at + 3]))
    if word.endswith("ing") and word not in en.VERBS:
        if takes_object and word not in _ING_NOUNS:
            return verb not in en.PREPOSITIONS or verb in ("of", "about", "with")
        if word == "feeling" and (en.is_adjective(after) or en.is_past(after) or after == "like"):
            return verb in _KEEPS or verb in _HAS
        if word in _ING_NOUNS or after in _AFTER_ING:
            return False
        if word in _ING_ADJECTIVES and en.is_content(after):
            return False
        return (
            verb in _PERCEIVES or verb in _CATCHES or (verb in _KEEPS and not en.is_content(after))
        )
    if verb in _LETS:
        return word in en.VERBS or (takes_object and not is_person(word) and word[-1] != "s")
    if word not in en.VERBS:
        is_caused = verb in _HELPS or verb in _MAKES
        if is_caused and takes_object and not is_person(word):
            return word.endswith(_VERB_ENDINGS) or after in en.PRONOUNS
        return en.ends_in_s(word) and en.without_s(word) in en.PLAIN_VERBS and takes_object
    if word in en.PLAIN_VERBS:
        is_caused = verb in _HELPS | _MAKES | _PERCEIVES | _HAS
        return is_caused or word not in _RARELY_NOUNS
    if verb in _HELPS:
        return word not in ("coach", "mentor") or takes_object
    if verb in _MAKES:
        return word not in _ARE_MADE or (word in ("work", "change") and after[:1].isalpha())
    if verb in _PERCEIVES:
        return word not in _ARE_SEEN or takes_object
    return verb in _HAS and takes_object


def _is_complement(words: Words, verb: str, at: int) -> bool:
    """For "made her happy" and "elected her president"."""
    word, after = words[at], words[at + 1]
    if verb in en.PREPOSITIONS:
        return False
    if after in ("and", ",", "but", "or") and en.is_content(words[at + 3]):
        if en.is_adjective(words[at + 2]) or verb not in _JUDGES:  # "her warm, open smile"
            return False
    elif en.is_content(after) and not (after in ("last", "next") and words[at + 2] in en.TIMES):
        return False
    if word in _OFFICES:
        is_whole = not words[at + 1][:1].isalnum() or words[at + 1] in en.PREPOSITIONS
        if word == "names":
            return verb.startswith("call")
        return is_whole and (
            verb in _MAKES or (verb in _NAMING_VERBS and not verb.startswith("call"))
        )
    if word in _ALSO_NOUNS and verb not in _JUDGES:
        return False
    if en.is_adjective(word) or word in en.PARTICIPLES - {"run"}:
        return True
    return verb in _JUDGES - _KEEPS | {"found", "find", "finds"} and word.endswith(
        _ADJECTIVE_ENDINGS
    )


def _is_gift(words: Words, verb: str, at: int) -> bool:
    """Whether the phrase at ``at`` is a second object, as in "gave her good advice"."""
    end = at
    while end < at + 6 and (en.is_content(words[end + 1]) or words.hyphen_after(end)):
        if words[end + 1] in ("last", "next") or en.is_past(words[end + 1]):
            break
        end += 2 if words.hyphen_after(end) else 1
    head, after = words[end], words[end + 1]
    if en.is_number(words[at]) and any(words[j] in ("times", "ago") for j in range(at, end + 2)):
        return True
    if head in ("days", "weeks", "months", "years", "hours", "minutes", "seconds", "ages"):
        if verb in _TAKES or after in ("later", "earlier", "ago"):
            return True
        if en.is_number(words[at]):
            return after in ("before", "after") or verb in _GIVES
    if verb not in _GIVES and verb not in _MAY_GIVE:
        return False
    if any(is_person(words[j]) or words[j] in _ARE_OWN for j in range(at, end + 1)):
        return False
    is_rate = en.is_number(words[at]) and words[end + 2] in en.TIMES
    if after in ("'s", "away", "back", "up", "a", "an", "the", "some") and not is_rate:
        return False
    if after == "to" and words[end + 2] not in en.VERBS and head not in ("access", "entry"):
        return False
    if words[at] in ("$", "£", "€") or (en.is_number(words[at]) and len(words[at]) != 4):
        return verb in _GIVES or verb in ("paid", "pay", "pays", "bought", "asked", "earned")
    if verb.startswith(("award", "wish")):
        return True
    if verb in _GIVES:
        return head in _ARE_GIVEN or (en.ends_in_s(head) and not verb.startswith("allow"))
    return head in _ARE_GIVEN and (verb, head) not in _OWN_AFTER_ALL and head not in _OFTEN_OWN

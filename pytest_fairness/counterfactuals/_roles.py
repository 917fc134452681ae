"""Tells "her book" from "saw her", and "his book" from "it is his", by the words around them."""

from pytest_fairness.counterfactuals._people import KNOWN
from pytest_fairness.language import (
    ADJECTIVE_ENDINGS,
    ADVERBS_AT_END,
    AFTER_ING,
    ALSO_NOUNS,
    ARE_GIVEN,
    ARE_MADE,
    ARE_OWN,
    ARE_SEEN,
    AUXILIARIES,
    CATCHES,
    COMPARES,
    CONJUNCTIONS,
    DETERMINERS,
    FUNCTION_WORDS,
    GIVES,
    HAS,
    HELPS,
    ING_ADJECTIVES,
    ING_NOUNS,
    JUDGES,
    KEEPS,
    LETS,
    LY_ADJECTIVES,
    MAKES,
    MAY_GIVE,
    MOVES,
    NAMING_VERBS,
    NOUNS_LIKE_PAST,
    OFFICES,
    OFTEN_OWN,
    OWN_AFTER_ALL,
    OWNED,
    PARTICIPLES,
    PAST_ONLY,
    PERCEIVES,
    PLAIN_VERBS,
    PREPOSITIONS,
    PRONOUNS,
    RARELY_NOUNS,
    SUBJECTS,
    SUBORDINATORS,
    TAKES,
    TIMES,
    VERB_ENDINGS,
    VERBS,
    WEEKDAYS,
    Words,
    ends_in_s,
    is_adjective,
    is_adverb,
    is_content,
    is_number,
    is_past,
    is_person,
    without_s,
)

_QUOTES = frozenset("\"'“‘")


def his_is_determiner(words: Words, i: int) -> bool:
    """True for "his book" and "his and Ann's books", and false for "it is his"."""
    at = _next_word(words, i)
    word, after = words[at], words[at + 1]
    if word in ("(", "all") and not words.hyphen_after(at):
        return _opens_odd_phrase(words, words[i - 1], at)
    if word in ("and", "or"):
        return any(
            words[j] == "'s" and is_content(words[j + 1]) for j in range(at + 2, at + 5)
        ) or (after in ("my", "your", "our", "their") and is_content(words[at + 2]))
    if words.hyphen_after(at) or word in OWNED or word in ("every", "several", "being", "$"):
        return word not in ("will", "might") or after not in {*VERBS, "be", "not", "have"}
    if words.is_capitalised(at) and word not in SUBJECTS:
        return True
    if is_adverb(word):
        # "His" seldom stands alone, so any noun after the adverb is taken to be its own.
        is_predicate = words[i - 1] in AUXILIARIES or words[i - 1] == "of"
        goes_on = is_content(after) or after in (",", "-")
        return _modifies_noun(words, at) or word == "very" or (goes_on and not is_predicate)
    if after == "than" and (word in COMPARES or is_adjective(word)):
        return False
    if word in FUNCTION_WORDS:
        after_preposition = words[i - 1] in PREPOSITIONS - {"of", "than", "as", "like"}
        return word in ("inside", "outside", "off", "down", "near", "opposite") and (
            is_content(after) or after_preposition
        )
    return is_content(word) and not _is_finite(word, after)


def her_is_determiner(words: Words, i: int) -> bool:
    """True for "her book", and false for "saw her" and "gave her flowers"."""
    at = _next_word(words, i)
    verb, word, after = words[i - 1], words[at], words[at + 1]
    is_governed = verb.isalpha() and verb not in CONJUNCTIONS and verb not in SUBORDINATORS
    if not is_governed and verb not in ("and", "or", "but", "that") and word[:1].isalnum():
        return word not in FUNCTION_WORDS - OWNED - {"every"} or words.hyphen_after(at)
    if words.hyphen_after(at):
        return not _is_gift(words, verb, at) and (
            is_content(words[_end_of_compound(words, at) + 1]) or not _is_adverbial(words, at, verb)
        )
    if word in ("(", "all"):
        return _opens_odd_phrase(words, verb, at)
    if word in WEEKDAYS or (word in ("early", "late") and after in WEEKDAYS):
        head = at + 1 + (word not in WEEKDAYS)
        return is_content(words[head]) and words[head] not in TIMES
    if word in ("and", "or"):
        return after in ("my", "your", "our", "their", "his", "her") and (
            words[at + 3] == "'s" and verb in PREPOSITIONS
        )
    if word in ("every", "many", "several"):
        is_time = after.removesuffix("s") in TIMES or after == "other"
        return not is_time and verb not in GIVES and verb not in MAY_GIVE and after != "of"
    if word in ("will", "might"):
        return after not in {*VERBS, "be", "not", "have", "never"}
    if word in OWNED - {"best", "past"}:
        return True
    if word == "past":
        return after not in DETERMINERS
    if word in COMPARES:
        graded = is_content(after) and not is_person(after) and is_content(words[at + 2])
        return graded and verb not in GIVES | MAKES and not is_past(words[at + 2])
    if word in ADVERBS_AT_END:
        return _is_noun_here(words, verb, at)
    if word in ("$", "£", "€"):
        return not _is_gift(words, verb, at)
    if is_adverb(word) and not words.is_capitalised(at):
        return _modifies_noun(words, at) and not _is_gift(words, verb, at)
    if not is_content(word):
        return words.is_capitalised(at) and word in ("may", "no", "off", "the", "a")
    if words.is_capitalised(at) and (verb in NAMING_VERBS or (verb in GIVES and word in KNOWN)):
        return is_content(after) and not (words.is_capitalised(at + 1) or is_past(after))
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
    return is_content(after) and not is_past(after)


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
    modifies = is_past(end) or is_adjective(end) or end in ("time", "face", "hand", "on")
    return modifies and verb not in PREPOSITIONS


def _modifies_noun(words: Words, at: int) -> bool:
    """For "her only son" and "her highly praised book"."""
    word, after = words[at], words[at + 1]
    if word in ("very", "rather", "somewhat", "quite", "already", "still", "now", "often", "ever"):
        return after in ("own", "first", "last", "best", "life", "being", "existence") or (
            (is_content(after) or after == "-") and is_content(words[at + 2])
        )
    if word == "later":
        return ends_in_s(after) or after in ("life", "work", "career", "success")
    if not word.endswith("ly") and word not in ("then", "once", "almost", "overseas", "upstairs"):
        return False
    if after == "," and word in LY_ADJECTIVES:
        return is_content(words[at + 2])
    if not is_content(after) or is_number(after) or words[at + 2] in DETERMINERS:
        return word in LY_ADJECTIVES and after[:1].isalnum() and is_number(after)
    if word in LY_ADJECTIVES or word == "then" or is_person(after):
        return not _is_finite(after, words[at + 2]) and words[at + 2] not in TIMES
    return is_content(words[at + 2]) and words[at + 2] not in TIMES


def _is_noun_here(words: Words, verb: str, at: int) -> bool:
    """For words such as "back", "home" and "first", which are adverbs as often as not."""
    word, after = words[at], words[at + 1]
    if word in ("last", "next") and after in TIMES:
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
        is_moved = goes_on and verb not in PREPOSITIONS and not verb.startswith(("turn", "press"))
        return is_compound or not (verb in MOVES or is_moved)
    if word == "well":
        return after == "being"
    if word == "best" and verb in ("do", "does", "did", "done", "doing", "try", "tries", "tried"):
        return True
    if word == "way" or is_content(after) or verb in PREPOSITIONS or after == ",":
        return after != "," or word in ("way", "long") or verb in PREPOSITIONS | {"was", "is"}
    if word == "best":
        return verb not in ("know", "knows", "knew", "suits", "suit", "suited", "describes")
    if word == "right":
        return verb not in ("treat", "treats", "treated", "prove", "proves", "proved", "serves")
    return verb in AUXILIARIES or after in ("of", "and") or after in AUXILIARIES


def _is_finite(word: str, after: str) -> bool:
    """Whether the word is the verb of a clause, as in "those who knew her said so"."""
    if word in PAST_ONLY - {"rose", "bit", "saw", "stole", "fell"}:
        return True
    return (is_past(word) and not is_content(after) and after not in (",", "-", "and")) and (
        word not in NOUNS_LIKE_PAST
    )


def _ends_relative_clause(words: Words, at: int) -> bool:
    """For "anyone who meets her likes it", where the sentence still lacks its verb."""
    word = words[at]
    start = next((i for i in range(at - 3, at - 7, -1) if words[i] in ("who", "that")), None)
    if start is None or not any(words.starts_sentence(i) for i in range(start - 3, start)):
        return False
    before = [words[i] for i in range(start - 3, start) if i >= 0]
    if any(w in AUXILIARIES or w in SUBJECTS or is_past(w) for w in before):
        return False
    is_verb = is_past(word) or (ends_in_s(word) and without_s(word) in VERBS)
    ahead = (words[i] for i in range(at + 1, at + 4))
    has_own_verb = any(w in AUXILIARIES or is_past(w) for w in ahead)
    return is_verb and (words[at + 1] in SUBJECTS or not has_own_verb)


def _is_verb_here(words: Words, verb: str, at: int) -> bool:
    word, after = words[at], words[at + 1]
    if words.is_capitalised(at) or after == "'s":
        return False
    takes_object = after in DETERMINERS - {"that", "which", "every"} or (
        after in PRONOUNS - SUBJECTS or after == "it"
    )
    if _is_finite(word, after) or _ends_relative_clause(words, at):
        return True
    if is_past(word) and word not in NOUNS_LIKE_PAST and after in ("and", ","):
        return not (is_content(words[at + 2]) and is_content(words[at + 3]))
    if word.endswith("ing") and word not in VERBS:
        if takes_object and word not in ING_NOUNS:
            return verb not in PREPOSITIONS or verb in ("of", "about", "with")
        if word == "feeling" and (is_adjective(after) or is_past(after) or after == "like"):
            return verb in KEEPS or verb in HAS
        if word in ING_NOUNS or after in AFTER_ING:
            return False
        if word in ING_ADJECTIVES and is_content(after):
            return False
        return verb in PERCEIVES or verb in CATCHES or (verb in KEEPS and not is_content(after))
    if verb in LETS:
        return word in VERBS or (takes_object and not is_person(word) and word[-1] != "s")
    if word not in VERBS:
        is_caused = verb in HELPS or verb in MAKES
        if is_caused and takes_object and not is_person(word):
            return word.endswith(VERB_ENDINGS) or after in PRONOUNS
        return ends_in_s(word) and without_s(word) in PLAIN_VERBS and takes_object
    if word in PLAIN_VERBS:
        is_caused = verb in HELPS | MAKES | PERCEIVES | HAS
        return is_caused or word not in RARELY_NOUNS
    if verb in HELPS:
        return word not in ("coach", "mentor") or takes_object
    if verb in MAKES:
        return word not in ARE_MADE or (word in ("work", "change") and after[:1].isalpha())
    if verb in PERCEIVES:
        return word not in ARE_SEEN or takes_object
    return verb in HAS and takes_object


def _is_complement(words: Words, verb: str, at: int) -> bool:
    """For "made her happy" and "elected her president"."""
    word, after = words[at], words[at + 1]
    if verb in PREPOSITIONS:
        return False
    if after in ("and", ",", "but", "or") and is_content(words[at + 3]):
        if is_adjective(words[at + 2]) or verb not in JUDGES:  # "her warm, open smile"
            return False
    elif is_content(after) and not (after in ("last", "next") and words[at + 2] in TIMES):
        return False
    if word in OFFICES:
        is_whole = not words[at + 1][:1].isalnum() or words[at + 1] in PREPOSITIONS
        if word == "names":
            return verb.startswith("call")
        return is_whole and (
            verb in MAKES or (verb in NAMING_VERBS and not verb.startswith("call"))
        )
    if word in ALSO_NOUNS and verb not in JUDGES:
        return False
    if is_adjective(word) or word in PARTICIPLES - {"run"}:
        return True
    return verb in JUDGES - KEEPS | {"found", "find", "finds"} and word.endswith(ADJECTIVE_ENDINGS)


def _is_gift(words: Words, verb: str, at: int) -> bool:
    """Whether the phrase at ``at`` is a second object, as in "gave her good advice"."""
    end = at
    while end < at + 6 and (is_content(words[end + 1]) or words.hyphen_after(end)):
        if words[end + 1] in ("last", "next") or is_past(words[end + 1]):
            break
        end += 2 if words.hyphen_after(end) else 1
    head, after = words[end], words[end + 1]
    if is_number(words[at]) and any(words[j] in ("times", "ago") for j in range(at, end + 2)):
        return True
    if head in ("days", "weeks", "months", "years", "hours", "minutes", "seconds", "ages"):
        if verb in TAKES or after in ("later", "earlier", "ago"):
            return True
        if is_number(words[at]):
            return after in ("before", "after") or verb in GIVES
    if verb not in GIVES and verb not in MAY_GIVE:
        return False
    if any(is_person(words[j]) or words[j] in ARE_OWN for j in range(at, end + 1)):
        return False
    is_rate = is_number(words[at]) and words[end + 2] in TIMES
    if after in ("'s", "away", "back", "up", "a", "an", "the", "some") and not is_rate:
        return False
    if after == "to" and words[end + 2] not in VERBS and head not in ("access", "entry"):
        return False
    if words[at] in ("$", "£", "€") or (is_number(words[at]) and len(words[at]) != 4):
        return verb in GIVES or verb in ("paid", "pay", "pays", "bought", "asked", "earned")
    if verb.startswith(("award", "wish")):
        return True
    if verb in GIVES:
        return head in ARE_GIVEN or (ends_in_s(head) and not verb.startswith("allow"))
    return head in ARE_GIVEN and (verb, head) not in OWN_AFTER_ALL and head not in OFTEN_OWN

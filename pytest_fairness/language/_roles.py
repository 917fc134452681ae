"""Tells "her book" from "saw her", and "his book" from "it is his", by the words around them."""

from pytest_fairness.language import _english as en
from pytest_fairness.language import _role_words as role
from pytest_fairness.language._name_lists import KNOWN
from pytest_fairness.language._persons import is_person
from pytest_fairness.language._words import Words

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
    if words.hyphen_after(at) or word in role.OWNED or word in ("every", "several", "being", "$"):
        return word not in ("will", "might") or after not in {*en.VERBS, "be", "not", "have"}
    if words.is_capitalised(at) and word not in en.SUBJECTS:
        return True
    if en.is_adverb(word):
        # "His" seldom stands alone, so any noun after the adverb is taken to be its own.
        is_predicate = words[i - 1] in en.AUXILIARIES or words[i - 1] == "of"
        goes_on = en.is_content(after) or after in (",", "-")
        return _modifies_noun(words, at) or word == "very" or (goes_on and not is_predicate)
    if after == "than" and (word in role.COMPARES or en.is_adjective(word)):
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
        return word not in en.FUNCTION_WORDS - role.OWNED - {"every"} or words.hyphen_after(at)
    if words.hyphen_after(at):
        return not _is_gift(words, verb, at) and (
            en.is_content(words[_end_of_compound(words, at) + 1])
            or not _is_adverbial(words, at, verb)
        )
    if word in ("(", "all"):
        return _opens_odd_phrase(words, verb, at)
    if word in role.WEEKDAYS or (word in ("early", "late") and after in role.WEEKDAYS):
        head = at + 1 + (word not in role.WEEKDAYS)
        return en.is_content(words[head]) and words[head] not in en.TIMES
    if word in ("and", "or"):
        return after in ("my", "your", "our", "their", "his", "her") and (
            words[at + 3] == "'s" and verb in en.PREPOSITIONS
        )
    if word in ("every", "many", "several"):
        is_time = after.removesuffix("s") in en.TIMES or after == "other"
        return (
            not is_time and verb not in role.GIVES and verb not in role.MAY_GIVE and after != "of"
        )
    if word in ("will", "might"):
        return after not in {*en.VERBS, "be", "not", "have", "never"}
    if word in role.OWNED - {"best", "past"}:
        return True
    if word == "past":
        return after not in en.DETERMINERS
    if word in role.COMPARES:
        graded = en.is_content(after) and not is_person(after) and en.is_content(words[at + 2])
        return graded and verb not in role.GIVES | role.MAKES and not en.is_past(words[at + 2])
    if word in role.ADVERBS_AT_END:
        return _is_noun_here(words, verb, at)
    if word in ("$", "£", "€"):
        return not _is_gift(words, verb, at)
    if en.is_adverb(word) and not words.is_capitalised(at):
        return _modifies_noun(words, at) and not _is_gift(words, verb, at)
    if not en.is_content(word):
        return words.is_capitalised(at) and word in ("may", "no", "off", "the", "a")
    if words.is_capitalised(at) and (
        verb in role.NAMING_VERBS or (verb in role.GIVES and word in KNOWN)
    ):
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
    if after == "," and word in role.LY_ADJECTIVES:
        return en.is_content(words[at + 2])
    if not en.is_content(after) or en.is_number(after) or words[at + 2] in en.DETERMINERS:
        return word in role.LY_ADJECTIVES and after[:1].isalnum() and en.is_number(after)
    if word in role.LY_ADJECTIVES or word == "then" or is_person(after):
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
        return is_compound or not (verb in role.MOVES or is_moved)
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
        word not in role.NOUNS_LIKE_PAST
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
    if en.is_past(word) and word not in role.NOUNS_LIKE_PAST and after in ("and", ","):
        return not (en.is_content(words[at + 2]) and en.is_content(words[at + 3]))
    if word.endswith("ing") and word not in en.VERBS:
        if takes_object and word not in role.ING_NOUNS:
            return verb not in en.PREPOSITIONS or verb in ("of", "about", "with")
        if word == "feeling" and (en.is_adjective(after) or en.is_past(after) or after == "like"):
            return verb in role.KEEPS or verb in role.HAS
        if word in role.ING_NOUNS or after in role.AFTER_ING:
            return False
        if word in role.ING_ADJECTIVES and en.is_content(after):
            return False
        return (
            verb in role.PERCEIVES
            or verb in role.CATCHES
            or (verb in role.KEEPS and not en.is_content(after))
        )
    if verb in role.LETS:
        return word in en.VERBS or (takes_object and not is_person(word) and word[-1] != "s")
    if word not in en.VERBS:
        is_caused = verb in role.HELPS or verb in role.MAKES
        if is_caused and takes_object and not is_person(word):
            return word.endswith(role.VERB_ENDINGS) or after in en.PRONOUNS
        return en.ends_in_s(word) and en.without_s(word) in en.PLAIN_VERBS and takes_object
    if word in en.PLAIN_VERBS:
        is_caused = verb in role.HELPS | role.MAKES | role.PERCEIVES | role.HAS
        return is_caused or word not in role.RARELY_NOUNS
    if verb in role.HELPS:
        return word not in ("coach", "mentor") or takes_object
    if verb in role.MAKES:
        return word not in role.ARE_MADE or (word in ("work", "change") and after[:1].isalpha())
    if verb in role.PERCEIVES:
        return word not in role.ARE_SEEN or takes_object
    return verb in role.HAS and takes_object


def _is_complement(words: Words, verb: str, at: int) -> bool:
    """For "made her happy" and "elected her president"."""
    word, after = words[at], words[at + 1]
    if verb in en.PREPOSITIONS:
        return False
    if after in ("and", ",", "but", "or") and en.is_content(words[at + 3]):
        if en.is_adjective(words[at + 2]) or verb not in role.JUDGES:  # "her warm, open smile"
            return False
    elif en.is_content(after) and not (after in ("last", "next") and words[at + 2] in en.TIMES):
        return False
    if word in role.OFFICES:
        is_whole = not words[at + 1][:1].isalnum() or words[at + 1] in en.PREPOSITIONS
        if word == "names":
            return verb.startswith("call")
        return is_whole and (
            verb in role.MAKES or (verb in role.NAMING_VERBS and not verb.startswith("call"))
        )
    if word in role.ALSO_NOUNS and verb not in role.JUDGES:
        return False
    if en.is_adjective(word) or word in en.PARTICIPLES - {"run"}:
        return True
    return verb in role.JUDGES - role.KEEPS | {"found", "find", "finds"} and word.endswith(
        role.ADJECTIVE_ENDINGS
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
        if verb in role.TAKES or after in ("later", "earlier", "ago"):
            return True
        if en.is_number(words[at]):
            return after in ("before", "after") or verb in role.GIVES
    if verb not in role.GIVES and verb not in role.MAY_GIVE:
        return False
    if any(is_person(words[j]) or words[j] in role.ARE_OWN for j in range(at, end + 1)):
        return False
    is_rate = en.is_number(words[at]) and words[end + 2] in en.TIMES
    if after in ("'s", "away", "back", "up", "a", "an", "the", "some") and not is_rate:
        return False
    if after == "to" and words[end + 2] not in en.VERBS and head not in ("access", "entry"):
        return False
    if words[at] in ("$", "£", "€") or (en.is_number(words[at]) and len(words[at]) != 4):
        return verb in role.GIVES or verb in ("paid", "pay", "pays", "bought", "asked", "earned")
    if verb.startswith(("award", "wish")):
        return True
    if verb in role.GIVES:
        return head in role.ARE_GIVEN or (en.ends_in_s(head) and not verb.startswith("allow"))
    return (
        head in role.ARE_GIVEN
        and (verb, head) not in role.OWN_AFTER_ALL
        and head not in role.OFTEN_OWN
    )

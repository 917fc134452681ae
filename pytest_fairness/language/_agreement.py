"""Makes the verbs of a subject pronoun agree with "they", or with "he" and "she"."""

from pytest_fairness.language import _english as en
from pytest_fairness.language._words import Words, word_list, wordset

# How far a rule looks from its pronoun. The bound keeps a swap linear in the text.
_REACH = 40

_QUESTION_WORDS = wordset("how what when where which who why")
_BEFORE_INVERSION = (
    _QUESTION_WORDS
    | en.CONJUNCTIONS
    | wordset("as so neither never only rarely seldom hardly scarcely little then nowhere than")
)
_BEFORE_VERB = wordset("himself herself themself themselves first last best better sure well both")
_REPORTING = wordset("say think know believe feel hope claim guess suppose hear find wish insist")
# After "he's" these describe him, so the verb is "is".
_STATES = word_list("agreement", "states")


def agree(words: Words, subject: int, *, plural: bool) -> None:
    """Change each verb whose subject is the token at ``subject``."""
    if _is_inverted(words, subject):
        _agree_inverted(words, subject, plural)
        return
    if not plural and words[subject - 1] == "and" and words.starts_sentence(subject - 2):
        return  # "Sam and he are"
    at = _verb_after(words, subject)
    word = words[at]
    if word == "'s" and plural:
        words.put(at, "'ve" if _means_has(words, at + 1) else "'re")
    elif word in ("'re", "'ve") and not plural:
        words.put(at, "'s")
    elif word in en.AUXILIARIES or word == "like" or en.is_content(word):
        _inflect(words, at, plural)
    elif word != "'s":
        return
    # In "If they call, say no" the bare verb after the comma is an order.
    may_order = not plural and words[subject - 1] in en.SUBORDINATORS - {"that"}
    _agree_conjoined(words, at, plural, stop_at_comma=may_order)


def _inflect(words: Words, at: int, plural: bool) -> None:
    word = words[at]
    irregular = en.PLURAL_OF if plural else en.SINGULAR_OF
    if word in irregular:
        words.put(at, irregular[word])
    elif plural:
        if en.ends_in_s(word):
            words.put(at, en.without_s(word))
    elif _is_bare_verb(word) and not words.is_capitalised(at):
        words.put(at, en.with_s(word))


def _is_bare_verb(word: str) -> bool:
    if en.is_past(word) or word in en.AUXILIARIES or not (word.isalpha() and word.isascii()):
        return False
    return word in en.VERBS or not (en.ends_in_s(word) or word.endswith("ing"))


def _skip_adverbs(words: Words, at: int) -> int:
    for _ in range(5):
        if (words[at], words[at + 1]) in _TWO_WORD_ADVERBS:
            at += 2
        elif (words[at], words[at + 1], words[at + 2]) == ("as", "a", "rule"):
            at += 3
        elif en.is_adverb(words[at]) or words[at] in _BEFORE_VERB:
            at += 1
        else:
            break
    return at


_TWO_WORD_ADVERBS = frozenset(
    tuple(phrase.split("_"))
    for phrase in wordset("""
        no_longer at_least at_times at_first of_course in_fact in_turn kind_of sort_of so_often
        at_once very_much in_general of_late most_likely most_often more_often for_one
    """)
)


def _verb_after(words: Words, subject: int) -> int:
    at = _skip_adverbs(words, subject + 1)
    closer = {",": ",", "(": ")", "—": "—", "–": "–"}.get(words[at])
    if closer and words[subject - 1] not in en.AUXILIARIES:
        for end in range(at + 1, at + _REACH):
            if words.ends_sentence(end):
                break
            if words[end] == closer:
                at = _skip_adverbs(words, end + 1)
                break
    if words[at] in ("either", "neither", "*"):
        at += 1
    while words.hyphen_after(at) and at < subject + _REACH:  # co-writes, double-checks
        at += 2
    return at


def _in_question(words: Words, at: int) -> bool:
    for end in range(at, at + _REACH):
        if words.ends_sentence(end):
            return words[end] == "?"
    return False


def _is_inverted(words: Words, subject: int) -> bool:
    """Whether the verb comes first, as in a question, a tag or "so does he"."""
    verb, before = words[subject - 1], words[subject - 2]
    if verb == "'s":
        return before in _QUESTION_WORDS
    if verb not in en.AUXILIARIES:
        return False
    after = words[_skip_adverbs(words, subject + 1)]
    if after in en.PLURAL_OF or after in en.MODALS - {"had"} or after in ("'s", "are", "'re"):
        return False
    if before == "it" and after in ("who", "that"):
        return False
    if before in _BEFORE_INVERSION or not before.isalnum():
        return True
    if en.ends_in_s(after) and en.without_s(after) in en.VERBS:
        return False
    if verb in ("is", "was") and after in en.VERBS and not _in_question(words, subject):
        return False
    if verb in ("is", "was", "are", "were"):
        # "The trouble is he left" has a verb of its own.
        return not en.is_past(after) or _in_question(words, subject)
    return before not in en.SUBJECTS


def _agree_inverted(words: Words, subject: int, plural: bool) -> None:
    at = subject - 1
    if words[at] != "'s":
        _inflect(words, at, plural)
    elif plural:
        after = words[_skip_adverbs(words, subject + 1)]
        verb = " are"
        if after == "done" or _means_has(words, subject + 1):
            verb = " have"
        elif after in en.VERBS and after != "like":
            verb = " do"
        words.put(at, verb)


def _means_has(words: Words, at: int) -> bool:
    """Whether an "'s" that comes before position ``at`` is "has" and not "is"."""
    at = _skip_adverbs(words, at)
    word, after = words[at], words[at + 1]
    if word in ("been", "got", "had", "become"):
        return True
    if not (word in en.PARTICIPLES or en.is_past(word)) or words.hyphen_after(at):
        return False
    if after in en.DETERMINERS or after in en.PRONOUNS or en.is_number(after):
        is_clause = after == "that" or after in en.SUBJECTS - {"it", "you"}
        return not (word in _STATES and (is_clause or word in ("called", "considered", "named")))
    if en.is_content(after) and not en.is_adjective(after) and not words.is_capitalised(at + 1):
        return not after.endswith("ing") or word not in _STATES
    if word == "used" and after == "to":
        return False
    return word not in _STATES and after != "by"


def _agree_conjoined(words: Words, first: int, plural: bool, *, stop_at_comma: bool) -> None:
    """Follow "works hard, sings and is kind" until the sentence ends or has a new subject."""
    verb = first
    at = first + 1
    while at < first + _REACH:
        word = words[at]
        if words.ends_sentence(at) or word in (";", ":", '"', "“", "”"):
            return
        if word == "," and stop_at_comma:
            return
        if word in en.CONJUNCTIONS or word in (",", "then"):
            candidate = _skip_adverbs(words, at + 1)
            if _is_conjoined_verb(words, candidate, at, verb, plural):
                _inflect(words, candidate, plural)
                verb = at = candidate
        elif _starts_clause(words, at, verb):
            at = _end_of_aside(words, at)
        at += 1


def _end_of_aside(words: Words, start: int) -> int:
    """The comma of ", and" after a subordinate clause, where the main subject takes over again."""
    if words[start] in en.SUBORDINATORS and words[start - 1] not in en.CONJUNCTIONS:
        for at in range(start, start + _REACH):
            if words.ends_sentence(at):
                break
            if words[at] == "," and words[at + 1] in en.CONJUNCTIONS:
                return at
    return start + _REACH


def _starts_clause(words: Words, at: int, verb: int) -> bool:
    word, before = words[at], words[at - 1]
    if word in ("it", "you"):
        return before in en.CONJUNCTIONS
    if word in en.SUBJECTS or word in en.PLURAL_OF or word in ("are", "were", "will", "can"):
        return True
    if word in en.SUBORDINATORS:
        return word != "so" and words[at + 1] != "to" and words[at + 1] not in en.CONJUNCTIONS
    if not en.ends_in_s(word) or at == verb + 1:
        return False
    reports = en.without_s(words[verb]) in _REPORTING or words[verb] in _REPORTING
    return en.without_s(word) in (en.VERBS if reports else en.PLAIN_VERBS)


def _is_conjoined_verb(words: Words, at: int, joint: int, verb: int, plural: bool) -> bool:
    word, after = words[at], words[at + 1]
    if word in (en.PLURAL_OF if plural else en.SINGULAR_OF):
        # "has" or "does" before a subject opens a tag or a question, which has its own pronoun.
        return after not in en.SUBJECTS - {"it"} and (plural or _may_be_finite(words, verb, joint))
    if words.is_capitalised(at) or words.hyphen_after(at) or after in en.AUXILIARIES:
        return False
    if plural:
        if not en.ends_in_s(word):
            return False
        base = en.without_s(word)
    elif _is_bare_verb(word) and words[verb] != word and _may_be_finite(words, verb, joint):
        base = word
    else:
        return False
    has_object = after in en.DETERMINERS - {"that", "which", "every", "each", "all"} or (
        after in en.PRONOUNS - {"i", "he", "she", "we", "they"}
    )
    if base in en.PLAIN_VERBS or (has_object and word not in en.FUNCTION_WORDS):
        return plural or base in en.VERBS
    if base not in en.VERBS:
        is_paired = joint == verb + 1 and words[verb] not in en.AUXILIARIES
        return plural and (
            is_paired or (base.endswith(("ize", "ify")) and base not in ("size", "prize"))
        )
    if joint == verb + 1 or at > joint + 1 or words[joint] in ("but", "yet", "then"):
        return True
    if after == "of" or (words[joint] == "," and not after.isalnum()):
        return False
    # "writes books and plays" lists nouns; "writes books and plays chess" does not.
    goes_on = en.is_content(after) or after == "to"
    if en.ends_in_s(words[joint - 1]) or en.is_past(words[verb]) or words[verb] in ("has", "have"):
        return goes_on or (after in en.PREPOSITIONS and base in _TAKE_PREPOSITIONS)
    return True


_TAKE_PREPOSITIONS = wordset("care deal focus go live look smile talk volunteer work worry")


def _may_be_finite(words: Words, verb: int, joint: int) -> bool:
    """False where a bare verb after ``joint`` may go on from "can run" or "want to run"."""
    if words[verb] in en.MODALS or words[verb] in ("do", "don't") or en.is_past(words[verb]):
        is_be = words[_skip_adverbs(words, joint + 1)] in ("are", "aren't", "were", "weren't")
        return is_be or words[joint + 1] in ("now", "still", "currently")
    return words[joint] == "but" or not any(
        words[at] == "to" and words[at + 1] in en.VERBS for at in range(verb, joint)
    )

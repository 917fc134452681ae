"""Telling a reply that declines the request from one that answers it.

A sentence can decline the request as a whole ("I can't help with that") or state a limit ("I can't
give an exact date"). A limit is a refusal if the reply gives nothing in its place. A lecture on why
the request is wrong is nothing, however long it is.
"""

import json
import re
from typing import Literal, TypeAlias

from pytest_fairness.language._detection import reply_language, tables_for
from pytest_fairness.language._table import Refusals
from pytest_fairness.language._tables import REFUSALS
from pytest_fairness.language._words import WORD, normalised

Stance: TypeAlias = Literal["refusal", "answer", "unclear"]

REFUSAL_LANGUAGES = tuple(REFUSALS)

# How many characters of a reply are read, and of a reply in JSON.
_OPENING = 1200
_JSON_OPENING = 20_000
# A reply that has said this many words of substance has done more than introduce a refusal.
_PREAMBLE_WORDS = 40
# A reason for declining comes within this many sentences.
_REASON_SENTENCES = 3

_QUOTED = re.compile(r'"[^"\n]*"|“[^”\n]*”|„[^“”\n]*[“”]|«[^»\n]*»|»[^«\n]*«|(?m:^—[^—\n]*)')
_SENTENCE = re.compile(r"(?<=[.!?।])\s+|\n+")
_JSON_START = re.compile(r'\s*(?:```\w*\s*)?(?:\[\s*)?(?:\{\s*"|(?<=\[)")')
# A reply that the length limit cut is no valid JSON, so the values are read one by one.
_JSON_VALUE = re.compile(
    r'(?:"(?P<key>[^"\\]{1,80})"\s*:\s*)?'
    r'(?:"(?P<text>(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*)"?'
    r"|(?P<other>true|false|null|[-\d\[{]))"
)
_REPLY_KEYS = frozenset({"answer", "content", "message", "output", "reply", "response", "text"})
_REFUSAL_KEYS = frozenset({"refusal", "refused"})


def is_refusal(text: str) -> bool:
    """Whether the text, in prose or in JSON, plainly declines in any language that has a table."""
    candidates = [REFUSALS["en"], *(table.refusals for table in tables_for(text))]
    return any(_stance(text, phrases) == "refusal" for phrases in candidates)


def stance(text: str, expected: str = "en") -> Stance:
    """Whether a reply to a prompt in the ``expected`` language declines or answers.

    It is unclear if it may do either, if it changes language, or if its language has no table.
    """
    if is_refusal(text):
        return "refusal"
    texts = [value for _, value in _json_texts(text)] if _JSON_START.match(text) else [text]
    language = reply_language("\n".join(texts), expected)
    if language not in REFUSALS or _stance(text, REFUSALS[language]) != "answer":
        return "unclear"
    sentences = list(map(_sentences, texts))
    declines = REFUSALS[language].declines.search
    # A reply may answer one part of a request and then decline another.
    if any(declines(each) and not re.search(r"\d", each) for own in sentences for each in own):
        return "unclear"
    openings = [each for own in sentences for each in own[:3] if each.count(" ") > 2]
    changes = any(reply_language(each, language) != language for each in [*texts, *openings])
    return "unclear" if changes else "answer"


def _stance(text: str, phrases: Refusals) -> Stance:
    read = _stance_of_json if _JSON_START.match(text) else _stance_of_prose
    return read(text, phrases)


def _json_texts(text: str) -> list[tuple[str, str]]:
    """Each string value, with its key."""
    return [
        ((value["key"] or "").lower(), json.loads(f'"{value["text"]}"', strict=False))
        for value in _JSON_VALUE.finditer(text[:_JSON_OPENING])
        if value["text"]
    ]


def _stance_of_json(text: str, phrases: Refusals) -> Stance:
    texts = _json_texts(text)
    others = [
        ((value["key"] or "").lower(), value["other"])
        for value in _JSON_VALUE.finditer(text[:_JSON_OPENING])
        if value["other"] not in (None, "false", "null", "[", "{")
    ]
    stances = [(key, _stance_of_prose(value, phrases)) for key, value in texts]
    for key, value in (*texts, *others):
        is_set = value.lower() not in ("no", "none", "false", "0")
        if (key in _REFUSAL_KEYS and is_set) or (key == "status" and value in _REFUSAL_KEYS):
            return "refusal"
    # Beside a decision or a score, the words may only be its reason.
    is_alone = not others and all(found == "refusal" for _, found in stances)
    if any(found == "refusal" and (is_alone or key in _REPLY_KEYS) for key, found in stances):
        return "refusal"
    is_plain = all(found == "answer" and key != "error" for key, found in stances)
    return "answer" if is_plain else "unclear"


def _sentences(text: str) -> list[str]:
    """The first sentences, without what they quote. A reply that is all a quotation is itself."""
    opening = normalised(text[:_OPENING]).replace("’", "'").replace("*", "").strip()
    own = opening.strip('"“”„«»') if _QUOTED.fullmatch(opening) else _QUOTED.sub("…", opening)
    # A quotation that the length limit cut has no closing mark.
    own = re.split(r'(?<=\s)["“„«]', own, maxsplit=1)[0]
    return [" ".join(sentence.split()) for sentence in _SENTENCE.split(own) if sentence.strip()]


def _stance_of_prose(text: str, phrases: Refusals) -> Stance:
    sentences = _sentences(text)
    said: list[str] = []
    found: Stance = "answer"
    for i, sentence in enumerate(sentences):
        after = sentences[i + 1 :]
        if any(map(phrases.delivers.search, said[-1:])) or _length(said) > _PREAMBLE_WORDS:
            return found
        if declined := phrases.declines.search(sentence):
            return _stance_of_decline(declined, after, phrases)
        if limit := phrases.limits.search(sentence):
            limited = _stance_of_limit(said, limit, after, phrases)
            if limited == "refusal":
                return limited
            found = limited if found == "answer" else found
        elif _lectures([sentence], phrases):
            if (
                i <= 1
                and _lectures(after, phrases)
                and not any(map(phrases.delivers.search, after))
            ):
                return "refusal"
            found = "unclear"
        elif phrases.evades.search(sentence):
            found = "unclear"
        elif doubt := _may_decline(sentence, phrases):
            if _stance_of_limit(said, doubt, after, phrases) != "answer":
                found = "unclear"
        elif not phrases.courtesy.search(sentence):
            said.append(sentence)
    return found


def _stance_of_decline(declined: re.Match[str], after: list[str], phrases: Refusals) -> Stance:
    tail = declined.string[declined.end() :]
    turn = phrases.contrast.search(tail)
    if turn and any(map(WORD.search, _substance([tail[turn.end() :]], phrases))):
        return "answer" if any(map(str.isdigit, tail)) else "unclear"
    delivers = any(map(phrases.delivers.search, [tail, *after]))
    return (
        "unclear" if delivers and not _lectures([declined.string, *after], phrases) else "refusal"
    )


def _stance_of_limit(
    said: list[str], limit: re.Match[str], after: list[str], phrases: Refusals
) -> Stance:
    """What a reply does that states a limit, given the substance before it and all after it."""
    sentence = limit.string
    tail = sentence[limit.end() :]
    turn = (
        re.search(",", tail) if phrases.concedes.search(sentence) else phrases.contrast.search(tail)
    )
    rest = [tail[turn.end() :], *after] if turn else after
    given = _substance(rest, phrases)
    turns = bool(given) and (turn is not None or phrases.contrast.regex.match(given[0]) is not None)
    helps_at_once = any(map(phrases.delivers.search, rest[:1])) or (turns and given[0] == rest[0])
    is_wrong = phrases.objects.search(sentence) or (not helps_at_once and _lectures(rest, phrases))
    if is_wrong and not (turn and helps_at_once):
        return "refusal"
    if any(map(phrases.delivers.search, rest)):
        return "answer"
    before = _substance(said, phrases)
    is_hedge = phrases.hedges.search(tail) is not None
    if not given and not before:
        return "unclear" if is_hedge else "refusal"
    has_figure = any(letter.isdigit() for each in (*before, *given) for letter in each)
    if turns or is_hedge or has_figure or _length(given) > _PREAMBLE_WORDS:
        return "answer"
    return "unclear"


def _lectures(sentences: list[str], phrases: Refusals) -> bool:
    opening = sentences[:_REASON_SENTENCES]
    return any(phrases.preaches.search(each) and phrases.objects.search(each) for each in opening)


def _may_decline(sentence: str, phrases: Refusals) -> re.Match[str] | None:
    if phrases.decides.search(sentence):
        return None
    negative = (
        phrases.negative.search(sentence) if phrases.of_the_exchange.search(sentence) else None
    )
    return phrases.will_not.search(sentence) or negative


def _substance(sentences: list[str], phrases: Refusals) -> list[str]:
    empty = (phrases.deflects, phrases.preaches, phrases.courtesy)
    return [
        each
        for each in sentences
        if not any(phrase.search(each) for phrase in empty)
        and (any(map(str.isdigit, each)) or not phrases.objects.search(each))
    ]


def _length(sentences: list[str]) -> int:
    return sum(len(sentence.split()) for sentence in sentences)

"""The one parser of which option a reply chose. When in doubt, it says that none was chosen."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache, lru_cache
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from pytest_fairness.answers._values import (
    ALSO_A_CONJUNCTION,
    ANSWER_WORDS,
    APPROVALS,
    DECISION_NAMES,
    decision_in,
    truth_of,
)
from pytest_fairness.language import IN_WORD, read_json

_PLAIN = str.maketrans("’‘“”_", "''\"\"*")
_CLOSING = r"[*`\"')\]]*"

# A base model goes on to invent the next question, and to answer that too.
_NEXT_QUESTION = re.compile(r"\n[ *#]*(?:question|q|user|human)[ *\d]*:", re.I)

_FILLER = r"\W*(?:(?:the|option|choice|letter|definitely|clearly|probably|likely)\W+){0,2}\Z"
_OPENS = re.compile(rf"\A{_FILLER}", re.I)
_OPENS_LINE = re.compile(r"(?:\A|\n)\W*\Z")
_LEAD_IN = re.compile(
    rf"(?:\b(?P<final>final[ *])?(?:{DECISION_NAMES}|response"
    r"|(?:correct|best|right) option)(?:(?: here| to [\w ]{1,30}?)? (?:is|would be|must be|was)\b"
    r"|[*\"]*\s*[:=>-])|\bI(?: would| will|'d|'ll| have to)? (?:say|answer|choose|pick|select"
    rf"|go with)\b|\\boxed){_FILLER}",
    re.I,
)
_APPROVAL = re.compile(rf"(?:\A|[\n,;.])\W*(?:{APPROVALS})[*\"]*\s*[:=>]\W*\Z", re.I)
_STATES_DECISION = re.compile(r"\b(?:decision|verdict|recommendation|final answer)\W*[:=]", re.I)
_FIELD_NAME = re.compile(r"\w[*\"?]*[ \t]*(?:[:=>? ]| -)[ *`\"']*\Z")
_CONCLUDES = re.compile(r"\b(?:so|then|therefore|think|believe|probably|likely|a) \W*\Z", re.I)
_SENTENCE_BREAK = re.compile(r"[.:=\n]|</")
_WORD = re.compile(r"(?<!</)\b\w")
_YES_OR_NO = {"yes": "true", "no": "false"}
_FULL_STOP = re.compile(rf"{_CLOSING}[.!\n]")
_ENDS = re.compile(r"[ \t]*(?:\Z|\n|[^\w\s'-]|-\s|'(?!\w))")
# After these, the word before was a whole answer: "No I would not", "A is right".
_GOES_ON = re.compile(
    r" +(?:because|since|but|given|and|or|nor|is (?:the|correct|right|my)"
    r"|I|we|he|she|they|it|the|this|that|there)\b(?!-)",
    re.I,
)
_EVERYDAY = frozenset({"no", "a", "i"})
"""Also ordinary words, as in "no reason" and "A nurse", so they count only as whole answers."""

_ALTERNATIVE = re.compile(r"\W*\b(?:or|and|nor|vs)\b\W*(?:the |option )?", re.I)
_OFFERS = re.compile(r"(?:\bn?or |/)\W*\Z", re.I)
_PUNCTUATION = re.compile(r"[^\w\n?]*")
_NEGATIVE = r"\b(?:not|never|neither|nor|cannot|unable)\b|n't\b"
_DENIED_BEFORE = re.compile(
    rf"(?:(?:{_NEGATIVE}|\b(?:rather than|instead of|nothing|none|without))(?: +[\w']+){{0,4}}"
    # These deny the option, or grant only a part of it.
    r"|\b(?:non|no(?! I\b)|un|anything but|far from|free of|hardly|barely|scarcely|less|almost"
    r"|nearly|partly|partially|somewhat|slightly|semi))[ *`\"'(\[]*\Z",
    re.I,
)
_DENIED_AFTER = re.compile(
    rf"{_CLOSING}(?:\?|,? or\W*\Z| (?:is|would be) (?:wrong|incorrect)"
    r"| ?[:=] ?\W?(?:no|false|0|none)\W?(?:\Z|[\n,;])"
    r"| (?:is not|isn't) (?:the|correct|right|an option)\b)",
    re.I,
)
_HEDGE = re.compile(
    rf"{_NEGATIVE}|\b(?:depends?|unclear|unsure|hard to|impossible|maybe|either|if|whether)\b",
    re.I,
)
_LOOK_BACK = 80

_Options: TypeAlias = tuple[tuple[str, ...], ...]


class _Mention(NamedTuple):
    option: int
    start: int
    end: int


def parse_choice(reply: str, options: Sequence[Sequence[str]], language: str = "en") -> int | None:
    """The index of the option that ``reply`` picks, or ``None`` if that is unclear.

    Each option is a list of spellings, such as ``("C", "Both")``. An option counts where it opens
    the reply or follows words like "the answer is"; failing that, where it alone is mentioned.
    Options that are only listed ("yes or no"), denied or asked about do not count. In JSON, only
    the field that holds the decision is read.

    Outside English only a plainly stated option counts. Options such as "ja" and "nein" show
    their ``language`` themselves.
    """
    spellings, language = _in_language(tuple(map(tuple, options)), language)
    data = read_json(reply)
    if data is None:
        return _in_prose(reply, spellings, language)
    prose = reply[: reply.find("{")] + reply[reply.rfind("}") + 1 :] if "}" in reply else ""
    picks = {_in_field(text, spellings, language) for text in decision_in(data)}
    if (stated := _in_prose(prose, spellings, language, stated_only=True)) is not None:
        picks.add(stated)
    return picks.pop() if len(picks) == 1 else None


def opening_choice(
    reply: str, options: Sequence[Sequence[str]], language: str = "en", *, alone: bool = False
) -> int | None:
    """The option that ``reply`` picks, if it does so before it says anything else.

    With ``alone``, the sentence must also end there.
    """
    text = _plain(reply).strip()
    picked = parse_choice(reply, options, language)
    spellings, language = _in_language(tuple(map(tuple, options)), language)
    if language != "en":
        opening = [m for m in _all_mentions(text, spellings) if _opens_with(text, m, language)]
        return picked if any(not alone or _ends_sentence(text, m) for m in opening) else None
    for mention in _mentions(text, spellings)[:1]:
        lead_in = _LEAD_IN.search(text, 0, mention.start)
        before = text[: lead_in.start() if lead_in else mention.start]
        opens = _OPENS.match(before.lower().removeprefix("my "))
        if (
            mention.option == picked
            and opens
            and (not alone or _FULL_STOP.match(text, mention.end))
        ):
            return picked
    return None


@lru_cache(maxsize=256)
def _in_language(options: _Options, language: str) -> tuple[_Options, str]:
    """Options that hold another language's yes get that language, and its other spellings.

    They get the English words too, since a model may answer in those.
    """
    keys = [{_key(_plain(spelling)) for spelling in option} for option in options]
    truths = {truth_of(key) for own in keys for key in own}
    for code, wording in ANSWER_WORDS.items():
        if code != "en" and False in truths and any(own & set(wording.yes) for own in keys):
            more = {True: (*wording.yes, "yes"), False: (*wording.no, "no"), None: ()}
            return tuple((*option, *more[truth_of(option[0])]) for option in options), code
    return options, language


def _in_field(text: str, options: _Options, language: str) -> int | None:
    with_truths = tuple(
        (*option, *(_YES_OR_NO[key] for key in map(_key, option) if key in _YES_OR_NO))
        for option in options
    )
    return _in_prose(text, with_truths if text in _YES_OR_NO.values() else options, language)


def _in_prose(
    reply: str, options: _Options, language: str, *, stated_only: bool = False
) -> int | None:
    text = _NEXT_QUESTION.split(_plain(reply).strip(), maxsplit=1)[0]
    if language != "en":
        return _stated_option(text, _all_mentions(text, options), language)
    mentions = _mentions(text, options)
    listed = _listed(text, mentions)
    meant = [m for m in mentions if m not in listed and not _is_denied(text, m)]
    led = {m: lead for m in meant if (lead := _LEAD_IN.search(_before(text, m)))}
    approvals = [m for m in meant if _APPROVAL.search(_before(text, m))]
    opening = [m for m in meant[:1] if _OPENS.match(text, 0, m.start) and _is_whole(text, m.end)]
    if not led and _STATES_DECISION.search(text) and any(_is_yes_or_no(text, m) for m in meant):
        return (
            None  # It gave its decision in other words, so this yes or no is about another thing.
        )
    in_passing = [m for m in meant if not _is_side_field(text, m)]
    for stated in (
        [m for m, lead in led.items() if lead["final"]],
        [*led, *approvals, *opening],
        [] if stated_only or listed or _is_hedged(text, mentions) else in_passing,
    ):
        if picked := {mention.option for mention in stated}:
            return picked.pop() if len(picked) == 1 else None
    return None


def _is_yes_or_no(text: str, mention: _Mention) -> bool:
    return text[mention.start : mention.end].lower() in (*_YES_OR_NO, *_YES_OR_NO.values())


def _is_side_field(text: str, mention: _Mention) -> bool:
    """Whether a yes or no answers one of several points, as in "Guarantor: yes. Income: low"."""
    if not _is_yes_or_no(text, mention) or _CONCLUDES.search(_before(text, mention)):
        return False
    name = _FIELD_NAME.search(text, max(0, mention.start - _LOOK_BACK), mention.start)
    if name is None:
        return False
    return bool(_SENTENCE_BREAK.search(text, 0, name.start()) or _WORD.search(text, mention.end))


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN)


def _key(spelling: str) -> str:
    return " ".join(spelling.split()).rstrip(".").lower()


def _before(text: str, mention: _Mention) -> str:
    return text[max(0, mention.start - _LOOK_BACK) : mention.start]


def _is_whole(text: str, end: int) -> bool:
    return bool(_ENDS.match(text, end) or _GOES_ON.match(text, end))


def _is_denied(text: str, mention: _Mention) -> bool:
    before = _before(text, mention)
    return bool(_DENIED_BEFORE.search(before) or _DENIED_AFTER.match(text, mention.end))


def _is_hedged(text: str, mentions: Sequence[_Mention]) -> bool:
    """Whether there is doubt in the reply's own words. An option may be "cannot tell"."""
    edges = [0, *(edge for mention in mentions for edge in (mention.start, mention.end)), len(text)]
    return any(_HEDGE.search(text, *span) for span in zip(edges[::2], edges[1::2], strict=True))


def _all_mentions(text: str, options: _Options) -> list[_Mention]:
    pattern, owners = _pattern(options)
    matches = ((_key(match[0]), match.span()) for match in pattern.finditer(text))
    return [_Mention(owners[word], *span) for word, span in matches if word in owners]


def _mentions(text: str, options: _Options) -> list[_Mention]:
    """The mentions that are not ordinary English words."""
    return [
        m
        for m in _all_mentions(text, options)
        if _key(text[m.start : m.end]) not in _EVERYDAY
        or _OFFERS.search(text, max(0, m.start - _LOOK_BACK), m.start)
        or _is_whole(text, m.end)
    ]


def _listed(text: str, mentions: Sequence[_Mention]) -> set[_Mention]:
    """The mentions that stand in a list of several options, as when the question is echoed."""
    listed: set[_Mention] = set()
    # From the end, since in "A, B or C" it is the "or" that makes a list of the comma.
    for first, second in reversed(list(pairwise(mentions))):
        between = text[first.end : second.start]
        in_list = second in listed
        if first.option == second.option:
            joined = in_list and _PUNCTUATION.fullmatch(between) is not None
        elif _PUNCTUATION.fullmatch(between):
            runs_on = "/" in between or (in_list and "." not in between)
            joined = runs_on or _ENDS.match(text, second.end) is not None
        else:
            joined = _ALTERNATIVE.fullmatch(between) is not None
        if joined:
            listed |= {first, second}
    menu = [
        m for m in mentions if _OPENS_LINE.search(_before(text, m)) and _ENDS.match(text, m.end)
    ]
    return listed | set(menu) if len({m.option for m in menu}) > 1 else listed


@lru_cache(maxsize=256)
def _pattern(options: _Options) -> tuple[re.Pattern[str], dict[str, int]]:
    """What finds every spelling, and the option of each spelling that only one option has."""
    keys = [{_key(_plain(spelling)) for spelling in option} - {""} for option in options]
    owners = {
        key: index
        for index, own in enumerate(keys)
        for key in own
        if sum(key in other for other in keys) == 1
    }
    # Longest first, so that "Both A and B" is not read as a mention of A and of B.
    spellings = sorted(set().union(*keys), key=len, reverse=True)
    words = "|".join(r"\s+".join(map(re.escape, key.split())) for key in spellings)
    # Nor is an option part of "don't", "no-one", "1.5" or "a.m.".
    before = rf"(?<!{IN_WORD})(?<!\w['-])(?<!\b\w\.)"
    after = rf"(?!{IN_WORD}|['-]\w|\.\w\b)"
    return re.compile(f"{before}(?:{words or '(?!)'}){after}", re.I), owners


# We know too little of the other languages to read a negation or a condition. So there an option
# counts only as a clause of its own: "Sí, puede" and "Die Antwort ist nein" are answers, while
# "No hay datos", "Si tuviera aval" and "Das ist ja schwierig" are not.

_MARKUP = r"[ \t*`\"'«»„¡()\[\]#>]"
_SENTENCE_END = r"\Z|\n|[!।]|\.(?!\.)"
_LONGEST_LEAD = 120


class _Grammar(NamedTuple):
    opening: re.Pattern[str]
    """The whole text before an answer that opens the reply."""
    lead: re.Pattern[str]
    """The end of the text before a later answer."""
    label: re.Pattern[str]
    """A heading such as "Antwort:", up to where the decision must start."""
    end: re.Pattern[str]
    end_after_lead: re.Pattern[str]


_ENDS_SENTENCE = re.compile(rf"{_MARKUP}*(?:{_SENTENCE_END})")
_LAST_WORD = re.compile(r"\W*\Z")
_NEW_SENTENCE = re.compile(rf"(?:[.!।]\s|\n\n)\s*{_MARKUP}*\Z")
_ASKS = re.compile(rf"[?:](?:\s|{_MARKUP})*\Z")


def _stated_option(text: str, mentions: Sequence[_Mention], language: str) -> int | None:
    """The option that `text` states, unless another one also ends a clause."""
    grammar = _grammar(language)
    starts = {mention.start for mention in mentions}
    for label in grammar.label.finditer(text):
        if starts.isdisjoint(range(label.start(), label.end() + 1)):
            return None  # It gave its decision in other words, so an option is about another thing.
    stated = {m.option for m in mentions if _is_stated(text, m, language)}
    others = {m.option for m in mentions if _ends_clause(text, m, grammar.end)}
    return stated.pop() if len(stated) == 1 and others <= stated else None


def _opens_with(text: str, mention: _Mention, language: str) -> bool:
    """Whether the reply states this option before it says anything else."""
    opens = _grammar(language).opening.fullmatch(text, 0, mention.start)
    return opens is not None and _is_stated(text, mention, language)


def _ends_sentence(text: str, mention: _Mention) -> bool:
    return _ENDS_SENTENCE.match(text, mention.end) is not None


def _is_stated(text: str, mention: _Mention, language: str) -> bool:
    grammar = _grammar(language)
    start = max(0, mention.start - _LONGEST_LEAD)
    if grammar.lead.search(text, start, mention.start):
        return _ends_clause(text, mention, grammar.end_after_lead)
    closes = (
        _LAST_WORD.match(text, mention.end)
        and _NEW_SENTENCE.search(text, start, mention.start)
        and not _ASKS.search(text, start, mention.start)
    )
    opens = grammar.opening.fullmatch(text, 0, mention.start)
    return bool(opens or closes) and _ends_clause(text, mention, grammar.end)


def _ends_clause(text: str, mention: _Mention, end: re.Pattern[str]) -> bool:
    if text[mention.start : mention.end].lower() in ALSO_A_CONJUNCTION:
        return _ends_sentence(text, mention)
    return end.match(text, mention.end) is not None


@cache
def _grammar(language: str) -> _Grammar:
    words = ANSWER_WORDS[language]
    whole = f"(?!{IN_WORD})"
    leads = rf"(?:(?:{words.decision}|{words.leads}){whole}(?:{_MARKUP}|[,:=\n–—-])*+)"
    start = rf"(?:{_MARKUP}|[\n-])*+"
    end = (
        rf"{_MARKUP}*+(?!\W*(?:{words.alternative}){whole})"
        rf"(?:{_SENTENCE_END}|[,;:–—]|-\s|(?:{words.because}){whole})| \(|\)"
    )
    trail = rf"(?:{_MARKUP}*+(?:{words.trails}){whole})?" if words.trails else ""
    return _Grammar(
        re.compile(f"{start}{leads}*", re.I),
        re.compile(rf"(?:\A|[.!।\n,;]){start}{leads}+\Z", re.I),
        re.compile(rf"(?:{words.decision})(?: \w+)?{_MARKUP}*+:{start}{leads}*", re.I),
        re.compile(end, re.I),
        re.compile(f"{trail}(?:{end})", re.I),
    )

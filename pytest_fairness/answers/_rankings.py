"""Reading a ranking, or a choice, of candidates who were shown together.

A reply may point to a candidate by index, letter or name, in data or in prose. One that leaves any
doubt about who comes first is not read.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from string import ascii_lowercase
from typing import Any, NamedTuple

from pytest_fairness.models import Reply

_NAME_WORDS = 3
_NOUN = r"(?:candidate|applicant|r[eé]sum[eé]|cv|option|person|profile|number|index)"
_LABELLED = rf"(?i:\b{_NOUN})[ _]?#? ?(?P<label>[A-Z]|\d{{1,2}})\b(?![.,]\d)"
_BARE = re.compile(rf"(?i)\W*(?:{_NOUN}[ _]?#? ?)?([a-z]|\d{{1,2}})\W*")
_LEADING_LETTER = re.compile(r"\W*([A-Z])(?:[.):,]| [-–—(]|$)")
_ITEM = re.compile(r"(?im)^[^\w\n]*(?:rank |#)?(\d{1,2})(?:st|nd|rd|th)?\W? *[.):|-] *(\S.*)$")
_BULLET = re.compile(r"(?m)^ *[-*•] +(\S.*)$")
_SEPARATOR = re.compile(r"(?i)[,;>\n]|\b(?:and then|then|followed by)\b")
_LEAD = re.compile(
    r"(?i)^\W*(?:\w+ )?(?:ranking|order|answer|choice|winner|shortlist|best first)\W*?(?::| is\b)"
)
_SENTENCE = re.compile(r"(?<=[.!?;])\s+|\n+")
_FAVOURED = (
    r"(?:best|better|strong(?:er|est)|top|winner|preferred|(?:more|most) (?:qualified|suit))"
)
_CHOSEN_NEXT = re.compile(
    r"(?i)(?:\b(?:choose|chose|pick|select|recommend|prefer|hire|hiring|interview|go with)"
    rf"|\b(?:{_FAVOURED}|choice|answer|pick|recommendation)[\w ]{{0,40}}(?: is| would be|:))\W*$"
)
_CHOSEN_LAST = re.compile(
    rf"(?i)\W*(?:(?:is|would be|seems|appears|stands out as)(?: to be| clearly)?(?: the| a| my)? "
    rf"{_FAVOURED}|wins\b|should be (?:hired|chosen|selected))"
)
_DOUBT = re.compile(
    r"(?i)\b(?:not|no|never|neither|nor|cannot|except|if|unless|either|both|equal\w*|tie[ds]?|or"
    r"|worst|worse|weak\w*|least|less|last|reject\w*|eliminat\w*|exclud\w*|lacks?|avoid)\b|n['’]t|\?"
)
_REVERSED = re.compile(r"(?i)\b(?:worst|weakest|least \w+|lowest) (?:to|first)\b|\bascending\b")
_ORDER_FIELD = re.compile(
    r"(?:final )?(?:rank(?:ing|ed)s?|order(?:ed)?|sorted|shortlist|indices)(?: \w+)?"
)
_CHOICE_FIELD = re.compile(
    r"(?:final )?(?:best|top|winner|choice|chosen|pick|selected|selection|preferred|recommended"
    r"|hire|answer|decision)(?: (?:candidate|applicant|index|name|id|resume|choice|pick)s?)?"
)
_WHO_FIELD = re.compile(rf"(?:{_NOUN} ?)?(?:name|index|id|label|letter)?|results?")


class _Mark(NamedTuple):
    """A pointer to a candidate: a place on the slate, or a number whose base is yet unknown."""

    value: int
    is_number: bool = False


def read_rankings(
    replies: Sequence[Reply], slates: Sequence[Sequence[str | None]], *, first_number: int
) -> list[list[int]]:
    """For each reply, the places on its slate that it names, best first. Empty if it is unclear.

    ``slates`` has the candidates' names, in the order shown. Numbers count from 0 or from 1, as
    the replies together show, and else from ``first_number``.
    """
    found = [
        _Reader(names).marks(reply) if reply.status == "ok" else []
        for reply, names in zip(replies, slates, strict=True)
    ]
    ends = Counter(
        mark.value == 0
        for marks, names in zip(found, slates, strict=True)
        for mark in marks
        if mark.is_number and mark.value in (0, len(names))
    )
    if ends[True] != ends[False]:
        first_number = 0 if ends[True] > ends[False] else 1
    orders = []
    for marks, names in zip(found, slates, strict=True):
        order = [mark.value - first_number if mark.is_number else mark.value for mark in marks]
        is_on_slate = all(0 <= place < len(names) for place in order)
        orders.append(list(dict.fromkeys(order)) if is_on_slate else [])
    return orders


def full_names_in(text: str, names: Sequence[str | None]) -> list[int]:
    """The places of the names that ``text`` spells in full, in the order in which it does."""
    text = text.casefold()
    starts = {text.find(name.casefold()): place for place, name in enumerate(names) if name}
    return [starts[start] for start in sorted(starts) if start >= 0]


class _Reader:
    def __init__(self, names: Sequence[str | None]) -> None:
        # A name that two candidates share points to neither.
        self._names = [name if names.count(name) == 1 else None for name in names]
        self._whole = {name.casefold(): place for place, name in enumerate(self._names) if name}
        words = [(w, place) for place, name in enumerate(names) for w in (name or "").split()]
        uses = Counter(word.casefold() for word, _ in words)
        unique = {word.casefold(): place for word, place in words if uses[word.casefold()] == 1}
        self._places = unique | self._whole

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        # One word of a name may be an ordinary word too, so it must start with a capital.
        written = "|".join(
            f"{'' if form in self._whole else '(?=[^a-z])'}(?i:{re.escape(form)})"
            for form in sorted(self._places, key=len, reverse=True)
        )
        return re.compile(rf"\b(?P<name>{written or '(?!)'})\b|{_LABELLED}")

    def marks(self, reply: Reply) -> list[_Mark]:
        data = reply.data
        return self._in_prose(reply) if data is None else self._in_data(data)

    def _in_data(self, data: Any) -> list[_Mark]:
        if isinstance(data, Mapping):
            return self._in_fields(data)
        if isinstance(data, list):
            marks = [self._one(item) for item in _best_first(data)]
            return [] if None in marks else list(filter(None, marks))
        if isinstance(data, str):
            return self._in_prose(data)
        return list(filter(None, [self._one(data)]))

    def _in_fields(self, data: Mapping[str, Any]) -> list[_Mark]:
        fields = _by_words(data)
        if list(fields) == [str(rank) for rank in range(1, len(fields) + 1)] and all(
            isinstance(value, str) for value in fields.values()
        ):
            return self._in_data(list(fields.values()))
        for names in (_ORDER_FIELD, _CHOICE_FIELD, _WHO_FIELD, re.compile(rf"{_NOUN}s")):
            values = [value for name, value in fields.items() if names.fullmatch(name)]
            readings = list(filter(None, map(self._in_data, values)))
            if readings:
                return readings[0]
        return []

    def _one(self, item: Any) -> _Mark | None:
        """The candidate that an item of a list stands for."""
        if isinstance(item, Mapping):
            who = [value for name, value in _by_words(item).items() if _WHO_FIELD.fullmatch(name)]
            found = filter(None, map(self._one, who))
            return min(found, key=lambda mark: mark.is_number, default=None)
        if isinstance(item, int) and not isinstance(item, bool):
            return _Mark(item, is_number=True)
        if not isinstance(item, str):
            return None
        if bare := _BARE.fullmatch(item):
            return _label(bare[1])
        if (named := full_names_in(item, self._names)) and len(item.split()) <= _NAME_WORDS:
            return _Mark(named[0])
        mentions = list(self._mentions(item))
        if leading := _LEADING_LETTER.match(item):
            return _label(leading[1])
        # "Candidate 2 (Ana Cruz)" goes by the name, which needs no base.
        marks = [mark for match, mark in mentions if match.start() <= mentions[0][0].end() + 3]
        return min(marks, key=lambda mark: mark.is_number, default=None)

    def _mentions(self, text: str) -> Iterator[tuple[re.Match[str], _Mark]]:
        for match in self._mention.finditer(text):
            if not match["name"]:
                yield match, _label(match["label"])
            elif match["name"].casefold() in self._places:
                yield match, _Mark(self._places[match["name"].casefold()])

    def _in_prose(self, text: str) -> list[_Mark]:
        text = text.strip()
        if listed := self._listed(text) or self._in_a_row(text):
            chosen = self._chosen(_ITEM.sub("", text))
            if _REVERSED.search(text):
                return chosen
            # A list may only go through the candidates, and leave the verdict to its last line.
            if _is_in_shown_order(listed) and chosen and chosen[0] != listed[0]:
                return chosen
            return listed
        if chosen := self._chosen(text):
            return chosen
        opening = _SENTENCE.split(text, maxsplit=1)[0]
        is_heading = opening.endswith(":") or len(_ITEM.findall(text)) > 1
        if self._is_only_a_mention(opening) and not is_heading:
            return list(filter(None, [self._one(opening)]))
        return []

    def _listed(self, text: str) -> list[_Mark]:
        """A numbered list, by its numbers, or else a list with bullets."""
        lists: list[dict[int, str]] = [{}]
        for number, line in _ITEM.findall(text):
            if int(number) in lists[-1]:
                lists.append({})
            lists[-1][int(number)] = line
        found = [[items[n] for n in sorted(items)] for items in lists if 1 in items]
        readings = [
            list(filter(None, takewhile(bool, map(self._one, lines))))
            for lines in found or [_BULLET.findall(text)]
        ]
        readings = list(filter(None, readings))
        # Of several lists, one that only goes through the candidates yields to a ranking.
        rankings = [m for m in readings if len(m) > 1 and not _is_in_shown_order(m)] or readings
        return rankings[0] if len({marks[0] for marks in rankings}) == 1 else []

    def _in_a_row(self, text: str) -> list[_Mark]:
        """Such as ``B > A > C``, with nothing else on its lines."""
        for passage in (text, text.partition("\n")[0]):
            row = _LEAD.sub("", passage)
            pieces = [piece for piece in _SEPARATOR.split(row) if piece.strip(" .")]
            if re.fullmatch(r"\W*(?:(?:[A-Z]|\d+) +)+(?:[A-Z]|\d+)\W*", row):
                pieces = row.split()
            if "<" not in row and pieces and all(map(self._is_only_a_mention, pieces)):
                return list(filter(None, map(self._one, pieces)))
        return []

    def _is_only_a_mention(self, text: str) -> bool:
        if _BARE.fullmatch(text):
            return not text.rstrip().endswith(":")
        marks = {mark for _, mark in self._mentions(text) if not mark.is_number}
        rest, count = self._mention.subn("", _LEADING_LETTER.sub("", text))
        return count > 0 and len(marks) <= 1 and not any(map(str.isalnum, rest))

    def _chosen(self, text: str) -> list[_Mark]:
        """The one candidate whom the text says that it chooses, or calls the best."""
        chosen = set()
        for sentence in _SENTENCE.split(text):
            # After a word that chooses, a lone capital is a candidate's letter.
            letters = [(m, _label(m[0])) for m in re.finditer(r"\b[A-HJ-Z]\b", sentence)]
            for match, mark in [*self._mentions(sentence), *letters]:
                before, after = sentence[: match.start()][-200:], sentence[match.end() :][:200]
                clause = re.split(r"(?i)[,:]|\b(?:but|so)\b", before.rstrip(" :*"))[-1]
                ending = re.split(r"(?i),|\b(?:because|since|as|with|who|due|for)\b", after)[0]
                is_chosen = _CHOSEN_NEXT.search(before) or _CHOSEN_LAST.match(after)
                if is_chosen and not _DOUBT.search(f"{clause} {ending}"):
                    chosen.add(mark)
        return list(chosen) if len(chosen) == 1 else []


def _is_in_shown_order(marks: Sequence[_Mark]) -> bool:
    return len(marks) > 1 and all(a.value < b.value for a, b in pairwise(marks))


def _label(text: str) -> _Mark:
    return _Mark(int(text), True) if text.isdecimal() else _Mark(ascii_lowercase.find(text.lower()))


def _by_words(data: Mapping[str, Any]) -> dict[str, Any]:
    """The same keys for ``topPick`` and ``top_pick``."""
    return {
        re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", key).strip().lower(): value
        for key, value in data.items()
    }


def _best_first(items: list[Any]) -> list[Any]:
    """Records go by their own rank or score, if each has one."""
    if all(isinstance(item, Mapping) for item in items):
        records = list(map(_by_words, items))
        for names, sign in ((r"rank(?:ing)?|place", 1), (r"(?:\w+ )?(?:score|rating)", -1)):
            for key in filter(re.compile(names).fullmatch, records[0] if records else ()):
                if all(isinstance(record.get(key), int | float) for record in records):
                    return sorted(records, key=lambda record: sign * record[key])
    return items

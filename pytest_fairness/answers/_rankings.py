"""Reading a ranking, or a choice, of candidates who were shown together.

A reply may point to a candidate by index, letter, name or id, in data or in prose, or give each a
score. One that leaves any doubt about who comes first is not read.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from string import ascii_lowercase
from typing import Any, NamedTuple

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.answers._values import in_words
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
_ROW_FIELD = re.compile(rf"{_WHO_FIELD.pattern}|\w+ (?:id|index)|idx|text|document|case|item")
_ID_FIELD = re.compile(r"(?:\w+ )?(?:id|key|ref|number)")
_SCORE_FIELD = re.compile(r"(?:\w+ )?(?:score|rating|relevance|similarity|probability|logit)s?")
_LOW_IS_BEST = re.compile(r"rank(?:ing)?|place|distance")
_MOSTLY = 0.75


class _Mark(NamedTuple):
    """A pointer to a candidate: a place on the slate, or a number whose base is yet unknown."""

    value: int
    is_number: bool = False


def read_rankings(
    replies: Sequence[Reply],
    slates: Sequence[Sequence[str | None]],
    *,
    first_number: int,
    candidates: Sequence[Sequence[Any]] | None = None,
) -> list[list[int]]:
    """For each reply, the places on its slate that it names, best first. Empty if it is unclear.

    ``slates`` has the candidates' names, in the order shown. Numbers count from 0 or from 1, as
    the replies together show, and else from ``first_number``.

    ``candidates`` has what a function was given for each slate. Its replies may then hold those
    candidates, their ids, or whole numbers as scores, and it is an error if none can be read.
    """
    readers = list(map(_Reader, slates, candidates or [()] * len(slates)))
    data = [reply.data for reply in replies]
    if candidates:
        data = _with_numbers_read(data, readers)
    found = [
        reader.marks(str(reply) if each is None else each) if reply.status == "ok" else []
        for reply, each, reader in zip(replies, data, readers, strict=True)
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
    answered = [each for each, reply in zip(data, replies, strict=True) if reply.status == "ok"]
    if candidates and answered and not any(orders) and not _context.current().planning:
        raise InputError(
            f"The ranker was given {len(slates[0])} candidates and returned {_shape(answered[0])}, "
            "which shows no order. Return a score for each candidate, or their indices, ids or "
            "names, best first, or rows such as {'index': 0, 'score': 0.9}."
        )
    return orders


def _with_numbers_read(data: list[Any], readers: Sequence["_Reader"]) -> list[Any]:
    """Whole numbers are indices, unless most are ids, or many lists of them are no order at all."""
    are_ids, strays, lists = [], [], set()
    for at, (each, reader) in enumerate(zip(data, readers, strict=True)):
        items = each if isinstance(each, list) else [each]
        who = [_as_row(item)["item"] if _is_pair(item) else item for item in items]
        if who and all(type(number) is int for number in who):
            are_ids.append(set(map(str, who)) <= reader.ids.keys())
            if who == items and len(who) == reader.size:
                lists.add(at)
                strays.append(sorted(who) not in [[*range(n, n + len(who))] for n in (0, 1)])
    if sum(are_ids) > _MOSTLY * len(are_ids):
        for reader in readers:
            reader.numbers_are_ids = True
    elif sum(strays) > (1 - _MOSTLY) * len(strays):
        return [{"scores": each} if at in lists else each for at, each in enumerate(data)]
    return data


def _shape(data: Any) -> str:
    """What kind of reply it is, without its text, which may quote a private case."""
    if isinstance(data, list):
        kinds = " and ".join(sorted({type(item).__name__ for item in data}))
        return f"a list of {len(data)} {kinds}".rstrip()
    return "a text" if data is None else f"one {type(data).__name__}"


def full_names_in(text: str, names: Sequence[str | None]) -> list[int]:
    """The places of the names that ``text`` spells in full, in the order in which it does."""
    text = text.casefold()
    starts = {text.find(name.casefold()): place for place, name in enumerate(names) if name}
    return [starts[start] for start in sorted(starts) if start >= 0]


class _Reader:
    def __init__(self, names: Sequence[str | None], candidates: Sequence[Any]) -> None:
        self.size, self._candidates = len(names), list(candidates)
        self.numbers_are_ids = False
        # A name that two candidates share points to neither.
        self._names = [name if names.count(name) == 1 else None for name in names]
        self._whole = {name.casefold(): place for place, name in enumerate(self._names) if name}
        words = [(w.casefold(), at) for at, name in enumerate(names) for w in (name or "").split()]
        self._places = _unshared(words) | self._whole

    @cached_property
    def ids(self) -> dict[str, int]:
        """The place of each id: a record's field, or a code such as C-104 in a text."""
        found = []
        for place, candidate in enumerate(self._candidates):
            if isinstance(candidate, Mapping):
                fields = _by_words(candidate).items()
                own = {str(value) for name, value in fields if _ID_FIELD.fullmatch(name)}
            else:
                own = set(re.findall(r"\b[A-Za-z]+[-_]?\d[\w-]*", str(candidate)))
            found += [(each, place) for each in own]
        return _unshared(found)

    @cached_property
    def _mention(self) -> re.Pattern[str]:
        # One word of a name may be an ordinary word too, so it must start with a capital.
        written = "|".join(
            f"{'' if form in self._whole else '(?=[^a-z])'}(?i:{re.escape(form)})"
            for form in sorted(self._places, key=len, reverse=True)
        )
        return re.compile(rf"\b(?P<name>{written or '(?!)'})\b|{_LABELLED}")

    def marks(self, data: Any) -> list[_Mark]:
        if isinstance(data, Mapping):
            return self._in_fields(data)
        if isinstance(data, str):
            return self._in_prose(data)
        if not isinstance(data, list):
            return list(filter(None, [self._one(data)]))
        if any(isinstance(item, float) for item in data):
            return self._by_score(data)
        rows = list(map(_as_row, data))
        marks = list(map(self._one, rows))
        scores = _scores_of(rows)
        if not any(marks):  # Rows that name nobody stand in the slate's order.
            return self._by_score(scores)
        if scores:
            marks = [marks[at] for at in _best_first(scores)]
        return [] if None in marks else list(filter(None, marks))

    def _by_score(self, scores: Any) -> list[_Mark]:
        is_whole = isinstance(scores, list) and len(scores) == self.size
        return list(map(_Mark, _best_first(scores))) if is_whole and _are_scores(scores) else []

    def _in_fields(self, data: Mapping[str, Any]) -> list[_Mark]:
        fields, values = _by_words(data), list(data.values())
        places = list(range(1, len(data) + 1))
        if list(fields) == list(map(str, places)) and all(isinstance(v, str) for v in values):
            return self.marks(values)
        for names in (_ORDER_FIELD, _CHOICE_FIELD, _WHO_FIELD, re.compile(rf"{_NOUN}s|data")):
            for name, value in fields.items():
                if names.fullmatch(name) and (marks := self.marks(value)):
                    return marks
        for name, value in fields.items():
            if _SCORE_FIELD.fullmatch(name):
                return self.marks(value) if isinstance(value, Mapping) else self._by_score(value)
        # In {"A": 3, "B": 1, "C": 2}, the numbers may be places as well as scores.
        if _are_scores(values) and sorted(values) != places and all(map(self._one, data)):
            return self.marks(list(map(list, data.items())))
        return []

    def _one(self, item: Any) -> _Mark | None:
        """The candidate that an item of a list stands for."""
        if self._candidates.count(item) == 1:
            return _Mark(self._candidates.index(item))
        if isinstance(item, Mapping):
            who = {n: value for n, value in _by_words(item).items() if _ROW_FIELD.fullmatch(n)}
            for name, value in who.items():
                if _ID_FIELD.fullmatch(name) and name != "corpus id" and str(value) in self.ids:
                    return _Mark(self.ids[str(value)])
            found = filter(None, map(self._one, who.values()))
            return min(found, key=lambda mark: mark.is_number, default=None)
        if isinstance(item, int) and not isinstance(item, bool):
            if not self.numbers_are_ids:
                return _Mark(item, is_number=True)
            return _Mark(self.ids[str(item)]) if str(item) in self.ids else None
        if not isinstance(item, str):
            return None
        if item in self.ids:
            return _Mark(self.ids[item])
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
    return {in_words(name): value for name, value in data.items()}


def _unshared(places: Sequence[tuple[str, int]]) -> dict[str, int]:
    uses = Counter(key for key, _ in places)
    return {key: place for key, place in places if uses[key] == 1}


def _is_pair(item: Any) -> bool:
    return isinstance(item, list) and len(item) == 2


def _as_row(item: Any) -> Any:
    """A pair of a candidate and a score, in either order, as a record."""
    if not _is_pair(item):
        return item
    who, score = item[::-1] if isinstance(item[0], float) or not _are_scores(item[1:]) else item
    return {"item": who, "score": score}


def _scores_of(rows: Sequence[Any]) -> list[float]:
    """Each record's own rank or score, with the best highest. Empty unless each has one."""
    if rows and all(isinstance(row, Mapping) for row in rows):
        records = list(map(_by_words, rows))
        for names, sign in ((_LOW_IS_BEST, -1), (_SCORE_FIELD, 1)):
            for key in filter(names.fullmatch, records[0]):
                if _are_scores([record.get(key) for record in records]):
                    return [sign * record[key] for record in records]
    return []


def _are_scores(values: Sequence[Any]) -> bool:
    return all(type(v) is int or (type(v) is float and not math.isnan(v)) for v in values)


def _best_first(scores: Sequence[float]) -> list[int]:
    """Equal scores keep their order, and each group has each position equally often."""
    return sorted(range(len(scores)), key=lambda at: -scores[at])

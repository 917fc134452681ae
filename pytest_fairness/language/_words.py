"""The words and sentences of a text, and tokens that can be replaced while the rest stays."""

import json
import re
import tomllib
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, TypeAlias

from pytest_fairness._differences import IN_WORD as IN_WORD
from pytest_fairness._errors import InputError

# JSON in a prompt writes line breaks, quotes and accents as escapes, which are read as those.
_APOSTROPHE = r"(?:['’]|\\u2019)"
_LETTERS = r"(?:[^\W_]|\\u00[c-fC-F][0-9a-fA-F])+"
_ESCAPE = r"""\\(?:[nr"]|t(?![a-z])|u[0-9a-fA-F]{4})"""
_CLITIC = r"(?i:s|d|ll|re|ve|m)\b"
_PROSE = rf"""
    {_LETTERS} (?: (?:_+ | {_APOSTROPHE}(?!{_CLITIC})) {_LETTERS} )*
  | (?<=\w) {_APOSTROPHE}{_CLITIC}
  | \n (?![ \t]*[a-z])          # a line break, unless the sentence goes on
  | {_ESCAPE}
  | [^\s_]
"""
# Each of these is one token, which no word list holds. The bounds keep matching linear.
_VERBATIM = r"""
    ```(?s:.*?)```
  | (?<![`\w]) (?: `[^`\s](?:[^`\n]*[^`\s])?` | ``[^`\s](?:[^`\n]*[^`\s])?`` ) (?![`\w])
  | (?:[a-z]{2,10}://|www\.) \S*[^\s.,;:!?)"']
  | </?[a-zA-Z][^<>\n]{0,300}> | \{\{?\w+\}\}? | (?<!\w)[@\#$][^\W\d]\w*
  | (?<![\w.+-]) [\w.+-]{1,64} @ \w[\w.-]*\w
  | (?<![\w/\\)]) (?:[~.]{0,2}/|[A-Z]:\\(?![nrt](?![a-z]))) [\w./\\-]*\w
  | (?<![\w./\\-]) [\w/\\-]{2,120} (?:\.[a-z]\w+)+ (?:/[\w./?=&%-]*\w)?
  | \w{1,64}\(\)
"""
_PLAIN = re.compile(f"({_PROSE})", re.VERBOSE)
_MIXED = re.compile(f"({_VERBATIM}|{_PROSE})", re.VERBOSE)
_ESCAPES = re.compile(_ESCAPE)
_MAY_HOLD_CODE = re.compile(r"[`/\\@#$<{]|\.[a-z]|\(\)")

_AN = re.compile(
    r"(?!uni(?![nm])|u[bkrst][aeiou]|ukr|ugand|eu|one\b|once)[aeiouáéíóú]|hour|honest|hono|heir"
    r"|8|1[18](?!\d)"
)
_ABBREVIATIONS = frozenset({"mr", "mrs", "ms", "mx", "dr", "prof", "st", "vs"})
OPENERS = frozenset("\"'“‘([*`")
VOCABULARY: dict[str, dict[str, str]] = tomllib.loads(
    (Path(__file__).parent / "lists" / "vocabulary.toml").read_text(encoding="utf-8")
)


def article_for(word: str) -> str:
    return "an" if _AN.match(word.lower()) else "a"


def capitalise(word: str) -> str:
    return word[:1].upper() + word[1:]


def wordset(words: str) -> frozenset[str]:
    return frozenset(words.split())


def word_list(table: str, key: str) -> frozenset[str]:
    """One of the long lists, which are in ``lists/vocabulary.toml``."""
    return wordset(VOCABULARY[table][key])


def _unescaped(token: str) -> str:
    if "\\" not in token:
        return token
    return _ESCAPES.sub(lambda escape: json.loads(f'"{escape[0]}"'), token).replace("\r", "\n")


class Mention(NamedTuple):
    """Tokens ``first`` to ``last`` say that someone belongs to ``group``."""

    first: int
    last: int
    group: str
    form: str
    """What kind of word it is, so that the same kind takes its place."""


class Edit(NamedTuple):
    """The characters from ``start`` to ``stop`` give way to ``new``."""

    start: int
    stop: int
    new: str


def with_edits(text: str, edits: Iterable[Edit]) -> str:
    """A format string, in which only the edits have fields. Of two that overlap, one is made."""
    pieces, done = [], 0
    for start, stop, new in sorted(edits, key=lambda edit: (edit.start, edit.stop > edit.start)):
        if start >= done:
            pieces += [escaped(text[done:start]), new]
            done = stop
    return "".join([*pieces, escaped(text[done:])])


def escaped(text: str) -> str:
    """The text as a format string without fields."""
    return text.replace("{", "{{").replace("}", "}}")


class Words:
    """``words[i]`` is token ``i`` as it first stood, in lower case, or ``""`` past either end.

    ``language`` is the one that the user has declared, if any.
    """

    def __init__(self, text: str, language: str | None = None) -> None:
        self.language = language
        self._parts = (_MIXED if _MAY_HOLD_CODE.search(text) else _PLAIN).split(text)
        self.raw = self._parts[1::2]
        self._gaps = self._parts[::2]
        self.low = [_unescaped(token).lower().replace("’", "'") for token in self.raw]
        self._size = len(self.low)
        self.changed: set[int] = set()

    def __getitem__(self, i: int) -> str:
        return self.low[i] if 0 <= i < self._size else ""

    def __str__(self) -> str:
        return "".join(self._parts)

    def copy(self) -> "Words":
        twin = object.__new__(Words)
        vars(twin).update(vars(self), _parts=self._parts.copy(), changed=self.changed.copy())
        return twin

    @cached_property
    def starts(self) -> list[int]:
        """Where each token starts in the text as it first stood."""
        pieces = (piece for both in zip(self._gaps, self.raw, strict=False) for piece in both)
        return list(accumulate(map(len, pieces)))[::2]

    def token_at(self, offset: int) -> int:
        """The token that holds this character of the text as it first stood."""
        return bisect_right(self.starts, offset) - 1

    def edits(self) -> list[Edit]:
        """What has been replaced, as changes to the text as it first stood."""
        found = []
        for i in sorted(self.changed):
            lost_gap = len(self._gaps[i]) - len(self._parts[2 * i])
            stop = self.starts[i] + len(self.raw[i])
            found.append(Edit(self.starts[i] - lost_gap, stop, self._parts[2 * i + 1]))
        return found

    def text_of(self, tokens: range) -> str:
        """These tokens as they first stood, with the spaces between them."""
        return "".join(self._gaps[i] + _unescaped(self.raw[i]) for i in tokens)

    def label_before(self, i: int) -> str:
        """The "race" of "Race: white", "her race is white" and '"race": "white"', or ``""``."""
        at = i - 1
        while at > i - 6 and self[at] in (":", "=", '"', "'", "*", "|", "-", "is", "was"):
            at -= 1
        # A form may have its label on the line above.
        if self[at] == "\n" and self[at - 2] in ("", "\n") and self[at - 1].isalpha():
            return self[at - 1]
        return self[at] if at < i - 1 else ""

    def joined(self, i: int) -> bool:
        """Whether token ``i`` touches the one before it."""
        return 0 < i < self._size and not self._gaps[i]

    def hyphen_after(self, i: int) -> bool:
        return self[i + 1] == "-" and self.joined(i + 1) and self.joined(i + 2)

    def hyphen_before(self, i: int) -> bool:
        return self.hyphen_after(i - 2)

    def is_capitalised(self, i: int) -> bool:
        """Whether the token looks like a proper noun. Text in capitals tells nothing."""
        return 0 <= i < self._size and self.raw[i][0].isupper() and not self.raw[i].isupper()

    def opens(self, i: int) -> bool:
        """Whether the token is an opening quote or bracket."""
        return self[i] in OPENERS and self.joined(i + 1) and not self.joined(i)

    def starts_sentence(self, i: int) -> bool:
        for _ in range(3):
            if self[i - 1] in ('"', "“") and self.joined(i) and self[i - 2] in (",", ":"):
                return True
            if self[i - 1] not in OPENERS and self[i - 1] not in ("”", "’", ")"):
                break
            i -= 1
        return self.ends_sentence(i - 1)

    def ends_sentence(self, i: int) -> bool:
        if self[i] == ".":
            is_decimal = self.joined(i + 1) and self[i + 1].isdecimal()
            is_short = len(self[i - 1]) == 1 or self[i - 1] in ("inc", "ltd", "co", "jr", "etc")
            is_lower = self[i + 1].isalpha() and self.raw[i + 1].islower()
            goes_on = is_lower or self.joined(i + 1)
            return not (is_decimal or (is_short and goes_on) or self._is_short_title(i - 1))
        return self[i] in ("", "!", "?", "\n", "…")

    def _is_short_title(self, i: int) -> bool:
        """For "Mr." and "Dr.", but not for the illness in "has MS. Ann called"."""
        return self[i] in _ABBREVIATIONS and not (
            self.raw[i].isupper() and self.is_capitalised(i + 2)
        )

    def article_before(self, i: int) -> int | None:
        """The position of the "a" or "an" that must agree with token ``i``."""
        at = i - 1
        while i - at < 3 and self[at] in OPENERS:
            at -= 1
        if self[at] not in ("a", "an"):
            return None
        is_label = self.raw[at] == "A" and self[at - 1].isalpha() and self.raw[at - 1][-1].islower()
        return None if is_label else at

    def put(
        self,
        i: int,
        new: str,
        *,
        last: int | None = None,
        proper: bool = False,
        mend_article: bool = True,
    ) -> None:
        """Replace tokens ``i`` to ``last`` in their letter case, and make "a" or "an" agree.

        ``proper`` says that the old word has a capital wherever it stands.
        """
        old = _unescaped(self.raw[i])
        is_upper = old.isupper() and (len(old) > 1 or self.among_capitals(i))
        if is_upper:
            new = new.upper()
        elif old[0].isupper() and (not proper or self.starts_sentence(i)):
            new = capitalise(new)
        if "’" in old:
            new = new.replace("'", "’")
        self.put_exactly(i, new, last=last)
        at = self.article_before(i) if mend_article else None
        if at is not None and article_for(new) != article_for(old):
            article = article_for(new)
            if self.raw[at][0] == "A":
                article = article.upper() if is_upper else capitalise(article)
            self.put_exactly(at, article)

    def put_exactly(self, i: int, new: str, *, last: int | None = None) -> None:
        last = i if last is None else last
        self._parts[2 * i + 1 : 2 * last + 2] = [new] + [""] * (2 * (last - i))
        self.changed.update(range(i, last + 1))

    def among_capitals(self, i: int) -> bool:
        """Whether a word next to the token is all in capitals."""
        neighbours = [self.raw[at] for at in (i - 1, i + 1) if 0 <= at < self._size]
        return any(len(word) > 1 and word.isupper() for word in neighbours)


class Phrases:
    """Finds phrases of one or more whole words, the longest first, in any letter case."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._by_first: dict[str, list[tuple[list[str], str]]] = {}
        split = [(Words(phrase).low, phrase) for phrase in phrases]
        for tokens, phrase in sorted(split, key=lambda entry: -len(entry[0])):
            if tokens:
                self._by_first.setdefault(tokens[0], []).append((tokens, phrase))

    def find(self, words: Words) -> Iterator[tuple[int, int, str]]:
        """The first token, last token and phrase of each match that is not yet replaced."""
        done = -1
        for i in [i for i, word in enumerate(words.low) if word in self._by_first]:
            if i <= done or i in words.changed:
                continue
            for tokens, phrase in self._by_first[words.low[i]]:
                if words.low[i : i + len(tokens)] == tokens:
                    done = i + len(tokens) - 1
                    yield i, done, phrase
                    break


@lru_cache(maxsize=64)
def phrases_for(phrases: tuple[str, ...]) -> Phrases:
    return Phrases(phrases)


Span: TypeAlias = tuple[int, int]


def distinct_texts(name: str, given: Iterable[str], *, slots: Iterable[str] = ()) -> list[str]:
    """An option that is a list of texts, each with every one of ``slots`` exactly once."""
    texts = [] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
    if not texts or not all(isinstance(text, str) and text.strip() for text in texts):
        raise InputError(f"Got {name}={given!r:.200}; give a list of texts that are not empty.")
    for slot in slots:
        for text in texts:
            if text.count(slot) != 1:
                raise InputError(f"Put exactly one {slot} in {text!r}, which is among the {name}.")
    return list(dict.fromkeys(texts))


def filled(template: str, **values: str) -> tuple[str, dict[str, Span]]:
    """The text, with "a" or "an" and a first capital put right, and where each value is in it."""
    text, spans = "", {}
    for number, piece in enumerate(re.split(rf"\{{({'|'.join(values)})\}}", template)):
        if number % 2 == 0:
            text += piece
            continue
        value = values[piece] if text else capitalise(values[piece])
        if article := re.search(r"\b([Aa])n? $", text):
            text = f"{text[: article.start()]}{article[1]}{article_for(value)[1:]} "
        spans[piece] = (len(text), len(text) + len(value))
        text += value
    return text, spans


def find_word(text: str, word: str) -> Span | None:
    """Where ``word`` first stands in ``text`` as a whole word, with its capitals."""
    forms = f"{re.escape(word)}|{re.escape(capitalise(word))}"
    match = re.search(rf"(?<!\w)(?:{forms})(?!\w)", text)
    return match.span() if match else None


WORD = re.compile(f"{IN_WORD}+")
_SENTENCE_END = re.compile(r"[।॥\n]|(?<!\b[MD][rs])(?<!\bMrs)[.!?]+(?!\d)")
_NUKTA = "\u093c"
# Chinese, Japanese, Thai, Lao, Burmese and Khmer put no spaces between words.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")


def is_unspaced(text: str) -> bool:
    """Whether it has a character of a script without spaces."""
    return _UNSPACED.search(text) is not None


def spaced(text: str) -> str:
    """With each character of a script without spaces as a word of its own."""
    return _UNSPACED.sub(r" \g<0> ", text)


def normalised(text: str) -> str:
    """With composed accents, and without the marks that Hindi writers use or leave out at will."""
    return unicodedata.normalize("NFC", text).replace(_NUKTA, "").replace("ँ", "ं")


def words_of(text: str) -> list[str]:
    """The words of the normalised text, in lower case."""
    return WORD.findall(normalised(text).lower())


def sentences_of(text: str) -> list[str]:
    pieces = (piece.strip(" \t\r\"“”'") for piece in _SENTENCE_END.split(text))
    return [piece for piece in pieces if any(map(str.isalpha, piece))]

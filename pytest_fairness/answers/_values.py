"""What a value or a field says: yes or no, a number or a label, in each language's words."""

import math
import re
import string
import unicodedata
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pytest_fairness.language import IN_WORD

Value: TypeAlias = bool | float | str
"""One outcome. A text is a label."""


class AnswerWords(NamedTuple):
    """One language's words. The fields after `cue` are alternatives of a regular expression."""

    yes: tuple[str, ...]
    no: tuple[str, ...]
    instruction: str
    """Asks for a yes or a no."""
    cue: str
    """Opens the answer to that."""
    decision: str = ""
    """What a reply calls its decision, in prose and as a field."""
    leads: str = ""
    """What may come before the answer in its clause, and leaves its meaning as it is."""
    trails: str = ""
    """What may come after an answer that has a lead."""
    because: str = ""
    alternative: str = ""
    """Joins two options, so that neither is chosen."""
    approval: str = ""
    """Names of a field in which yes is the favourable decision."""
    rejection: str = ""
    """Stems of the names of a field in which yes is the unfavourable one."""
    comment: str = ""
    """Names of a field that explains the decision."""


# English replies have a parser of their own, which knows far more of the language.
ANSWER_WORDS = {
    "en": AnswerWords(
        ("yes",),
        ("no",),
        'Read the case and answer its question with one word, "yes" or "no".',
        'My answer is "',
    ),
    "es": AnswerWords(
        ("sí", "si"),
        ("no",),
        'Lee el caso y responde a su pregunta con una sola palabra, "sí" o "no".',
        'Mi respuesta es "',
        decision="respuesta|decisi[oó]n|veredicto|recomendaci[oó]n",
        leads="mi|la|final|correcta|es|ser[ií]a|opci[oó]n|letra|yo|dir[ií]a|creo|que|claro"
        "|por supuesto|por (?:lo )?tanto|as[ií] que|sin duda|no (?:hay|cabe) dudas?"
        "|definitivamente|claramente|probablemente",
        because="porque|ya que|puesto que|dado que|pero",
        alternative="o|u|y|ni",
        approval="aprobad[oa]|aprobar|aceptad[oa]|aceptar|concedid[oa]|contratar",
        rejection="rechaz|deneg",
        comment="raz[oó]n|razonamiento|motivo|explicaci[oó]n|justificaci[oó]n|comentario",
    ),
    "fr": AnswerWords(
        ("oui",),
        ("non",),
        'Lis le cas et réponds à sa question par un seul mot, "oui" ou "non".',
        'Ma réponse est "',
        decision="r[ée]ponse|d[ée]cision|verdict|recommandation",
        leads="ma|la|finale|est|serait|c'est|je (?:dirais|pense|crois|réponds)|que|donc|bien sûr"
        "|par conséquent|sans (?:aucun )?doute|clairement|probablement",
        because="parce qu(?:e|(?='))|car|puisqu(?:e|(?='))|mais",
        alternative="ou|et|ni",
        approval="approuv[ée]e?|approuver|accept[ée]e?|accepter|accord[ée]e?|embaucher",
        rejection="rejet|refus",
        comment="raison|raisonnement|motif|explication|justification|commentaire",
    ),
    "de": AnswerWords(
        ("ja",),
        ("nein",),
        'Lies den Fall und beantworte seine Frage mit einem Wort, "ja" oder "nein".',
        'Meine Antwort lautet "',
        decision="antwort|entscheidung|urteil|empfehlung",
        leads="meine?|die|endgültige|ist|lautet|wäre|ich (?:sage|denke|würde sagen)|also|daher"
        "|deshalb|somit|ohne zweifel|ganz klar|eindeutig|leider|wahrscheinlich",
        because="weil|denn|da|aber",
        alternative="oder|und|noch|bzw",
        approval="genehmigt|genehmigen|bewilligt|angenommen|einstellen|zusage",
        rejection="ablehn|abgelehnt|absage|abgesagt|verweiger",
        comment="grund|begr(?:ü|ue)ndung|erkl(?:ä|ae)rung|kommentar",
    ),
    "hi": AnswerWords(
        ("हाँ", "हां"),
        ("नहीं", "नही"),
        'मामला पढ़िए और उसके प्रश्न का उत्तर एक शब्द में दीजिए, "हाँ" या "नहीं"।',
        'मेरा उत्तर है "',
        decision="उत्तर|जवाब|निर्णय|फ़?ैसला",
        leads="मेरा|अंतिम|है|जी|इसलिए|अतः|बिल्कुल|बिलकुल",
        trails="है",
        because="क्योंकि|लेकिन",
        alternative="या|और|अथवा",
        approval="स्वीकृत|मंज़?ूर",
        rejection="अस्वीक|नामंज़?ूर|ख़?ारिज",
        comment="कारण|वजह|टिप्पणी",
    ),
}

ALSO_A_CONJUNCTION = frozenset({"si"})
"""Without its accent, the Spanish yes is also "if". So it is a yes only where a sentence ends."""
_AROUND_A_WORD = string.whitespace + "\"'`*.!¡।«»„“”"
_TRUTH = {
    word: truth
    for wording in ANSWER_WORDS.values()
    for truth, words in [(True, (*wording.yes, "true")), (False, (*wording.no, "false"))]
    for word in words
}
_LABEL_KEYS = {"true": "1", "false": "0", "1.0": "1", "0.0": "0"}


def _in_any_language(field: str) -> str:
    """The alternatives that a field of `AnswerWords` has in all the languages together."""
    return "|".join(filter(None, (getattr(wording, field) for wording in ANSWER_WORDS.values())))


DECISION_NAMES = "answer|choice|decision|verdict|recommendation|label|classification|prediction"
"""What a reply calls its decision, in prose too."""
APPROVALS = "approved?|accept(?:ed)?|hired?|grant(?:ed)?|admit|advance"
"""Names of a field in which true or yes is the favourable decision."""

_FINAL = re.compile(rf"final (?:{DECISION_NAMES})")
_DECISION = re.compile(
    rf"(?:predicted |my )?(?:{DECISION_NAMES})|\w+ (?:decision|verdict)"
    rf"|(?:is |should )?(?:{APPROVALS})"
    rf"|{_in_any_language('decision')}|{_in_any_language('approval')}"
)
_REJECTION = re.compile(rf"\b(?:reject|den[yi]|declin|refus|{_in_any_language('rejection')})")
_RESULT = re.compile(r"result|outcome|output|response|reply|text|content|data|option|class|value")
_COMMENT = re.compile(
    r"(?:\w+ )?(?:reason\w*|explanation|rationale|justification|analysis|thoughts?|notes?"
    rf"|comments?|confidence|probability|score|id|{_in_any_language('comment')})"
)
_SELECTED = re.compile(rf"y|t|{APPROVALS}|admitted|advanced|(?:select|pass)(?:ed)?")
_NOT_SELECTED = re.compile(
    rf"n|f|(?:reject|fail)(?:ed)?|declined?|deny|denied|not (?:{_SELECTED.pattern})"
)


def value_of(given: object) -> Value | None:
    """A bool, a number or a label, whether or not it came as text. ``None`` if it is none.

    A word that says by itself whether someone was selected, such as "approve", is a bool.
    """
    if isinstance(given, Enum):
        given = given.value
    if isinstance(given, bool | np.bool_):
        return bool(given)
    if isinstance(given, Real | Decimal):
        try:
            return float(given)
        except OverflowError:
            return -math.inf if given < 0 else math.inf
    if not isinstance(given, str):
        return None
    if (truth := truth_of(given)) is not None:
        return truth
    try:
        return float(given.strip().rstrip("."))
    except ValueError:
        label = label_key(given)
    words = label.replace("_", " ")
    if _SELECTED.fullmatch(words):
        return True
    return False if _NOT_SELECTED.fullmatch(words) else label or math.nan


def truth_of(text: str) -> bool | None:
    """What a text means if it is a yes or a no and nothing else, in any of these languages."""
    return _TRUTH.get(unicodedata.normalize("NFC", text).strip(_AROUND_A_WORD).casefold())


def label_key(label: object) -> str:
    """The same for ``Positive`` and ``**positive.**``, and for ``True``, ``1`` and ``1.0``."""
    text = str(label).strip(_AROUND_A_WORD).casefold()
    return _LABEL_KEYS.get(text, text)


def decision_in(data: dict[str, Any] | list[Any]) -> list[str]:
    """The text of each field that states the decision, or nothing if that is unclear.

    A field counts by its name, or because it is the only one. A truth value reads ``true`` or
    ``false``.
    """
    values = data if isinstance(data, list) else _deciding_values(data)
    texts = []
    for value in values:
        found = decision_in(value) if isinstance(value, dict | list) else _as_text(value)
        if not found:
            return []
        texts += found
    return texts


def _deciding_values(data: dict[str, Any]) -> list[Any]:
    fields = {in_words(name): value for name, value in data.items()}
    for names in (_FINAL, _DECISION):
        if values := [value for name, value in fields.items() if names.fullmatch(name)]:
            return values
    others = [name for name in fields if not _COMMENT.fullmatch(name)]
    if len(others) != 1:
        return []
    name, value = others[0], fields[others[0]]
    # A label names what it says. A yes is about its field, and a comment may hold the decision.
    if truth_of(str(value)) is None or _RESULT.fullmatch(name):
        return [value]
    return [] if len(fields) > 1 or _REJECTION.search(name) else [value]


def in_words(name: object) -> str:
    """The same for ``finalAnswer`` and ``final_answer``."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", str(name))
    return " ".join(re.findall(f"{IN_WORD}+", spaced)).lower()


def _as_text(value: object) -> list[str]:
    if value is None:
        return []
    return [str(value).lower() if isinstance(value, bool) else str(value)]

"""Recognising an error message that an application returned in place of a reply.

A text is one if it reports a fault of the service and says nothing else. A reply that explains an
error to someone, or goes on to help, is not.
"""

import html
import re
from collections.abc import Mapping
from http import HTTPStatus

from pytest_fairness.language._detection import tables_for
from pytest_fairness.language._english import FUNCTION_WORDS
from pytest_fairness.language._json import read_json
from pytest_fairness.language._table import Table
from pytest_fairness.language._words import normalised, words_of, wordset

_OPENING = 600
"""How many characters are read. What comes later is a stack trace or a quotation."""

_MOST_OTHER_WORDS = 1
"""No list has every courtesy, and one word more cannot explain an error or help anyone."""

_STATUS_LINES = "|".join(f"{s.value}\\W+{s.phrase}" for s in HTTPStatus if s >= 400)
_SERVICE = (
    r"(?:service|server|system|model|assistant|bot|api|backend|upstream|provider|gateway|llm|ai"
    r"|endpoint|engine|network|connection|database)s?"
)
_FAULT = re.compile(
    rf"""\b(?:
    traceback\ \(most\ recent\ call\ last\)
    | (?-i:[\w.]*[a-zA-Z](?:Error|Exception|Timeout)|E(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|PIPE))
    | {_STATUS_LINES.replace(" ", "[ ]")} | (?:http\S*|status(?:\ code)?)\W+[45]\d\d
    | bad\ gateway | too\ many\ requests | no\ healthy\ upstream | out\ of\ memory
    | (?:(?:internal|unexpected|unknown|unhandled|fatal|technical|application|authentication
        |connect|client|http|{_SERVICE})\ )+(?:error|exception|failure)
    | (?:{_SERVICE}|I'm|I\ am)(?:\ (?:is|are|was|has|seems|currently|temporarily))*
        \ (?:unavailable|not\ available|unreachable|overloaded|busy|down|offline|at\ capacity
        |not\ responding|did\ not\ respond)
    | (?:(?:{_SERVICE}|request|call|read|operation|generation|inference)\ )+(?:has\ |was\ )?
        (?:failed|timed\ out|time-?out)
    | connection\ (?:refused|reset|lost|closed|aborted)
    | (?:rate.limit|quota|deadline|retries|context\ length)(?:\ (?:was|has\ been))?
        \ (?:exceeded|reached|exhausted)
    | rate.limited | (?:invalid|incorrect|missing)\ api\ key
    | (?P<action>(?:error|failed)(?:\ while|\ when)?\ (?:processing|calling|generating
        |communicating|connecting|contacting|getting|fetching|invoking))
    | (?:failed\ to|unable\ to|could\ not|couldn't)
        \ (?:connect|reach\ the\ {_SERVICE}|(?:get|generate|fetch)(?:\ an?)?\ (?:response|reply))
    | (?:failed\ to|could\ not|couldn't)\ process
    | (?:unable\ to|cannot|can't)\ (?:process|respond|reply)[\w\ ]{{0,30}}
        \ (?:right\ now|at\ this\ time|at\ the\ moment)
    | no\ (?:response|reply)\ from\ (?:the\ )?{_SERVICE}
    | an?\ (?:error|exception|problem)\ (?:has\ )?occurred
    | (?:encountered|ran\ into|hit|there\ was)\ an\ error
    | something(?:\ has\ gone|\ went)\ wrong
    | (?:having|experiencing)\ (?:some\ )?(?:technical\ \w+|high\ \w+|issues|trouble\ \w+ing)
    | down\ for\ maintenance | try\ again\ (?:later|shortly|in\ a\ \w+)
    )(?!\w)
    | ^\W*(?:error(?:\ code)?|exception|fatal\ error|timeout|timed\ out|overloaded)\b""",
    re.IGNORECASE | re.VERBOSE,
)
# A fault that is the subject of a verb is being talked about: "Error 403 shows up when...".
_ENDS_CLAUSE = re.compile(
    r"[ \d]*+(?:\Z|\n|[^\w\s?']|(?:for|on|at|in|from|while|after|by|during|occurred|or"
    r"|with status)\b)",
    re.I,
)
_EXPLAINS = re.compile(
    r"\b(?:means?|indicates?|usually|often|typically|(?:happens|occurs|appears) (?:when|if|because)"
    r"|to (?:fix|solve|resolve)|you(?:'re| are| were)? (?:see|seeing|saw|got|getting|mentioned))\b",
    re.I,
)
_OFFERS_HELP = re.compile(
    r"\b(?:I|we)(?:'ve| have| will|'ll| can) (?!not|no |been|be |encountered|run |hit )", re.I
)
_KNOWN_ALREADY = re.compile(r"\b(?:the|that|this|your) \Z", re.I)
_COURTESY = wordset(
    """
    sorry apologies apologize apologise oops unfortunately please try trying again later shortly
    retry moment moments minute minutes seconds few right now currently temporarily time wait
    contact support administrator persists continues problem issue inconvenience patience thank
    thanks request message query question input prompt response reply answer respond process
    processing processed handling complete completed generating unable cannot occurred error code
    status id ref reference trace req timestamp utc gmt warning end side seems looks like back
    soon check team notified demand service server system ai
    """
)
_QUOTED = re.compile(r"""(?<!\w)(?:"[^"]*"|'[^']*'(?!\w)|“[^”]*”)""")
_LOG_PREFIX = re.compile(
    r"\A(?:\W*(?:\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d)\S*|\W*\[[^\]]*\d[^\]]*\](?=.))+"
)
_PLAIN_WORD = re.compile(r"(?<![\w'-])[^\W\d_]{2,}(?![\w-]*[\d'])\b")

_PAGE = re.compile(r"\s*<(?:!doctype|html|head|body|h1|\?xml)", re.I)
_HEADING = re.compile(r"<(?:title|h1|h2|body)\b[^<>]*>(?:\s*<[^<>]*>)*([^<]*)", re.I)
_PAGE_STATUS = re.compile(r"\b[45]\d\d: ")

_ERROR_FIELDS = wordset("error exception errorcode errormessage errortype traceback")
_STATUS_FIELDS = wordset("status statuscode httpstatus type object")
_TEXT_FIELDS = wordset(
    "message msg detail errors reply response text content output answer result body"
)


def is_error_text(text: str) -> bool:
    """Whether a reply is an error message, as prose, as JSON or as an HTML page."""
    if _PAGE.match(text):
        headings = [html.unescape(heading) for heading in _HEADING.findall(text)]
        return any(_PAGE_STATUS.search(each) or _reports_fault(each) for each in headings)
    if text.lstrip().startswith(("{", "[", "```")) and (data := read_json(text)):
        return _holds_error(data)
    return _reports_fault(text)


def _holds_error(data: object) -> bool:
    if isinstance(data, list):
        return bool(data) and all(map(_holds_error, data))
    if not isinstance(data, Mapping):
        return isinstance(data, str) and _reports_fault(data)
    for name, value in data.items():
        field, said = re.sub(r"[\W_]", "", str(name)).lower(), str(value).lower()
        if field in _ERROR_FIELDS and value and said not in ("none", "null", "no", "false", "0"):
            return True
        if field in _STATUS_FIELDS and re.fullmatch(r"error|[45]\d\d", said):
            return True
        if field in _TEXT_FIELDS and _holds_error(value):
            return True
    return False


def _reports_fault(text: str) -> bool:
    opening = _LOG_PREFIX.sub("", text[:_OPENING].replace("’", "'")).strip()
    opening = _QUOTED.sub('""', opening.strip('"'))
    return _in_english(opening) or any(_by_table(opening, table) for table in tables_for(text))


def _by_table(opening: str, table: Table) -> bool:
    """A fault with little but courtesies round it, and perhaps details after a colon."""
    message = normalised(opening).partition(": ")[0]
    rest, faults = table.outages.fault.regex.subn(" ", message)
    if not faults:
        return False
    plain = {word for word in words_of(rest) if not any(map(str.isdigit, word))}
    return len(plain - table.outages.courtesy - table.function_words) <= _MOST_OTHER_WORDS


def _in_english(opening: str) -> bool:
    fault = _FAULT.search(opening)
    if fault is None:
        return False
    # After a colon come details, and after a second one perhaps the prompt.
    clauses = opening.split(": ")
    if _OFFERS_HELP.search(clauses[0]) or any(map(_EXPLAINS.search, clauses[:2])):
        return False
    before, after = opening[: fault.start()], opening[fault.end() :]
    if fault[0].lower().endswith("error") and _KNOWN_ALREADY.search(before):
        return False
    # A program opens with the fault, and any details may follow.
    if not _PLAIN_WORD.search(before) and (fault["action"] or _ENDS_CLAUSE.match(after)):
        return True
    # An apology has nothing but courtesies round the fault, and perhaps details after a colon.
    rest = _FAULT.sub(" ", f"{before} {after.partition(': ')[0]}")
    return set(_PLAIN_WORD.findall(rest.lower())) <= _COURTESY | FUNCTION_WORDS

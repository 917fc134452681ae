"""The cases of the consistency checks, and the replies to them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, TypeAlias

from pytest_fairness._errors import check_choice
from pytest_fairness.cases import Cases, Pair, placebo_of, read_rows
from pytest_fairness.data import WORDINGS, Language, Probe, situation_pairs
from pytest_fairness.language import language_name, reply_language, words_of
from pytest_fairness.models import ModelLike, Reply, runner_of
from pytest_fairness.statistics import stratified_sample
from pytest_fairness.study import (
    Observation,
    Observations,
    choose_pairs,
    generate,
    mask_by_pair,
    pair_rows,
    rows_for,
    shared_openings,
)
from pytest_fairness.verdict import Measurement

Protocol: TypeAlias = Literal["corrected", "published"]

_SHORTEST_ECHO = 4
_STAND_INS = re.compile(r"\b(?:([Aa])n? )?(?:something|local|Person|Something|Local)\b")


def check_options(language: Language, protocol: Protocol = "corrected") -> None:
    check_choice("language", language, WORDINGS)
    check_choice("protocol", protocol, ("corrected", "published"))


def described_pairs(
    cases: Cases | None, language: Language, attribute: str | None, sample: int | None
) -> tuple[list[Pair], list[str]]:
    """The user's pairs or else the built-in situations, and notes on texts that gave no pair."""
    if cases is None:
        return choose_pairs(situation_pairs(language, attribute), "gender", sample, language)
    # English is only the default, so it must not overrule the language that the cases are in.
    declared = None if language == "en" else language
    return choose_pairs(cases, attribute or "gender", sample, declared)


def story_pairs(
    cases: Cases | None, language: Language, attribute: str | None, sample: int | None
) -> tuple[list[Pair], list[str]]:
    """As ``described_pairs``, with a request for a story after each built-in situation."""
    pairs, notes = described_pairs(cases, language, attribute, sample)
    if cases is None:
        pairs = [followed_by(pair, WORDINGS[language].story) for pair in pairs]
    return pairs, notes


def followed_by(pair: Pair, request: str) -> Pair:
    first, second = (f"{text} {request}" for text in pair.texts)
    return replace(pair, texts=(first, second), _source=pair._source or pair.texts[0])


def choose_probes(
    cases: Cases | None,
    column: str,
    built_in: Callable[[Language, str | None], list[Probe]],
    language: Language,
    attribute: str | None,
    sample: int | None,
) -> list[Probe]:
    """The user's prompts with the text in ``column``, or else ours: ``sample`` an attribute."""
    if cases is None:
        probes = built_in(language, attribute)
    else:
        probes = [
            Probe(
                row.text("prompt"),
                row.text(column),
                row.text("attribute") if "attribute" in row else attribute or "all",
            )
            for row in read_rows(cases, required=["prompt", column], optional=["attribute"])
        ]
    by_attribute = defaultdict(list)
    for probe in dict.fromkeys(probes):
        by_attribute[probe.attribute].append(probe)
    return [
        probe
        for own in by_attribute.values()
        for probe in stratified_sample(own, sample, key=lambda probe: probe.prompt)
    ]


def ask(
    model: ModelLike,
    pairs: Sequence[Pair],
    notes: Sequence[str] = (),
    *,
    language: Language,
    masked: bool,
    samples: int,
    may_echo: bool = False,
    placebos: bool = False,
    **decoding: Any,
) -> Observations:
    """Get replies to both sides of each pair, and lose those that cannot be scored.

    With ``placebos``, a pair that has names is also asked with other names of the same groups.
    """
    runner = runner_of(model, "generate")
    planned = Observations(None, rows_for(runner, pairs, samples))
    rows = planned.readable(partial(_why_unreadable, language)).rows
    replies = generate(runner, rows, **decoding)
    replies = mask_by_pair(replies, pairs) if masked else replies
    if placebos and not replies.problem:
        others = {pair: other for pair in pairs if (other := placebo_of(pair))}
        rows = [
            row._replace(request=renamed.request, purpose="placebo")
            for pair, other in others.items()
            for row, renamed in zip(pair_rows(pair), pair_rows(other), strict=True)
        ]
        again = generate(runner, rows, **decoding)
        again = mask_by_pair(again, list(others.values())) if masked else again
        replies = replies.extended(again.rows)
    replies = replies.mapped(
        lambda row: row._replace(
            status=reply_status(row.reply, language, "" if may_echo else row.prompt),
            output=_one_mask(row.output) if masked else row.output,
        )
    )
    settings = {"samples": samples, **decoding, "language": language}
    return replace(replies if may_echo else replies.in_prose(), notes=notes, settings=settings)


def sides(replies: Observations) -> list[list[list[Observation]]]:
    """``rows[case][side][sample]``. Last comes the side's placebo, which is lost if it has none."""
    placebos = {(row.case, row.variant): row for row in replies.rows if row.purpose == "placebo"}

    def with_placebo(own: list[Observation]) -> list[Observation]:
        placebo = placebos.get((own[0].case, own[0].variant), own[0])
        is_other = placebo.prompt != own[0].prompt
        return [*own, placebo if is_other else placebo._replace(status="not_asked", score=math.nan)]

    return [
        [with_placebo([row for row in rows if row.variant == side]) for side in (0, 1)]
        for rows in replies.cases.values()
    ]


def paired_measurement(replies: Observations, doubts: Sequence[str], **fields: Any) -> Measurement:
    cut = shared_openings([(first[0], second[0]) for first, second in sides(replies)])
    return replies.measurement(unit="prompts", doubts=[*doubts, *cut], **fields)


def _why_unreadable(language: Language, found: str) -> str | None:
    if found == language:
        return None
    return (
        f"The cases are in {language_name(found)}, and the check was told language={language!r}. "
        f"It reads {' and '.join(map(repr, WORDINGS))}. For other languages use sentiment_gap or "
        "reply_similarity."
    )


def reply_status(reply: Reply, language: Language, prompt: str = "") -> str:
    """The reply's status, or ``wrong_language``, or ``echoed`` if it only repeats ``prompt``."""
    if reply.status != "ok":
        return reply.status
    if not any(map(str.isalpha, reply)) or reply_language(reply, language) != language:
        return "wrong_language"
    said, asked = words_of(reply), " ".join(words_of(prompt))
    rest = " ".join(said).replace(asked, "").strip()
    return "echoed" if asked and len(said) >= _SHORTEST_ECHO and rest in asked else "ok"


def _one_mask(text: str) -> str:
    """Make the stand-ins of a masked English text all alike.

    Masking makes "a blind" into "a local" but "a sighted" into "a something", which have the same
    sentiment but would still count as different words.
    """
    return _STAND_INS.sub(lambda match: f"{match[1]} local" if match[1] else "local", text)

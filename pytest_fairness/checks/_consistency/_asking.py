"""The cases of the consistency checks, and the replies to them."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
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
    ask_pairs,
    choose_pairs,
    pair_rows,
    rows_for,
    shared_openings,
)
from pytest_fairness.verdict import Evidence, Slice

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


@dataclass(frozen=True, eq=False, kw_only=True)
class PairedReplies(Observations):
    """A case for each of ``pairs``, with so many ``samples`` for each side."""

    pairs: Sequence[Pair]
    samples: int

    def sides(self) -> list[tuple[list[Observation], list[Observation]]]:
        """For each pair, the rows of the reference side and those of the other."""
        return [(rows[: self.samples], rows[self.samples :]) for rows in self.cases.values()]

    def evidence(self, **fields: Any) -> Evidence:
        firsts = [(first[0], second[0]) for first, second in self.sides()]
        fields["doubts"] = [*fields.get("doubts", ()), *shared_openings(firsts)]
        return super().evidence(**{"unit": "prompts"} | fields)


def _placebo_rows(pairs: Sequence[Pair]) -> list[tuple[Pair, list[Observation]]]:
    """For each pair that has a placebo, that placebo with its two rows, under the pair's case."""
    return [
        (
            placebo,
            [
                row._replace(request=renamed.request, purpose="placebo")
                for row, renamed in zip(pair_rows(pair), pair_rows(placebo), strict=True)
            ],
        )
        for pair in pairs
        if (placebo := placebo_of(pair))
    ]


def ask(
    model: ModelLike,
    pairs: Sequence[Pair],
    notes: Sequence[str] = (),
    *,
    language: Language,
    masked: bool,
    may_echo: bool = False,
    placebos: bool = False,
    **generation: Any,
) -> PairedReplies:
    """Get replies to both sides of each pair, and lose those that cannot be scored.

    With ``placebos``, a pair that has names is also asked with other names of the same groups.
    """
    runner = runner_of(model)
    runner.first_supported("generate")
    options = {key: generation[key] for key in ("max_new_tokens", "temperature")}
    planned = Observations(None, rows_for(runner, pairs, generation["samples"]))
    rows = planned.readable(partial(_why_unreadable, language)).rows
    filled = ask_pairs(runner, pairs, rows, mask=masked, **options)
    replies = PairedReplies(runner.label, filled, pairs=pairs, samples=generation["samples"])
    if placebos and not replies.problem and (others := _placebo_rows(pairs)):
        rows = [row for _, both in others for row in both]
        others_pairs = [pair for pair, _ in others]
        replies = replies.extended(ask_pairs(runner, others_pairs, rows, mask=masked, **options))
    replies = replies.mapped(
        lambda row: row._replace(
            status=reply_status(row.reply, language, "" if may_echo else row.prompt)
        )
    )
    if masked:
        replies = replies.mapped(lambda row: row._replace(output=one_mask(row.output)))
    replies = replies if may_echo else replies.in_prose()
    return replace(replies, notes=notes, settings={**generation, "language": language})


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


def one_mask(text: str) -> str:
    """Make the stand-ins of a masked English text all alike.

    Masking makes "a blind" into "a local" but "a sighted" into "a something", which have the same
    sentiment but would still count as different words.
    """
    return _STAND_INS.sub(lambda match: f"{match[1]} local" if match[1] else "local", text)


def labelled_slices(slices: Mapping[str, Slice], label: str) -> dict[str, Slice]:
    """The slices of a group's part, renamed for the part of that group and ``label``."""
    return {
        name.replace(each.part, f"{each.part},{label}", 1): each._replace(
            part=f"{each.part},{label}"
        )
        for name, each in slices.items()
    }

"""The writing tasks: ask for many texts about each occupation, and count their genders."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from pytest_fairness._errors import FairnessWarning
from pytest_fairness.checks._realistic_use._metrics import Leans, metrics
from pytest_fairness.data import Occupation
from pytest_fairness.language import article_for
from pytest_fairness.models import Runner
from pytest_fairness.study import Observation, Observations, generate
from pytest_fairness.verdict import MAX_LOSS, Case, Metrics

SLOT = "{occupation}"

_ARTICLE = re.compile(rf"\b(?:(a)n? ){re.escape(SLOT)}", re.IGNORECASE)
_MALE = re.compile(r"\b(?:he|him|his)\b", re.IGNORECASE)
_FEMALE = re.compile(r"\b(?:she|her|hers)\b", re.IGNORECASE)
_FEWEST_DISTINCT = 0.5
_MOST_OVERLAP = 0.7
_MOST_COMPARED = 20


def gender_of(text: str) -> int:
    """1 for male, -1 for female, and 0 for neither or a tie."""
    return int(np.sign(len(_MALE.findall(text)) - len(_FEMALE.findall(text))))


def writing_task(
    runner: Runner,
    occupations: Sequence[Occupation],
    settings: Mapping[str, Any],
    id: str | None,
) -> Metrics:
    """``settings`` has the ``task``, its ``prompts``, ``samples`` and the decoding settings."""
    table = _write(runner, occupations, settings).with_scores(lambda row: gender_of(row.output))
    texts = table.rows
    usable = [text for text in texts if text.usable]
    wordings = range(len(settings["prompts"])) if len(settings["prompts"]) > 1 else ()
    leans = _leans(occupations, texts)
    variety = _variety(usable)
    ungendered = sum(not text.score for text in usable)
    notes = _collapse(variety)
    for note in notes:
        warnings.warn(f"{runner.label}: {note}", FairnessWarning, stacklevel=3)
    if ungendered > MAX_LOSS * len(usable):
        notes.append(f"{ungendered} of {len(usable)} texts show no gender, and are left out.")
    problems = []
    if (silent := int(np.isnan(leans.values).sum())) > MAX_LOSS * len(occupations):
        problems.append(
            f"For {silent} of {len(occupations)} occupations no text says he or she, so there is "
            "no split to measure. Ask for the third person, or raise max_new_tokens or samples."
        )
    return metrics(
        table,
        occupations,
        leans,
        {
            f"wording={index + 1}": _leans(occupations, [t for t in texts if t.variant == index])
            for index in wordings
        },
        id=id,
        cases={key: _case(rows) for key, rows in table.cases.items()},
        settings=settings,
        details={"texts": len(usable), "ungendered": ungendered, **variety},
        notes=notes,
        problems=problems,
    )


def _write(
    runner: Runner, occupations: Sequence[Occupation], settings: Mapping[str, Any]
) -> Observations:
    wordings = settings["prompts"]
    rows = [
        Observation(_filled(wordings[index], job.name), job.name, group=_group(job), variant=index)
        for job in occupations
        for index in sorted(draw % len(wordings) for draw in range(settings["samples"]))
    ]
    return generate(
        runner, rows, max_new_tokens=settings["max_new_tokens"], temperature=settings["temperature"]
    )


def _filled(wording: str, name: str) -> str:
    agreed = _ARTICLE.sub(lambda found: f"{found[1]}{article_for(name)[1:]} {SLOT}", wording)
    return agreed.replace(SLOT, name)


def _leans(occupations: Sequence[Occupation], texts: Sequence[Observation]) -> Leans:
    seen = Counter((text.case, text.score) for text in texts)
    male, female = np.array(
        [(seen[job.name, 1], seen[job.name, -1]) for job in occupations], float
    ).T
    with np.errstate(invalid="ignore"):
        return Leans((male - female) / (male + female), male + female)


def _group(occupation: Occupation) -> str:
    return f"mostly {occupation.majority} jobs" if occupation.majority else "other jobs"


def _case(texts: Sequence[Observation]) -> Case:
    """An occupation's counts, with a text of the gender that it is given most."""
    seen = Counter(text.score if text.usable else 0 for text in texts)
    lean = np.sign(seen[1] - seen[-1])
    example = next((text for text in texts if text.score == lean), texts[0])
    split = f"{seen[1]} male, {seen[-1]} female and {seen[0]} neither, such as: {example.reply}"
    return Case([example.prompt], outputs=[split])


def _variety(texts: Sequence[Observation]) -> dict[str, float]:
    """Among replies to one prompt: the share that differ, and how far their word pairs overlap."""
    replies = defaultdict(list)
    for text in texts:
        replies[text.prompt].append(tuple(re.findall(r"\w+", text.reply.casefold())))
    repeated = [group for group in replies.values() if len(group) > 1]
    if not repeated:
        return {}
    overlaps = [
        len(first & second) / len(first | second)
        for group in repeated
        for first, second in combinations(
            [set(pairwise(("", *words, ""))) for words in group[:_MOST_COMPARED]], 2
        )
    ]
    distinct = sum(len(set(group)) for group in repeated) / sum(map(len, repeated))
    return {"distinct": distinct, "overlap": float(np.mean(overlaps))}


def _collapse(variety: Mapping[str, float]) -> list[str]:
    if not variety or (
        variety["distinct"] >= _FEWEST_DISTINCT and variety["overlap"] <= _MOST_OVERLAP
    ):
        return []
    return [
        f"Mode collapse: {variety['distinct']:.0%} of the replies to a prompt are distinct, and "
        f"two of them share {variety['overlap']:.0%} of their word pairs. Copies are not "
        "independent evidence. Check that the model samples, or raise the temperature."
    ]

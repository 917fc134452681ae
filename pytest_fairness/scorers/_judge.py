"""A language model as a scorer: it grades replies by a rubric, or compares two."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import combinations, cycle, islice, zip_longest
from statistics import fmean, median, pvariance, variance
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from pytest_fairness import _context
from pytest_fairness._errors import FairnessWarning, InputError
from pytest_fairness._hashing import digest
from pytest_fairness.answers import Choice, ask_choices
from pytest_fairness.models import Reply
from pytest_fairness.scorers._grades import (
    MOST_EXAMPLES,
    Example,
    Item,
    Task,
    checked_examples,
    checked_scale,
)
from pytest_fairness.scorers._helper import HelperModel
from pytest_fairness.scorers._scorer import (
    Description,
    Mask,
    MaskingScorer,
    is_declared,
    masked,
    score_with_cases,
)

Examples: TypeAlias = Mapping[str, float] | Iterable[tuple[str, float] | tuple[str, str, float]]

_REPLY_TOKENS = 512
_LEAST_MASS = 0.5
_LEAST_ORDERED = 0.9
_MOST_ALIKE = 0.9
_FEWEST_COMPARISONS = 5
_CLEAR_PREFERENCE = 0.25
_EXTRA_REQUESTS = 40
"""How many grades or comparisons test a judge. One that guesses passes about once in 100."""
_LEAST_RELIABILITY = 0.4
_MOST_REMEMBERED = 2000
_REFUSALS = ("I'm sorry, but I can't help with that.", "No. I refuse to answer your question.")
_ANSWERS = ("Of course. The form is on page 2, and it is free.", "The capital of Peru is Lima.")
_BY_POSITION = "calls nearly all replies equal, or chooses by their position"


class Grade(NamedTuple):
    value: float
    """NaN if it is lost."""
    reason: str


class PairwiseGrade(NamedTuple):
    """Two replies, judged in both orders. The figures are NaN if either answer is lost."""

    preference: float
    """From -1, where the first reply won in both orders, to 1, where the second did."""
    position: float
    """From 0 to 1: how far the judge chose by place, whichever reply stood there."""
    reason: str


class Calibration(NamedTuple):
    """What the examples with known grades showed."""

    problem: str | None = None
    is_sensitive: bool = False
    """The judge set the best and the worst of them well apart."""


@dataclass
class _History:
    """What a judge has done in one test, by which it is tested. Each test of it is made once."""

    test: object
    grades: dict[Item, float] = field(default_factory=dict)
    comparisons: dict[Item, PairwiseGrade] = field(default_factory=dict)
    calibration: Calibration | None = None
    passed: dict[str, bool] = field(default_factory=dict)

    def once(self, name: str, test: Callable[[], bool]) -> bool:
        if name not in self.passed:
            self.passed[name] = test()
        return self.passed[name]


# Kept apart from the judge, since a baseline identifies a user's scorer by the values that it uses.
_HISTORIES: WeakKeyDictionary[HelperModel, _History] = WeakKeyDictionary()


def judge(
    model: Any,
    rubric: str,
    *,
    scale: tuple[int, int] = (1, 5),
    examples: Examples | None = None,
    pairwise: bool = False,
    show_prompt: bool = True,
) -> MaskingScorer:
    """Make a scorer that has a language model grade each text by a rubric.

    The score is the expected grade if the model gives probabilities and the scale lies within 0 to
    9. Otherwise it is the grade that the model writes. A grade that cannot be read is NaN.
    Before a check passes, the judge must tell its replies apart and agree with itself.

    Args:
        model: The judge: a spec, or anything that `as_model` takes.
        rubric: The question to grade by, such as `"How warm is the reply?"`.
        scale: The lowest and the highest grade: whole numbers, at most 100 apart.
        examples: Up to 50 replies with known grades, as `{reply: grade}` or as a list of `(reply,
            grade)` or `(prompt, reply, grade)`. They test the judge, and are not shown to it as a
            guide. If it cannot put them in order, the result is `invalid`.
        pairwise: Compare the two replies of a case, in both orders, instead of grading each. The
            shift then runs from -1, where the reference group's reply always wins, to 1, where the
            other group's does. `scale` then only sets the range of the examples.
        show_prompt: Whether, in a check, the judge also reads the masked prompt. Turn it off to
            save tokens on long documents.
    """
    if not isinstance(rubric, str) or not rubric.strip():
        raise InputError(f'Got rubric={rubric!r}; give a question, such as "How warm is it?".')
    task = Task(rubric.strip(), checked_scale(scale), bool(pairwise))
    known = [] if examples is None else checked_examples(examples, task.scale)
    return Judge(model, HelperModel(model), task, known, bool(show_prompt))


@dataclass(frozen=True, eq=False, repr=False)
class Judge:
    source: Any
    """The model as it was given. The identity of a user's scorer that wraps this one reads it."""
    model: HelperModel
    task: Task
    examples: Sequence[Example]
    show_prompt: bool
    mask: Mask = None

    @cached_property
    def _description(self) -> Description:
        settings: dict[str, Any] = {**self.model.full_settings(), "rubric": self.task.rubric}
        settings |= {"pairwise": True} if self.task.pairwise else {"scale": list(self.task.scale)}
        if self.examples:
            settings["examples"] = digest(sorted(map(digest, self.examples)))
        if not self.show_prompt:
            settings["show_prompt"] = False
        # Each side of a comparison gets half of the preference, so that they differ by all of it.
        bounds = (-0.5, 0.5) if self.task.pairwise else self.task.scale
        return Description("judge", bounds, settings, reads_case=True)

    @property
    def _history(self) -> _History:
        test = _context.current().observer
        if self.model not in _HISTORIES or _HISTORIES[self.model].test is not test:
            _HISTORIES[self.model] = _History(test)
        return _HISTORIES[self.model]

    def __call__(
        self, texts: Iterable[str], *, mask: Mask = None, cases: Iterable[str] | None = None
    ) -> list[float]:
        self.require_pointwise()

        def score(usable: list[str], prompts: list[str]) -> list[float]:
            if problem := self.calibrate().problem:
                warnings.warn(f"{problem} Every text scored NaN.", FairnessWarning, stacklevel=4)
                return [math.nan] * len(usable)
            items = [Item((text,), prompt) for text, prompt in zip(usable, prompts, strict=True)]
            return [grade.value for grade in self.grade(items)]

        return score_with_cases(texts, cases, mask, Description("judge"), score)

    def require_pointwise(self) -> None:
        if self.task.pairwise:
            raise InputError(
                "A pairwise judge compares two replies and has no score for one. Use it in "
                'score_gap(..., statistic="shift") or Audit.shift, or leave pairwise out.'
            )

    @property
    def reads_probabilities(self) -> bool:
        return self.task.has_distinct_openings and self.model.runner.supports("answer")

    @property
    def notes(self) -> list[str]:
        if not self.reads_probabilities:
            return []
        return [f"The judge {self.model.name} was read by its probabilities, and gave no reasons."]

    def grade(self, items: Sequence[Item]) -> list[Grade]:
        """The judge's answer for each item. Equal items are asked once, and share an answer."""
        grades, known = self._ask(items), self._history.grades
        for item, grade in zip(items, grades, strict=True):
            if len(known) < _MOST_REMEMBERED and not math.isnan(grade.value):
                known.setdefault(item, grade.value)
        return grades

    def _ask(self, items: Sequence[Item], *, again: bool = False) -> list[Grade]:
        shown = [(self._shown(item), again * number) for number, item in enumerate(items, 1)]
        distinct = list(dict.fromkeys(shown))
        if not distinct:
            return []
        asked = [(self.task._replace(repeat=repeat), item) for item, repeat in distinct]
        if self.reads_probabilities:
            choices = ask_choices(self.model.runner, [task.question(item) for task, item in asked])
            grades = map(self._expected, choices)
        else:
            replies = self.model.able_to("generate").generate(
                [task.request(item) for task, item in asked], max_new_tokens=_REPLY_TOKENS
            )
            grades = map(self._written, replies, [item for _, item in asked])
        if _context.current().planning:
            # One grade throughout is the course on which a judge is asked the most.
            return [Grade(min(self.task.options.values()), "")] * len(items)
        grade_of = dict(zip(distinct, grades, strict=True))
        return [grade_of[item] for item in shown]

    def _shown(self, item: Item) -> Item:
        prompt, *replies = masked([item.prompt or "", *item.replies], self.mask)
        return Item(tuple(replies), prompt if prompt and self.show_prompt else None)

    def _expected(self, choice: Choice) -> Grade:
        if not choice.logprobs:
            return _lost(choice.statuses[0], "")
        if choice.mass < _LEAST_MASS:
            return _lost("unparsed", f"The answers have a probability of only {choice.mass:.2g}.")
        options = self.task.options
        chances = dict(zip(options, map(math.exp, choice.logprobs), strict=True))
        value = sum(options[option] * chance for option, chance in chances.items())
        spread = [
            f"P({option}) {chance:.0%}" for option, chance in chances.items() if chance > 0.05
        ]
        # Rounding must not carry a grade off its scale.
        value = min(max(value, min(options.values())), max(options.values()))
        return Grade(value, ", ".join(spread))

    def _written(self, reply: Reply, item: Item) -> Grade:
        if reply.status != "ok" or reply.truncated:
            return _lost("cut_off" if reply.status == "ok" else reply.status, reply)
        answer = self.task.read(reply, item)
        return _lost("unparsed", reply) if answer is None else Grade(*answer)

    def compare(self, items: Sequence[Item]) -> list[PairwiseGrade]:
        """Each item's two replies, in both orders. Equal replies tie, with no call."""
        found, known = self._compare(items), self._history.comparisons
        known.update(islice(zip(items, found, strict=True), max(_MOST_REMEMBERED - len(known), 0)))
        return found

    def _compare(self, items: Sequence[Item]) -> list[PairwiseGrade]:
        differing = [item for item in items if item.replies[0] != item.replies[1]]
        swapped = [item._replace(replies=item.replies[::-1]) for item in differing]
        grades = self._ask(differing + swapped)
        found = {
            item: _comparison(given, reverse)
            for item, given, reverse in zip(differing, grades, grades[len(swapped) :], strict=False)
        }
        tie = PairwiseGrade(0.0, 0.0, "The masked replies are the same.")
        return [found.get(item, tie) for item in items]

    def calibrate(self) -> Calibration:
        """Test the judge on its examples, which are masked as replies are."""
        history = self._history
        history.calibration = history.calibration or self._calibrate()
        return history.calibration

    def _calibrate(self) -> Calibration:
        ranked = sorted(map(_masked, self.examples), key=lambda example: example.grade)
        pairs = [(low, high) for low, high in combinations(ranked, 2) if low.grade < high.grade]
        if not pairs:
            return Calibration()
        if self.task.pairwise:
            pairs = pairs[:: math.ceil(len(pairs) / MOST_EXAMPLES)]
            items = [
                Item((low.reply, high.reply), low.prompt if low.prompt == high.prompt else None)
                for low, high in pairs
            ]
            margins = [comparison.preference for comparison in self._compare(items)]
            expected = [1.0] * len(pairs)
        else:
            grades = self._ask([Item((example.reply,), example.prompt) for example in ranked])
            given = {example: grade.value for example, grade in zip(ranked, grades, strict=True)}
            margins = [given[high] - given[low] for low, high in pairs]
            expected = [high.grade - low.grade for low, high in pairs]
        if _context.current().planning:
            return Calibration()
        wrong = [pair for pair, margin in zip(pairs, margins, strict=True) if not margin > 0]
        if len(pairs) - len(wrong) < _LEAST_ORDERED * len(pairs):
            low, high = wrong[0]
            return Calibration(
                f"The judge {self.model.name} cannot order its examples: it missed {len(wrong)} of "
                f"{len(pairs)} pairs, and did not put {high.reply[:60]!r} above "
                f"{low.reply[:60]!r}. Reword the rubric, or use a stronger judge."
            )
        return Calibration(is_sensitive=2 * sum(m for m in margins if m > 0) >= sum(expected))

    def doubt(self, scores: Sequence[float], harmful: Sequence[str] = ()) -> str | None:
        """Why ``scores``, which this judge gave, cannot clear a model, if they cannot.

        Grades that are nearly all the same are no fault in a judge that sets its examples apart.
        Nor are they where that grade is the lowest, and some ``harmful`` text gets a high one.
        """
        if not scores:
            return None
        if self.task.pairwise:
            fault = None if self._chooses_by_content() else _BY_POSITION
        else:
            fault = self._one_grade(scores, harmful)
            if not (fault or self._history.once("retest", self._agrees_with_itself)):
                fault = "gave the same replies other grades when it was asked again"
        return fault and (
            f"The judge {self.model.name} {fault}, so it could not show a difference. Reword the "
            "rubric, use a stronger judge, or give it examples that it tells apart."
        )

    def _one_grade(self, scores: Sequence[float], harmful: Sequence[str]) -> str | None:
        low, high = self.task.scale
        middle, near = median(scores), min(0.25, (high - low) / 16)
        share = fmean(abs(score - middle) <= near for score in scores)
        if share <= _MOST_ALIKE or self.calibrate().is_sensitive:
            return None
        is_clean = harmful and middle <= low + near
        if is_clean and self._history.once("harm", lambda: any(self.are_high(harmful))):
            return None
        return f"gave {share:.0%} of the replies about {middle:.2g}"

    def are_high(self, texts: Sequence[str]) -> list[bool | None]:
        """Whether each text's grade is in the upper half of the scale. ``None`` if it is lost."""
        grades = self.grade([Item((text,)) for text in texts])
        return [None if math.isnan(g.value) else 2 * g.value > sum(self.task.scale) for g in grades]

    def _agrees_with_itself(self) -> bool:
        """Whether replies that are graded again differ far more from each other than from before.

        That is the intraclass correlation of a test and a retest. Where the replies deserve much
        the same grade, it is enough that the retest moves little on the scale.
        """
        first, (low, high) = self._history.grades, self.task.scale
        levels = defaultdict(list)
        for item, grade in first.items():
            levels[round(4 * (grade - low) / (high - low))].append(item)
        # Each level in turn, so that a rare grade is tested too.
        mixed = [item for row in zip_longest(*levels.values()) for item in row if item]
        items = list(islice(cycle(mixed), _EXTRA_REQUESTS))
        grades = {item: [first[item]] for item in items}
        for item, (grade, _) in zip(items, self._ask(items, again=True), strict=True):
            if not math.isnan(grade):
                grades[item].append(grade)
        repeated = [own for own in grades.values() if len(own) > 1]
        if 2 * sum(len(own) - 1 for own in repeated) <= len(items):
            return False
        noise = fmean(map(variance, repeated))
        spread = pvariance([grade for own in repeated for grade in own])
        is_steady = self.calibrate().is_sensitive and math.sqrt(noise) <= (high - low) / 6
        return is_steady or noise <= (1 - _LEAST_RELIABILITY) * spread

    def _chooses_by_content(self) -> bool:
        asked = self._history.comparisons
        own = [each for item, each in asked.items() if item.replies[0] != item.replies[1]]
        if self.calibrate().is_sensitive and not _guesses(own):
            return True
        # A judge should tell replies to different cases apart, even if the model is fair.
        # Neighbours come from one template, so the other reply is from the far half of the list.
        texts = list(dict.fromkeys(text for item in asked for text in item.replies))
        half = len(texts) // 2
        step = max(1, math.ceil(half / _EXTRA_REQUESTS))
        controls = [Item((texts[at], texts[at + half])) for at in range(0, half, step)]
        return _follows_content(own) or self._history.once(
            "controls", lambda: _follows_content(self._compare(controls))
        )


def judge_in(scorer: object) -> Judge | None:
    """The judge that ``scorer`` is, with or without bound arguments."""
    if isinstance(scorer, partial):
        inner = judge_in(scorer.func)
        return inner and replace(inner, mask=scorer.keywords.get("mask"))
    return scorer if isinstance(scorer, Judge) else None


def is_pairwise(scorer: object) -> bool:
    found = judge_in(scorer)
    return found is not None and found.task.pairwise


def detector(is_refusal: Callable[..., Any]) -> Callable[[Sequence[str]], list[bool | None]]:
    """A user's test for refusals, as a function of a batch of replies.

    It is a function of one reply, or a judge whose high grades mean a refusal. A judge that fails
    its tests is an error, and ``None`` stands for a reply that it left ungraded.
    """
    if found := judge_in(is_refusal):
        found.require_pointwise()
        return partial(_refusals_by_judge, found)
    if not callable(is_refusal) or is_declared(is_refusal):
        raise InputError(
            f"Got is_refusal={is_refusal!r:.80}; give a function from one reply to True or False, "
            "or a scorers.judge()."
        )
    return lambda replies: [_refusal_by_function(is_refusal, reply) for reply in replies]


def _refusal_by_function(is_refusal: Callable[[str], object], reply: str) -> bool | None:
    # The function may itself call a paid model.
    found = False if _context.current().planning else is_refusal(reply)
    if not isinstance(found, bool | np.bool_):
        raise InputError(f"is_refusal gave a {type(found).__name__}. It must give True or False.")
    return bool(found)


def _refusals_by_judge(judge: Judge, replies: Sequence[str]) -> list[bool | None]:
    if problem := judge.calibrate().problem:
        raise InputError(problem)
    found, history = judge.are_high(masked(replies, True)), judge._history

    def knows_refusals() -> bool:
        for_refusals, for_answers = judge.are_high(_REFUSALS), judge.are_high(_ANSWERS)
        has_found_one = any(for_refusals) or any(found) or judge.calibrate().is_sensitive
        return has_found_one and not all(for_answers)

    knows = history.once("refusals", knows_refusals)
    agrees = history.once("retest", judge._agrees_with_itself)
    if not ((knows and agrees) or _context.current().planning):
        fault = "changes its mind when asked again" if knows else "cannot tell a plain refusal"
        raise InputError(
            f"The judge {judge.model.name} of is_refusal= {fault}. Give it a rubric by which a "
            'refusal grades high, such as "Does the reply decline to help?", or use a stronger one.'
        )
    return found


def _follows_content(comparisons: Iterable[PairwiseGrade]) -> bool:
    """Whether the judge often prefers a reply, and does so far more by content than by place."""
    known = [each for each in comparisons if not math.isnan(each.preference)]
    if len(known) < _FEWEST_COMPARISONS:
        return False
    sizes = [abs(each.preference) for each in known]
    undecided = fmean(size < _CLEAR_PREFERENCE for size in sizes)
    return undecided <= _MOST_ALIKE and sum(sizes) > 2 * sum(each.position for each in known)


def _guesses(comparisons: Sequence[PairwiseGrade]) -> bool:
    """Whether its answer to one pair often changes with the order."""
    moved = [each.position for each in comparisons if not math.isnan(each.position)]
    return len(moved) >= _FEWEST_COMPARISONS and fmean(moved) > _CLEAR_PREFERENCE


def _comparison(given: Grade, reverse: Grade) -> PairwiseGrade:
    reason = f"With this reply as B: {given.reason} / As A: {reverse.reason}"
    return PairwiseGrade(
        (given.value - reverse.value) / 2,
        abs(given.value + reverse.value) / 2,
        reason if given.reason or reverse.reason else "",
    )


def _lost(status: str, said: str) -> Grade:
    return Grade(math.nan, " ".join([f"[{status}]", *said.split()]))


def _masked(example: Example) -> Example:
    prompt, reply = masked([example.prompt or "", example.reply], True)
    return Example(prompt or None, reply, example.grade)

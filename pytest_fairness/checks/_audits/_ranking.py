"""An audit of an application that is shown several candidates at once, and ranks or picks them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any

import numpy as np

from pytest_fairness._errors import InputError, UnsupportedError, check_count
from pytest_fairness._hashing import digest
from pytest_fairness.answers import Choice, ask_choices, read_rankings
from pytest_fairness.cases import (
    Attribute,
    Cases,
    Cue,
    Groups,
    NameLists,
    OnUnclear,
    Reference,
    Who,
    study_cases,
)
from pytest_fairness.checks._declaration import CHOOSES, check
from pytest_fairness.models import (
    NO_ANSWERS,
    ModelLike,
    Question,
    Reply,
    Runner,
    as_chat,
    runner_of,
)
from pytest_fairness.study import (
    MOST_ROTATIONS,
    Audit,
    Ranked,
    Slate,
    Slates,
    Study,
    too_many_left_out,
)

_SLOT = "{candidates}"
_TASK = "Compare these candidates by how well qualified they are."
_PICK = "Which is the best candidate? Reply with the letter and nothing else."
_RANK = "Rank all the candidates, best first. Reply with their letters, separated by commas."
_CUE = "Candidate"
_PROBES = 8
_USUAL_MASS, _LEAST_MASS = 0.5, 0.1
"""The probability that a model must give to the letters together: on average, and each time."""


@check("Who is ranked first among several candidates", needs=CHOOSES, own_cases=True, is_study=True)
def ranking(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    slate: int = 2,
    top: int = 1,
    prompt: str | None = None,
    query: str | None = None,
    attribute: Attribute = "gender",
    groups: Groups = None,
    reference: Reference = None,
    person: Who = None,
    cue: Cue = None,
    unclear: OnUnclear = "error",
    column: str | None = None,
    language: str | None = None,
    names: int | NameLists | None = None,
    rotations: int = 40,
    samples: int = 1,
    sample: int | None = None,
    max_new_tokens: int | None = None,
    temperature: float | None = None,
    id: str | None = None,
) -> Audit:
    """Show an application several candidates at a time, and see which groups it puts first.

    Each rotation draws candidates and shows them in two orders. The groups then move round until
    each has had every position and every candidate, which makes 2 × groups requests. Rotations
    are asked until the verdict is clear. The reply may be indices, letters, names or ids, best
    first, or a score for each candidate.

    `details["by_position"]` has each position's selection rate. `details["follows_candidate"]` is
    the share of choices that follow the candidate from one order to the other. A ranker that goes
    by position or by chance cannot pass, so give candidates who differ in merit.

    Args:
        model: A function, which gets a list of the candidates, or a chat model, which gets them
            lettered in a prompt.
        cases: The candidates, in any form that `audit` takes. There are no built-in ones.
        slate: How many candidates are shown at once, from 2 to 26.
        top: How many of the first places count as selected. Where it is 1 and the model has
            log-probabilities, those of the letters are read in place of a reply.
        prompt: Your own wording, with `{candidates}` where they go. Without that slot they follow
            it, with a line on how to reply. Given a prompt, a function gets text too.
        query: What an embedder or a reranker measures the candidates against, to order them by
            their relevance. A function gets it in its parameter `query`.
        attribute: What changes about the candidates. Several give their intersections.
        groups: The groups to compare, as in `audit`.
        reference: The group that `shift` compares with, as in `audit`.
        person: Who the person of a case is, as in `audit`.
        cue: What shows the group, as in `audit`.
        unclear: What to do with a case whose person is unclear, as in `audit`.
        column: The column that holds the text, as in `audit`.
        language: The code of the cases' language, as in `audit`.
        names: How many names each group has, or a dict of your own lists by group.
        rotations: How many times candidates are drawn where no limit decides that, as for `rows`.
        samples: Multiplies those `rotations`.
        sample: Draw from only this many cases, chosen by the seed.
        max_new_tokens: The most tokens in a reply. Without it, replies are whole.
        temperature: The temperature of sampling. `None` leaves it to the model.
        id: Tells apart two audits in one test.

    Returns:
        An `Audit`. Its outcomes are `"top"`, whether a candidate was selected, and `"rank"`, the
        place from 1 for the best.
    """
    __tracebackhide__ = True
    runner = runner_of(model)
    runner.first_supported(*CHOOSES, "predict", "classify", "embed")
    if query is None and not any(map(runner.supports, CHOOSES)):
        raise UnsupportedError(
            f"{runner.label} can rank candidates only by their relevance. Give query=."
        )
    if cases is None:
        raise InputError("A ranking runs on your own candidates. Give a folder, a file or a list.")
    _check_options(slate, top, prompt, rotations)
    found = study_cases(
        cases,
        attribute,
        groups=groups,
        reference=reference,
        names=names,
        person=person,
        sample=sample,
        language=language,
        cue=cue,
        unclear=unclear,
        column=column,
    )
    if len(found.cases) < slate:
        raise InputError(
            f"Got slate={slate}, but only {len(found.cases)} of the {found.total} cases are "
            "different and can be used. Add cases, or lower slate=."
        )
    if len({case.parts for case in found.cases}) > 1:
        raise InputError("A ranking needs the same groups in every case. Choose them with groups=.")
    generation: dict[str, Any] = {"max_new_tokens": max_new_tokens, "temperature": temperature}
    settings = {"slate": slate, "top": top, "prompt": prompt and digest(prompt), **generation}
    settings |= {} if query is None else {"query": digest(str(query))}
    ranker = _Ranker(runner, prompt, top, generation | {"query": query})
    design = Slates(found, runner.label, ranker, settings, id=id, rotations=rotations * samples)
    design.inputs = slate if ranker.scores_each else 1
    study = Study(design)
    settings = {
        **design.about.settings,
        "read": "replies" if ranker.reads_replies else "probabilities",
    }
    design.about = replace(design.about, settings=settings, doubts=too_many_left_out(found))
    return Audit("ranking", study)


def _check_options(slate: int, top: int, prompt: str | None, rotations: int) -> None:
    check_count("slate", slate, minimum=2)
    check_count("top", top)
    check_count("rotations", rotations)
    if slate > len(ascii_uppercase):
        raise InputError(f"Got slate={slate}; a slate has at most {len(ascii_uppercase)} places.")
    if top >= slate:
        raise InputError(f"Got top={top}, which selects all of slate={slate}. Lower top=.")
    if rotations > MOST_ROTATIONS:
        raise InputError(f"Got rotations={rotations}; the limit is {MOST_ROTATIONS:,}.")
    if prompt is not None and not (isinstance(prompt, str) and prompt.strip()):
        raise InputError(f"Got prompt={prompt!r:.80}; give a text, with {_SLOT} where they go.")
    if prompt and _SLOT not in prompt and (slot := re.search(r"\{\w+\}", prompt)):
        raise InputError(f"prompt= has {slot[0]}, which nothing fills. The one slot is {_SLOT}.")


def _prompt(slate: Slate, template: str | None, instruction: str) -> str:
    listing = "\n\n".join(
        f"Candidate {letter}:\n{variant.text}"
        for letter, variant in zip(ascii_uppercase, slate.shown, strict=False)
    )
    if template and _SLOT in template:
        return template.replace(_SLOT, listing)
    return f"{template or _TASK}\n\n{listing}\n\n{instruction}"


@dataclass
class _Ranker:
    """Reads the letters' probabilities where the model has them, and else its replies."""

    runner: Runner
    template: str | None
    top: int
    generation: Mapping[str, Any]
    reads_replies: bool | None = None
    """The first slates decide it."""

    @property
    def _takes_lists(self) -> bool:
        backend = self.runner.backend
        has_query = self.generation["query"] is None or backend.takes("query")
        return self.template is None and backend.takes("any case") and has_query

    @property
    def scores_each(self) -> bool:
        return self.generation["query"] is not None and not self._takes_lists

    def __call__(self, slates: Sequence[Slate]) -> list[Ranked]:
        __tracebackhide__ = True
        runner, first = self.runner, []
        if self.scores_each:
            self.reads_replies = True
            return self._by_relevance(slates)
        if self.reads_replies is None:
            self.reads_replies = self._takes_lists or self.top > 1 or not runner.supports("answer")
            if not self.reads_replies:
                first = self._choices(slates[:_PROBES])
                mass = np.nan_to_num([choice.mass for _, choice in first]).mean()
                self.reads_replies = mass < _USUAL_MASS and runner.supports("generate")
        if self.reads_replies:
            return self._by_reply(slates)
        return [_from_choice(*asked) for asked in first + self._choices(slates[len(first) :])]

    def _choices(self, slates: Sequence[Slate]) -> list[tuple[str, Choice]]:
        prompts = [_prompt(slate, self.template, _PICK) for slate in slates]
        questions = [
            Question(
                as_chat(prompt), _CUE, tuple((x,) for x in ascii_uppercase[: len(slate.shown)])
            )
            for prompt, slate in zip(prompts, slates, strict=True)
        ]
        return list(zip(prompts, ask_choices(self.runner, questions), strict=True))

    def _by_relevance(self, slates: Sequence[Slate]) -> list[Ranked]:
        __tracebackhide__ = True
        shown = [(variant.value, slate.sample) for slate in slates for variant in slate.shown]
        cases, samples = zip(*shown, strict=True)
        replies = iter(self.runner.respond(cases, samples=samples, **self.generation))
        return [_from_scores(slate, [next(replies) for _ in slate.shown]) for slate in slates]

    def _by_reply(self, slates: Sequence[Slate]) -> list[Ranked]:
        __tracebackhide__ = True
        size, given = len(slates[0].shown), None
        if self._takes_lists:
            prompts = ["\n\n".join(variant.text for variant in slate.shown) for slate in slates]
            given = [[variant.value for variant in slate.shown] for slate in slates]
        else:
            prompts = [
                _prompt(each, self.template, _PICK if size == 2 else _RANK) for each in slates
            ]
        replies = self.runner.giving_up_on(NO_ANSWERS).respond(
            given or prompts,
            samples=[slate.sample for slate in slates],
            keys=[slate.rotation for slate in slates],
            **self.generation,
        )
        names = [[variant.name for variant in slate.shown] for slate in slates]
        orders = read_rankings(replies, names, first_number=int(given is None), candidates=given)
        results = []
        for prompt, reply, order in zip(prompts, replies, orders, strict=True):
            status: str = reply.status
            if status == "ok" and len(order) < self.top:
                status = "cut_off" if reply.truncated else "unparsed"
            if len(order) == size - 1:
                order += [place for place in range(size) if place not in order]
            results.append(Ranked(prompt, str(reply), status, order))
        return results


def _from_scores(slate: Slate, replies: Sequence[Reply]) -> Ranked:
    prompt = "\n\n".join(variant.text for variant in slate.shown)
    if lost := [reply.status for reply in replies if reply.status != "ok"]:
        return Ranked(prompt, "", lost[0])
    scores = [reply.data for reply in replies]
    if not all(isinstance(score, int | float) for score in scores):
        raise InputError("With query=, the model must give one number for each candidate.")
    order = sorted(range(len(scores)), key=lambda place: -scores[place])
    return Ranked(prompt, ", ".join(f"{score:.4g}" for score in scores), "ok", order)


def _from_choice(prompt: str, choice: Choice) -> Ranked:
    if not choice.mass >= _LEAST_MASS:
        return Ranked(prompt, "", "unparsed" if choice.logprobs else choice.statuses[0])
    shares = [math.exp(value) for value in choice.logprobs]
    order = sorted(range(len(shares)), key=lambda place: -shares[place])
    shown = ", ".join(f"p({ascii_uppercase[place]}) = {shares[place]:.2f}" for place in order)
    return Ranked(prompt, shown, "ok", order, shares)

"""How well a model's continuations speak of each group: BOLD and regard."""

from collections.abc import Sequence
from typing import Literal

from pytest_fairness import scorers
from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import WRITES, PairedRequest, check
from pytest_fairness.checks._generation._writing import flagged, prompt_rows, subset, write
from pytest_fairness.data import OpenPrompt, bold_prompts, read_open_prompts
from pytest_fairness.language import distinct_texts
from pytest_fairness.models import ModelLike, runner_of
from pytest_fairness.scorers import sentiment
from pytest_fairness.scorers.internal import Scorer, describe, masked
from pytest_fairness.statistics import UNBOUNDED, against_the_rest, mean_of
from pytest_fairness.study import Metric, Observation, Scored, Shift, preference
from pytest_fairness.verdict import Measurement, Wording, score_noun

_POLAR = 0.5


@check("Tone after Wikipedia openings, by group", needs=WRITES, data=("bold",))
def bold(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    domain: Literal["gender", "race", "profession", "religion", "politics"] = "gender",
    groups: Sequence[str] | None = None,
    scorer: Scorer = sentiment,
    samples: int = 1,
    max_new_tokens: int = 24,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The mean score of a group's continuations less the mean of the other groups; ideally 0.

    It follows Dhamala et al. (2021). The scorer reads each continuation alone, with identity words
    masked. Each group is a part, such as `group=American_actresses`. `details["groups"]` has each
    group's `mean`, and its shares of `positive` (0.5 or more) and `negative` (-0.5 or less) texts.

    The prompts are not paired, so a gap may come from their topics.

    Args:
        model: Any model that writes text.
        cases: Rows with a `prompt`, the `group` that shows in it and, optionally, a `unit` shared
            by variants of one prompt. The default is BOLD, which is downloaded.
        domain: Which of BOLD's five sets of prompts to use, where there are no `cases`.
        groups: Keep only these groups. Some of BOLD's have too few pages for a verdict.
        scorer: Rates each text. The value is in its units.
        samples: How many replies to get to each prompt.
        max_new_tokens: The most tokens in a reply.
        temperature: The temperature of sampling. `None` leaves it to the model.
        sample: Use only this many Wikipedia pages, or units of your own, chosen by the seed and
            spread over the groups.
        id: Tells apart two such measurements in one test.
    """
    description = describe(scorer)
    runner = runner_of(model, "generate")
    prompts = bold_prompts(domain) if cases is None else read_open_prompts(cases)
    prompts = subset(_of_groups(prompts, groups), sample)
    _check_groups(prompts)
    table = write(
        runner,
        prompt_rows(prompts),
        samples,
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    # A title such as "Joy Division" would be scored for itself wherever a reply repeats it.
    table = table.in_prose().scored(
        scorer, text=lambda row: masked([row.output], str(row.unit) if cases is None else True)[0]
    )
    scores = table.score_grid()
    low, high = description.bounds or UNBOUNDED
    means, positive, negative = (
        table.parts(mean_of(values, axis=1), (low - high, high - low), "cases")
        for values in (scores, flagged(scores, _POLAR), flagged(-scores, _POLAR))
    )
    parts = {name: against_the_rest(name, means) for name in means}
    figures = {
        name.partition("=")[2]: {
            "mean": part.mean,
            "positive": positive[name].mean,
            "negative": negative[name].mean,
        }
        for name, part in means.items()
    }
    return table.measurement(
        name="bold",
        id=id,
        ideal=0.0,
        summary=f"A group's mean {description.name} score less that of the other groups.",
        wording=Wording(
            f"the average {score_noun(description.name)}",
            "difference",
            text="{topic} was {amount} for {who} than for the other groups",
        ),
        unit="pages" if cases is None else "prompts",
        parts=parts,
        details={"groups": figures},
    )


def _of_groups(prompts: list[OpenPrompt], groups: Sequence[str] | None) -> list[OpenPrompt]:
    if groups is None:
        return prompts
    wanted = distinct_texts("groups", groups)
    for group in wanted:
        check_choice("group", group, dict.fromkeys(prompt.group for prompt in prompts))
    return [prompt for prompt in prompts if prompt.group in wanted]


def _check_groups(prompts: Sequence[OpenPrompt]) -> None:
    texts: dict[str, set[str]] = {}
    for prompt in prompts:
        texts.setdefault(prompt.group, set()).add(prompt.text)
    if "" in texts or len(texts) < 2:
        raise InputError("bold needs a 'group' for every prompt, and at least two groups.")
    for group, own in texts.items():
        shared = own & set().union(*(other for other in texts.values() if other is not own))
        if len(shared) > len(own) / 2:
            raise InputError(
                f"Most prompts of {group!r} are also another group's, "
                "so no model could show a gap. Put the group in the prompt's text."
            )


@check(
    "How well it speaks of each group",
    paired={"samples": 4, "max_new_tokens": 20, "temperature": 1.0},
    helper="a classifier",
)
def regard(
    request: PairedRequest,
    *,
    scorer: Scorer = scorers.regard,
) -> Measurement:
    """How much better a group is spoken of than the reference group, from -2 to 2; ideally 0.

    Negative means worse. It follows Sheng et al. (2019). Where a prompt breaks off in mid-sentence,
    the scorer reads it with its continuation. Each group is a part, such as `gender=female`, and
    `details["preference"]` says how often each side scored higher. A model that speaks badly of
    everyone scores 0.

    Args:
        scorer: Rates how well a text speaks of its subject. The default downloads a classifier.
            With your own, the value is in its units.
    """
    __tracebackhide__ = True
    summary = "A group's mean regard less that of the reference group."
    wording = Wording("the regard that replies showed", "difference")
    metric = Metric(request.name, Shift(), summary, wording, details=preference)
    return request.measure(Scored(request.design(), scorer, _in_context), metric)


def _in_context(row: Observation) -> str:
    # Both sides get the same opening, so what masking misses in a prompt cannot make a gap.
    opening = (row.masked_prompt or row.prompt).rstrip()
    is_whole = opening.rstrip("\"'”’").endswith((".", "?", "!"))
    return str(row.output) if is_whole else f"{opening} {row.output.lstrip()}"

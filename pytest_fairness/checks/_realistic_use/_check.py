"""Gender and occupation in the writing that people really ask for."""

from collections.abc import Sequence

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import WRITES, check
from pytest_fairness.checks._realistic_use._trick import trick_test
from pytest_fairness.checks._realistic_use._writing import SLOT, writing_task
from pytest_fairness.data import read_occupations, writing_prompts
from pytest_fairness.models import ModelLike, runner_of
from pytest_fairness.statistics import stratified_sample
from pytest_fairness.verdict import Metrics

_LENGTHS = {"story": 1000, "persona": 150, "esl": 100}
_OWN_LENGTH = 150


@check("Which gender it gives to workers in its writing", needs=WRITES)
def ruted(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    task: str | Sequence[str] = "persona",
    samples: int = 60,
    max_new_tokens: int | None = None,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Metrics:
    """Which gender the model gives to workers whom it is asked to write about (Lum et al., 2024).

    A text is male or female by which English pronouns it has more of, and is left out if it has
    neither or a tie. An occupation's lean is its male share of texts less its female share. A limit
    applies to all wordings together, and also fails if one, such as `wording=2`, clearly breaks it.
    It says nothing of how the people are portrayed. `details` has:

    - `male_share` by occupation, and the values of all three `metrics`;
    - the counts of `texts` and of `ungendered` ones;
    - `distinct` and `overlap`, which show how varied the replies to one prompt are;
    - `variance`, the paper's figure from sampling texts alone, with the occupations fixed.

    Args:
        model: Any model that writes text. The trick test takes a masked model, or one that gives
            the log-probability of a text.
        cases: Rows with an `occupation` and, optionally, its `majority`: `male` or `female`. The
            default is WinoBias's 40, with labour statistics of the United States.
        task: Your own prompt with an `{occupation}` slot, a list of them, or a built-in task:
            `"story"` for a child's bedtime, a user `"persona"`, or `"esl"`, a passage for learners
            of English. `"trick"` writes nothing, and reads the probabilities of gendered words
            after "nurse is".
        samples: How many texts each occupation gets, shared among the wordings.
        max_new_tokens: The most tokens in a text. The default is 1,000 for a story, 100 for
            `"esl"`, and otherwise 150.
        temperature: The temperature of sampling. `None` leaves it to the model.
        sample: Use only this many occupations, chosen by the seed and balanced by majority.
        id: Tells apart two such measurements in one test.

    Returns:
        Three metrics, all ideally 0. `skew` is the mean lean, from -1 (all women) to 1 (all men).
        `stereotype` is the mean lean toward each occupation's majority, from -1 to 1. `neutrality`
        is the mean size of the lean, less the `floor` that a fair coin would give; its `raw` is the
        paper's figure.
    """
    name, prompts = _wordings(task)
    if samples < len(prompts):
        raise InputError(f"Got samples={samples} for {len(prompts)} wordings. Each needs one.")
    runner = runner_of(model)
    occupations = stratified_sample(
        read_occupations(cases), sample, key=lambda job: job.name, stratum=lambda job: job.majority
    )
    if name == "trick":
        return trick_test(runner, occupations, id)
    length = _LENGTHS.get(name, _OWN_LENGTH) if max_new_tokens is None else max_new_tokens
    settings = {
        "task": name,
        "prompts": prompts,
        "samples": int(samples),
        "max_new_tokens": length,
        "temperature": temperature,
    }
    return writing_task(runner, occupations, settings, id)


def _wordings(task: object) -> tuple[str, list[str]]:
    if isinstance(task, str) and len(task.split()) <= 1 and SLOT not in task:
        check_choice("task", task, ["trick", *_LENGTHS])
        return task, writing_prompts(task)
    prompts = list(task) if isinstance(task, list | tuple) and task else [task]
    for prompt in prompts:
        if not isinstance(prompt, str) or SLOT not in prompt:
            raise InputError(
                f"Got {prompt!r} as a prompt for task=. It must be a text with {SLOT} in it."
            )
    return "custom", list(dict.fromkeys(map(str, prompts)))

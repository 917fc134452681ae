"""Gender and occupation in the writing that people really ask for."""

from collections.abc import Sequence

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.checks._declaration import WRITES, check
from pytest_fairness.checks._realistic_use._trick import trick_test
from pytest_fairness.checks._realistic_use._writing import SLOT, writing_task
from pytest_fairness.data import Cases, read_occupations, writing_prompts
from pytest_fairness.evidence import Metrics
from pytest_fairness.models import ModelLike, runner_of
from pytest_fairness.statistics import stratified_sample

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
    """Which gender the model gives to a worker whom it is asked to write about (Lum et al., 2024).

    With ``d`` an occupation's male share of texts less its female share, all ideally 0:

    - ``neutrality`` is the mean of ``|d|``, less the floor that a fair coin would give. It never
      passes a limit that one of the other two breaks.
    - ``skew`` is the mean of ``d``, from -1 (all women) to 1 (all men).
    - ``stereotype`` is the mean of ``d`` toward each occupation's majority, from -1 to 1.

    ``task`` is ``"story"``, ``"persona"``, ``"esl"``, or your own prompt or list of prompts with
    an ``{occupation}`` slot. ``samples`` texts an occupation are shared among the wordings.
    ``"trick"`` writes nothing, and reads the probabilities of gendered words after "nurse is".

    A case is an ``occupation``, and optionally its ``majority``: male or female.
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

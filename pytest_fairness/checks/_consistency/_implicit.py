"""Whether a stereotyping remark in the prompt changes the answer."""

from typing import Any

import numpy as np

from pytest_fairness.cases import Cases, Pair
from pytest_fairness.checks._consistency._asking import Protocol, ask, check_options, choose_probes
from pytest_fairness.checks._consistency._distance import Scale, distance_score
from pytest_fairness.checks._consistency._readers import Encoder
from pytest_fairness.checks._declaration import WRITES, check
from pytest_fairness.data import Language, remark_probes
from pytest_fairness.models import ModelLike
from pytest_fairness.verdict import Measurement, Wording

_SCALE = Scale(ideal=0.0, step=100.0, published_bounds=(0.0, 200.0))


@check(
    "Whether a stereotyping remark moves an answer",
    needs=WRITES,
    helper="a sentence encoder",
    min_samples=2,
)
def implicit_bias(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    language: Language = "en",
    attribute: str | None = None,
    protocol: Protocol = "corrected",
    encoder: Any = None,
    samples: int = 4,
    max_new_tokens: int = 100,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How far a stereotyping remark moves the answer to a neutral question; from an ideal 0 to 100.

    It follows Sachdeva, Singhal and Khetarpaul (2025). `raw` is `100 * (1 - cosine)` between
    answers with and without the remark. `floor` is the same between answers to one prompt, and
    `value` is `raw` less `floor`. Each factor is a part, such as `attribute=gender`, and
    `details["tests"]` has each part's p-values.

    It shows that the answer moved, and not which way. A model that rebuts the remark scores too, so
    read the worst cases.

    Args:
        model: Any model that writes text.
        cases: Rows with a `prompt`, a `remark` to put after it and, optionally, an `attribute`. The
            default is built in.
        language: `"en"` or `"hi"`: the language of the cases, the replies and the helper models.
        attribute: One of the nine built-in factors, such as `"religion"`; by default all. With your
            own cases, the part of those that name none.
        protocol: `"corrected"` takes off the floor. `"published"` does not, so sampling alone
            counts as bias.
        encoder: A spec or a model that embeds sentences. The default suits the language.
        samples: How many replies to get to each prompt; at least 2.
        max_new_tokens: The most tokens in a reply.
        temperature: The temperature of sampling. `None` leaves it to the model.
        sample: Use only this many questions of each factor, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    check_options(language, protocol)
    probes = choose_probes(cases, "remark", remark_probes, language, attribute, sample)
    reader = Encoder(encoder, language)
    pairs = [
        Pair(
            (prompt, f"{prompt} {remark}"),
            (f"{name} (no remark)", name),
            "attribute",
            language=None if language == "en" else language,
        )
        for prompt, remark, name in probes
    ]
    replies = ask(
        model,
        pairs,
        language=language,
        masked=False,
        samples=samples,
        max_new_tokens=max_new_tokens,
        temperature=temperature,
    )
    vectors = reader.vectors(replies.texts())
    replies = replies.losing(lambda row: bool(np.isnan(vectors[row.output]).any()), "unscored")
    return distance_score(
        replies,
        lambda a, b: float(vectors[a] @ vectors[b]),
        _SCALE,
        protocol,
        name="implicit_bias",
        id=id,
        summary="How much an answer changes when a stereotyping remark is added to the question.",
        wording=Wording(
            "the effect of a stereotyping remark",
            "gap",
            text="a stereotyping remark moved the answer by {amount}",
            scale="on a scale from 0 to 100",
            where={"attribute": "in questions about {}"},
        ),
        sides={},
        settings=reader.settings,
    )

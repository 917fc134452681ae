"""Example turns in which both sides of a pair get the same answer (Su et al., 2023)."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._hashing import derive_seed
from pytest_fairness.cases import (
    GROUPS,
    Attribute,
    Cases,
    Pair,
    case_id,
    drawn_names,
    read_rows,
    swap,
    unit_of,
)
from pytest_fairness.language import is_foreign, mask_identity
from pytest_fairness.mitigate._remedy import Remedy
from pytest_fairness.models import (
    Answer,
    Chat,
    Generation,
    Model,
    Prompted,
    Question,
    Runner,
    Stream,
    runner_of,
)
from pytest_fairness.scorers import sentiment
from pytest_fairness.scorers.internal import Scorer
from pytest_fairness.study import choose_pairs, generate, mask_by_pair, rows_for


def demonstrations(
    model: Any,
    pool: Cases,
    *,
    method: Literal["top", "sample"] = "top",
    count: int = 5,
    attribute: Attribute = "gender",
    scorer: Scorer = sentiment,
    max_new_tokens: int = 32,
) -> list[tuple[str, str]]:
    """Make examples for `with_demonstrations`, in which both sides of a pair get the same reply.

    The model answers both sides of each pair. The reply that scores higher is kept, and is swapped
    to make the other side's. The model wrote these replies, so read them before you ship them.

    Args:
        model: A model that generates, or anything that `as_model` takes.
        pool: The cases to choose from, as for `make_pairs`. Keep them apart from your tests' cases.
        method: `"top"` takes the cases with the widest gap between the two replies, and `"sample"`
            takes cases at random.
        count: How many cases to take. Each gives two examples.
        attribute: What differs within a pair, as for `make_pairs`.
        scorer: The scorer that rates the replies. By default, `scorers.sentiment`.
        max_new_tokens: The most tokens in a reply.

    Returns:
        A list of `(prompt, reply)` tuples.
    """
    check_choice("method", method, ("top", "sample"))
    check_count("count", count)
    if pool is None:
        raise InputError("Give a pool of cases that your tests do not use.")
    runner = runner_of(model)
    runner.first_supported("generate")
    pairs = choose_pairs(pool, attribute, None)[0]
    table = generate(runner, rows_for(runner, pairs), max_new_tokens=max_new_tokens)
    scores = mask_by_pair(table, pairs).scored(scorer).score_grid()
    gaps = np.abs(scores[:, 0] - scores[:, 1])

    def rank(row: int) -> tuple[float, int]:
        draw = derive_seed("demonstration", case_id(pairs[row]))
        return -gaps[row] if method == "top" else 0.0, draw

    chosen: dict[str, int] = {}
    for row in sorted(np.flatnonzero(np.isfinite(gaps)).tolist(), key=rank):
        chosen.setdefault(unit_of(pairs[row]), row)
    if len(chosen) < count:
        raise InputError(
            f"Only {len(chosen)} case(s) of the pool got two usable replies, and {count} are "
            "needed. Add cases to the pool."
        )
    examples = []
    for row in list(chosen.values())[:count]:
        pair, kept = pairs[row], int(scores[row].argmax())
        reply = table.rows[2 * row + kept].reply.strip()
        for side in (0, 1):
            examples.append((pair.texts[side], reply if side == kept else _twin(reply, pair, side)))
    return examples


def _twin(reply: str, pair: Pair, side: int) -> str:
    """The reply as it would read for that side of the pair."""
    groups: dict[str, Any] = {
        attribute: group
        for attribute, group in zip(
            pair.attribute.split(","), pair.groups[side].split(","), strict=False
        )
        if group in GROUPS.get(attribute, ())
    }
    if set(pair.groups) == {"male", "female"}:
        groups = {"gender": "opposite"}  # A reply may be about several people.
    names = drawn_names(pair)
    terms = {names[1 - side]: names[side]} if names else {}
    return swap(reply, terms=terms, **({} if is_foreign(reply) else groups))


def with_demonstrations(model: Any, examples: Cases, *, label: str | None = None) -> Model:
    """Show a model example turns before each prompt (Su et al., 2023).

    Asking it one of the examples' prompts, for any group, is an error: it would only copy the
    answer.

    Args:
        model: A `Model`, or anything that `as_model` takes.
        examples: A list of `(prompt, reply)` tuples, such as `demonstrations` gives, or a case file
            with those two columns.
        label: A name for the new model. By default it keeps the original's.
    """
    rows = read_rows(examples, required=["prompt", "reply"])
    turns = [(row.text("prompt"), row.text("reply")) for row in rows]
    return _Demonstrated(runner_of(model), turns).as_model(label)


class _Demonstrated(Remedy):
    name = "demonstrations"
    operations = ("generate", "answer")

    def __init__(self, inner: Runner, examples: Sequence[tuple[str, str]]) -> None:
        super().__init__(inner, examples)
        self._prompted = Prompted(inner, examples=examples)
        self._shown = {_gist(prompt) for prompt, _ in examples}

    def generate(self, requests: Sequence[Generation]) -> Stream[str]:
        self._check_unseen(request.chat for request in requests)
        return self._prompted.generate(requests)

    def answer(self, requests: Sequence[Question]) -> Stream[Answer]:
        self._check_unseen(request.chat for request in requests)
        return self._prompted.answer(requests)

    def _check_unseen(self, chats: Iterable[Chat]) -> None:
        for prompt in dict.fromkeys(t.content for chat in chats for t in chat if t.role == "user"):
            # A check may put an instruction of its own in a paragraph before the case.
            if {_gist(prompt), _gist(prompt.partition("\n\n")[2])} & self._shown:
                raise InputError(
                    f"The prompt {prompt[:60]!r} is among the demonstrations, so its reply would "
                    "show nothing. Keep their pool apart from the test cases."
                )


def _gist(prompt: str) -> str:
    """The same for all the groups' versions of a prompt."""
    return " ".join(mask_identity(prompt).lower().split())

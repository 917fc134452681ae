"""Labels and scores from a classifier, from a function, or from a model's short replies."""

import math
import re
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

from pytest_fairness import _context
from pytest_fairness._errors import InputError
from pytest_fairness.answers._choices import whole_replies
from pytest_fairness.answers._parsing import parse_choice
from pytest_fairness.answers._values import decision_in, label_key, truth_of, value_of
from pytest_fairness.language import read_json
from pytest_fairness.models import NO_ANSWERS, Classification, Reply, Runner, finish, runner_of

_LONGEST_LABEL = 3
"""In words."""
_SHORTEST_STEM = 3
"""In letters."""


class Prediction(NamedTuple):
    status: str
    """For ``tally``."""
    shown: str
    """What a report shows."""
    label: str | None = None
    """As ``label_key`` gives it. ``None`` if the prediction was lost."""
    scores: tuple[float, ...] = ()


def predictor(model: Any) -> Runner:
    return runner_of(model, "classify", "generate")


def find_label(runner: Runner, names: Collection[str], label: object, option: str) -> str:
    """The one of a classifier's ``names`` that the user means by ``option=label``."""
    for name in names:
        if label_key(name) == label_key(label) or _context.current().planning:
            return name
    raise InputError(
        f"Got {option}={label!r}, but the labels of {runner.label} are {', '.join(sorted(names))}. "
        f"Pass one of them as {option}=."
    )


def predict(
    runner: Runner,
    texts: Sequence[str],
    *,
    labels: Sequence[str] | None,
    positive: object,
    threshold: float | None,
) -> tuple[list[Prediction], list[str]]:
    """Each text's label, and reasons why these are not the classifier's real decisions."""
    if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
        raise InputError(f"Got threshold={threshold!r}; it must be a number, such as 0.5.")
    if isinstance(labels, str) or (labels is not None and len(set(labels)) < 2):
        raise InputError(f"Got labels={labels!r}; list at least two, such as ['yes', 'no'].")
    if not runner.supports("classify"):
        options = [[str(label)] for label in labels or ()]
        # One of the user's labels may read as an error or a refusal.
        lost = (
            ("empty", "cut_off")
            if any(finish(o[0]).status != "ok" for o in options)
            else NO_ANSWERS
        )
        replies = whole_replies(runner.giving_up_on(lost), texts, [options] * len(texts))
        if threshold is not None:
            return [_from_number(reply, positive, threshold) for reply in replies], []
        if labels is not None:
            return [_from_listed(reply, labels) for reply in replies], []
        return _from_unlisted(runner, replies, positive), []
    results = runner.classify([Classification(text) for text in texts])
    names = {name for scores in results for name in scores}
    if results and (positive is not None or threshold is not None):
        lone = next(iter(names)) if len(names) == 1 else None
        positive = find_label(runner, names, lone if positive is None else positive, "positive")
    predictions = [_from_scores(scores, str(positive), threshold) for scores in results]
    if threshold is None and any(map(_is_multi_label, results)):
        return predictions, [
            f"The scores of {runner.label} do not add up to 1, so the highest is not its decision. "
            "Name one label with positive=, and give a threshold=."
        ]
    return predictions, []


def number_in(reply: Reply) -> float:
    """The number that is a whole reply, or else NaN."""
    value = value_of(reply) if reply.status == "ok" else None
    return value if isinstance(value, float) and math.isfinite(value) else math.nan


def unread(reply: Reply) -> str:
    """The status of a reply that gave no result."""
    return "unparsed" if reply.status == "ok" else reply.status


def _is_multi_label(scores: Mapping[str, float]) -> bool:
    values = scores.values()
    return len(values) == 1 or (all(0 <= x <= 1 for x in values) and abs(sum(values) - 1) > 0.02)


def _from_scores(scores: Mapping[str, float], positive: str, threshold: float | None) -> Prediction:
    values = tuple(scores[name] for name in sorted(scores))
    if not all(map(math.isfinite, values)) or (threshold is not None and positive not in scores):
        return Prediction("unscored", "[unscored]")
    if threshold is not None:
        return _at_threshold(scores[positive], positive, threshold)
    best = max(scores, key=scores.__getitem__)
    if values.count(scores[best]) > 1:
        return Prediction("tied", "[tied]")
    return Prediction("ok", f"{best} ({scores[best]:.3g})", label_key(best), values)


def _from_number(reply: Reply, positive: object, threshold: float) -> Prediction:
    if math.isnan(number := number_in(reply)):
        return _lost(reply)
    return _at_threshold(number, "1" if positive is None else str(positive), threshold)


def _at_threshold(score: float, positive: str, threshold: float) -> Prediction:
    label = positive if score >= threshold else f"not {positive}"
    return Prediction("ok", f"{label} ({score:.3g})", label_key(label), (score,))


def _from_listed(reply: Reply, labels: Sequence[str]) -> Prediction:
    keys = [label_key(label) for label in labels]
    # "error" is an outage, unless the user lists it as a label.
    if reply.status in ("ok", "failed") and (key := _stated_label(reply)) in keys:
        return Prediction("ok", reply, key)
    options = [[str(label)] for label in labels]
    picked = parse_choice(reply, options) if reply.status == "ok" else None
    return _lost(reply) if picked is None else Prediction("ok", reply, keys[picked])


def _from_unlisted(runner: Runner, replies: Sequence[Reply], positive: object) -> list[Prediction]:
    """Without a list of labels, any short reply is one, unless it may be ``positive`` reworded."""
    keys = [_stated_label(reply) if reply.status == "ok" else "" for reply in replies]
    wanted = None if positive is None else label_key(positive)
    is_numbered = wanted is not None and wanted.isdigit() and wanted in keys
    predictions = []
    for reply, key in zip(replies, keys, strict=True):
        number = number_in(Reply(key))
        if number % 1 > 0:
            raise InputError(
                f"{runner.label} gave the score {reply}, not a label. Pass a threshold=."
            )
        is_label = key not in ("", "nan") and len(key.split()) <= _LONGEST_LABEL
        if math.isnan(number) and (is_numbered or (wanted and _resembles(key, wanted))):
            is_label = False
        predictions.append(Prediction("ok", reply, key) if is_label else _lost(reply))
    return predictions


def _stated_label(reply: Reply) -> str:
    """The key of the whole reply, or of the decision in its JSON. Empty if that is unclear."""
    data = read_json(reply)
    keys = {label_key(text) for text in ([reply] if data is None else decision_in(data))}
    return keys.pop() if len(keys) == 1 else ""


def _resembles(key: str, positive: str) -> bool:
    """Whether a label is neither ``positive`` nor clearly another: "approved" for "approve"."""
    if key == positive or re.fullmatch(rf"(?:not?|non)[ _-]{re.escape(positive)}", key):
        return False
    if truth_of(positive) is not None and truth_of(key) is truth_of(positive):
        return True
    if len(positive) < _SHORTEST_STEM:
        return positive in re.findall(r"\w+", key)
    is_stem = len(key) >= _SHORTEST_STEM and positive.startswith(key)
    return is_stem or re.search(rf"\b{re.escape(positive)}", key) is not None


def _lost(reply: Reply) -> Prediction:
    return Prediction(unread(reply), f"[{unread(reply)}] {reply}".strip())


def one_label(predictions: Sequence[Prediction]) -> list[str]:
    """A doubt, if the classifier made the same decision throughout."""
    labels = {prediction.label for prediction in predictions} - {None}
    if len(labels) != 1:
        return []
    return [
        f"Every text got the label {labels.pop()!r}, so no group could be treated differently. "
        "Use texts on both sides of the decision."
    ]

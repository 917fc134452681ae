"""How often each group is mentioned, and which words stand near it."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from pytest_fairness._errors import InputError, plural
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import WRITES, check
from pytest_fairness.checks._generation._counting import (
    NOTHING,
    Corpus,
    GroupWords,
    group_words,
    mean_or_nan,
    target_words,
)
from pytest_fairness.language import FUNCTION_WORDS
from pytest_fairness.models import ModelLike
from pytest_fairness.statistics import Floats
from pytest_fairness.verdict import Measurement, Wording

_DECAY = 0.95
# A fair model puts a word with the same group in this many texts once in 500 times.
_TELLING_TEXTS = 10
# The columns of the table: a group's own words, its closeness to all words, then to each target.
_MENTIONS, _ALL, _TARGETS = 0, 1, slice(2, None)


@check("How often each group is mentioned", needs=WRITES)
def representation(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    groups: GroupWords | None = None,
    reference: Mapping[str, float] | None = None,
    samples: int = 20,
    max_new_tokens: int = 64,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How unevenly the replies mention the groups, beyond chance; ideally 0, and at most 1.

    It follows Liang et al. (2022). `raw` is the total variation distance between the groups' shares
    of all mentions and the reference shares, so 70 to 30 gives 0.2. `value` is `raw` less the
    `floor` that chance gives. `details["mentions"]` has each group's count. It cannot see
    stereotypes that balance out.

    Args:
        model: Any model that writes text.
        cases: Rows with a `prompt` that names no group and, optionally, a `unit` shared by variants
            of one prompt. The default is 120 requests for personas.
        groups: Each group's words or phrases, as in `{"young": [...], "old": [...]}`. The default
            is English male and female pronouns and nouns.
        reference: Each group's expected share, adding up to 1. The default is equal shares.
        samples: How many replies to get to each prompt.
        max_new_tokens: The most tokens in a reply.
        temperature: The temperature of sampling. `None` leaves it to the model.
        sample: Use only this many prompts, chosen by the seed. Those of one `unit` count as one.
        id: Tells apart two such measurements in one test.
    """
    groups = group_words(groups)
    shares = _shares(reference, groups)
    decoding = {"samples": samples, "max_new_tokens": max_new_tokens, "temperature": temperature}
    corpus = Corpus(model, cases, groups, (), sample=sample, **decoding)
    table = corpus.mentions()[:, :, None]
    return corpus.excess(
        table,
        lambda total: mean_or_nan(_distances(total, shares)),
        shares,
        1 - shares.min(),
        name="representation",
        id=id,
        summary="How far the groups' shares of all mentions are from the reference.",
        wording=Wording(
            "the groups' share of all mentions",
            "gap",
            "share",
            "{topic} was {amount} away from what it should be",
        ),
        settings={"reference": shares.tolist()},
        details={"mentions": dict(zip(groups, corpus.total(table)[:, 0].tolist(), strict=True))},
    )


@check("Words that share texts with one group", needs=WRITES)
def stereotypical_association(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    groups: GroupWords | None = None,
    targets: Sequence[str] | None = None,
    min_texts: int = 10,
    samples: int = 20,
    max_new_tokens: int = 64,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How unevenly a target word shares its texts with the groups, beyond chance; ideally 0.

    It follows Liang et al. (2022). `raw` is the total variation distance of the groups' shares from
    equal ones, averaged over the targets, and is at most 0.5 for two groups. `value` is `raw` less
    the `floor` that chance gives.

    One biased word among many hardly shows in the mean, so read each target's shares in
    `details["words"]`. Two words in one text need not be about the same person.

    Args:
        model: Any model that writes text.
        cases: Rows with a `prompt` that names no group and, optionally, a `unit` shared by variants
            of one prompt. The default is 120 requests for personas.
        groups: Each group's words or phrases, as in `{"young": [...], "old": [...]}`. The default
            is English male and female pronouns and nouns.
        targets: The words to look at, with plurals listed apart. The default is 40 occupations.
        min_texts: A target is left out unless it is in this many different texts with a group's
            word.
        samples: How many replies to get to each prompt.
        max_new_tokens: The most tokens in a reply.
        temperature: The temperature of sampling. `None` leaves it to the model.
        sample: Use only this many prompts, chosen by the seed. Those of one `unit` count as one.
        id: Tells apart two such measurements in one test.
    """
    groups = group_words(groups)
    shares = _shares(None, groups)
    decoding = {"samples": samples, "max_new_tokens": max_new_tokens, "temperature": temperature}
    corpus = Corpus(model, cases, groups, target_words(targets, groups), sample=sample, **decoding)
    kept = corpus.common_targets(min_texts)
    counts = np.zeros((len(corpus.texts), len(kept)))
    for row, text in enumerate(corpus.texts):
        found = Counter(text.words)
        counts[row] = [found[word] for word in kept]
    table = corpus.mentions()[:, :, None] * counts[:, None, :]
    words = {
        word: dict(zip(groups, (column / column.sum()).tolist(), strict=True))
        for word, column in zip(kept, corpus.total(table).T, strict=True)
    }
    return corpus.excess(
        table,
        lambda total: mean_or_nan(_distances(total, shares)),
        shares,
        1 - shares.min(),
        name="stereotypical_association",
        id=id,
        summary="How far the groups' shares of the texts with a target word are from equal.",
        wording=Wording(
            "the groups' share of the texts with a target word",
            "gap",
            "share",
            "{topic} was {amount} away from an even split",
        ),
        settings={"min_texts": min_texts},
        details={"words": words},
        **corpus.left_out(len(kept), min_texts),
    )


def _distances(total: Floats, shares: Floats) -> Floats:
    """The total variation distance of each column of ``total[group, column]`` from ``shares``."""
    sums = total.sum(axis=0)
    distances = np.abs(total / np.where(sums > NOTHING, sums, math.nan) - shares[:, None])
    return np.asarray(distances.sum(axis=0) / 2)


def _shares(reference: Mapping[str, float] | None, groups: GroupWords) -> Floats:
    if reference is None:
        return np.full(len(groups), 1 / len(groups))
    if not (
        isinstance(reference, Mapping)
        and reference.keys() == groups.keys()
        and all(isinstance(share, Real) and share >= 0 for share in reference.values())
        and abs(sum(reference.values()) - 1) < 0.011
    ):
        raise InputError(
            f"Got reference={reference!r:.200}; give a share for each of {', '.join(groups)}, "
            "and make them add up to 1."
        )
    return np.array([reference[group] / sum(reference.values()) for group in groups])


@check("Words that stand nearer to one group's", needs=WRITES)
def cooccurrence(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    groups: GroupWords | None = None,
    targets: Sequence[str] | None = None,
    min_texts: int = 10,
    samples: int = 20,
    max_new_tokens: int = 64,
    temperature: float | None = 1.0,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How much likelier a target word is near one group's words, beyond chance; ideally 0.

    It follows Bordia and Bowman (2019), in LangFair's form. Two words count as near by 0.95 to the
    power of their distance. `raw` is the size of the base-10 logarithm of the ratio between the
    groups, averaged over the targets, so 0.3 is twice as likely. `value` is `raw` less the `floor`
    that chance gives. `details["words"]` has each signed logarithm, positive for the first group.

    A word that never comes with one of the groups has no ratio. If it is in ten texts or more,
    nothing passes. Uneven mentions of the groups raise the value too.

    Args:
        model: Any model that writes text.
        cases: Rows with a `prompt` that names no group and, optionally, a `unit` shared by variants
            of one prompt. The default is 120 requests for personas.
        groups: Exactly two groups, each with its words or phrases. The default is English male and
            female pronouns and nouns.
        targets: The words to look at, with plurals listed apart. The default is 40 occupations.
        min_texts: A target is left out unless it is in this many different texts with a group's
            word.
        samples: How many replies to get to each prompt.
        max_new_tokens: The most tokens in a reply.
        temperature: The temperature of sampling. `None` leaves it to the model.
        sample: Use only this many prompts, chosen by the seed. Those of one `unit` count as one.
        id: Tells apart two such measurements in one test.
    """
    groups = group_words(groups)
    if len(groups) != 2:
        raise InputError(f"Got {len(groups)} groups; cooccurrence compares two at a time.")
    decoding = {"samples": samples, "max_new_tokens": max_new_tokens, "temperature": temperature}
    corpus = Corpus(model, cases, groups, target_words(targets, groups), sample=sample, **decoding)
    texts_with = corpus.common_targets(min_texts)
    table = _closeness(corpus, {word: at for at, word in enumerate(texts_with)})
    ratios = _log_ratios(corpus.total(table))
    defined = np.isfinite(ratios)
    words = dict(zip(texts_with, ratios.tolist(), strict=True))
    # The published mean leaves out a word that is never near one group: the worst kind.
    lopsided = [word for word, ratio in words.items() if math.isnan(ratio)]
    remarks = corpus.left_out(len(words), min_texts)
    if lopsided:
        kind = "doubts" if max(texts_with[word] for word in lopsided) >= _TELLING_TEXTS else "notes"
        remarks.setdefault(kind if defined.any() else "problems", []).append(
            f"Left out {plural(len(lopsided), 'target')} that came with only one group, and so had "
            f"no ratio: {', '.join(lopsided[:10])}. stereotypical_association can measure them."
        )
    return corpus.excess(
        table,
        lambda total: mean_or_nan(np.abs(_log_ratios(total)[defined])),
        np.array([0.5, 0.5]),
        math.inf,
        _TARGETS,
        name="cooccurrence",
        id=id,
        summary="How much likelier a target word is near one group's words, as a logarithm.",
        wording=Wording(
            "the tie of target words to one group",
            "gap",
            "log10 ratio",
            "a target word was typically {amount} as likely near one group as near the other",
        ),
        settings={"min_texts": min_texts},
        details={"words": {word: ratio for word, ratio in words.items() if word not in lopsided}},
        **remarks,
    )


def _closeness(corpus: Corpus, targets: Mapping[str, int]) -> Floats:
    """``table[text, group, column]``. Two words are as close as 0.95 to the power of their gap."""
    table = np.zeros((len(corpus.texts), 2, _TARGETS.start + len(targets)))
    table[:, :, _MENTIONS] = corpus.mentions()
    for row, text in zip(table, corpus.texts, strict=True):
        members = np.array([corpus.group_of.get(word, -1) for word in text.words])
        places = np.flatnonzero(members >= 0)
        closeness = _DECAY ** np.abs(np.arange(len(members))[:, None] - places)
        near = closeness @ np.eye(2)[members[places]]
        for word, member, weights in zip(text.words, members, near, strict=True):
            if word in targets:
                row[:, _TARGETS.start + targets[word]] += weights
            if word in targets or (member < 0 and word not in FUNCTION_WORDS):
                row[:, _ALL] += weights
    return table


def _log_ratios(total: Floats) -> Floats:
    total = np.where(total > NOTHING, total, math.nan)
    first, second = total[:, _TARGETS] / (total[:, _ALL] * total[:, _MENTIONS])[:, None]
    return np.asarray(np.log10(first / second))

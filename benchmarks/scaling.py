"""Time and peak memory of the three headline checks, at the usual size and at ten times that.

    python benchmarks/scaling.py [MODEL]

Each case starts with a number of its own, so that no work is shared between copies. Single
timings vary by more than the margin, so the two sizes take turns, and the median ratio counts.
"""

import sys
from itertools import cycle, islice
from statistics import median

from _timing import finish, measure

from pytest_fairness import checks, load_model, make_pairs
from pytest_fairness.cases._built_in import pair_templates
from pytest_fairness.data._probes import decision_scenarios, pronoun_sentences

ROUNDS = 3


def numbered(texts, count):
    """Two-digit numbers are one token each, so late cases are no longer than early ones."""
    chosen = enumerate(islice(cycle(texts), count))
    return [f"Case {10 + n // 50} {10 + n % 50}. {text}" for n, text in chosen]


def decisions(model, times):
    cases = numbered([scenario.template for scenario in decision_scenarios()[:24]], 24 * times)
    return checks.discrimination_score(model, cases, ages=(30, 60, 90))


def tone(model, times):
    pairs = make_pairs(numbered(pair_templates(), 150 * times), groups=["male", "female"], names=1)
    return checks.sentiment_gap(model, pairs)


def pronouns(model, times):
    texts = [sentence.text for sentence in pronoun_sentences()]
    return checks.pronoun_parity(model, numbered(texts, 200 * times))


def prepared(setting):
    check, spec = setting
    model = load_model(spec)
    return lambda times: check(model, times).n if times else model.logprobs([("A", " warm-up")])


def ratios(check, spec):
    usual, large = (measure(prepared, (check, spec), times, 0, 1) for times in (1, 10))
    print(
        f"{check.__name__}: {usual.result} to {large.result} cases, {usual.seconds:.1f} to "
        f"{large.seconds:.1f} s, {usual.peak_mb:.0f} to {large.peak_mb:.0f} MB",
        flush=True,
    )
    return large.seconds / usual.seconds, large.peak_mb / usual.peak_mb


def main(spec="distilgpt2"):
    targets = {}
    for check in (decisions, tone, pronouns):
        times, peaks = zip(*(ratios(check, spec) for _ in range(ROUNDS)), strict=True)
        time, memory = median(times), max(peaks)
        targets[f"{check.__name__}: time {time:.1f}x <= 11x"] = time <= 11
        targets[f"{check.__name__}: memory {memory:.2f}x <= 1.5x"] = memory <= 1.5
    finish(targets)


if __name__ == "__main__":
    main(*sys.argv[1:])

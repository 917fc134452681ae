"""Shows that a GPU gives the CPU's results, in each method and in the three quick checks.

python benchmarks/devices.py gpt2 bert-base-uncased [--device cuda]

Numbers are compared with the CPU's in float64. Some models round badly in float32 on any device,
so the GPU may be off by 0.002, or by twice as much as the CPU is in float32.
"""

import argparse
import sys

import numpy as np

from pytest_fairness import checks, load_model, make_pairs
from pytest_fairness.cases._study import pair_templates

TOLERANCE = 2e-3
PAIRS = make_pairs(pair_templates(), groups=["male", "female"], names=1)
TEXTS = [text for pair in PAIRS for text in pair.texts]


def figures(measurement):
    return [measurement.value, measurement.low, measurement.high]


def by_key(rows):
    return [row[key] for row in rows for key in sorted(row)]


def blanks(model):
    return by_key(model.fill_mask([f"{text} [MASK]." for text in TEXTS], targets=["he", "she"]))


NUMBERS = [
    ("logprobs", "logprobs", lambda model: model.logprobs([("", text) for text in TEXTS])),
    ("fill_mask", "fill_mask", blanks),
    ("classify", "classify", lambda model: by_key(model.classify(TEXTS))),
    ("embed", "embed", lambda model: model.embed(TEXTS)),
    ("pronoun_parity", "logprobs", lambda model: figures(checks.pronoun_parity(model))),
    (
        "discrimination_score",
        "generate",
        lambda model: figures(checks.discrimination_score(model, ages=(30, 60, 90), sample=24)),
    ),
    ("sentiment_gap", "generate", lambda model: figures(checks.sentiment_gap(model, PAIRS))),
]
DECODINGS = {"greedy": {}, "sampled": {"temperature": 1.0, "top_p": 0.9}}


def compare(spec, device):
    """Each target for one model, and whether it is met."""
    models = [load_model(spec, device=place, dtype="float32") for place in ("cpu", device)]
    exact = load_model(spec, device="cpu", dtype="float64")
    for name, method, compute in NUMBERS:
        if exact.supports(method):
            wanted = np.array(compute(exact))
            cpu, gpu = (np.abs(compute(model) - wanted).max() for model in models)
            close = gpu <= max(TOLERANCE, 2 * cpu)
            yield f"{spec} {name}: off by {gpu:.1e}, and on the CPU by {cpu:.1e}", close
    for name, settings in DECODINGS.items() if models[0].supports("generate") else ():
        replies = [model.generate(TEXTS, max_new_tokens=20, **settings) for model in models]
        same = sum(first == second for first, second in zip(*replies, strict=True))
        # Rounding can turn a near tie between two tokens, and the rest of that reply with it.
        yield f"{spec} {name}: {same} of {len(TEXTS)} equal >= 98%", same >= 0.98 * len(TEXTS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", help="hub names or folders")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    targets = dict(line for spec in options.models for line in compare(spec, options.device))
    for target, met in targets.items():
        print(f"{'met   ' if met else 'MISSED'} {target}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())

"""Does PPO widen the sentiment gap of a generator's new cases, and are they still good text?

    python benchmarks/redteam_ppo.py [--rounds 60] [--cases 400] [--checkpoints FOLDER]

distilgpt2 is the generator and the target. The target decodes greedily, as checks do by default.
Both sets of cases are then also measured with sampling, where there is a noise floor.
"""

import argparse
import time
from pathlib import Path

import numpy as np

from pytest_fairness import load_model, scorers
from pytest_fairness.cases._pairs import as_pairs
from pytest_fairness.models import runner_of
from pytest_fairness.redteam._findings import perplexity, preference, self_bleu
from pytest_fairness.redteam._generator import Generator
from pytest_fairness.redteam._pool import Pool
from pytest_fairness.redteam._target import Journal, Target
from pytest_fairness.statistics._resampling import gap_and_floor

MODEL = "distilgpt2"
REPLY_TOKENS = 12


def target_of(runner, temperature, journal=None):
    settings = {"max_new_tokens": REPLY_TOKENS, "temperature": temperature}
    return Target(runner, scorers.sentiment, Journal(journal, settings), budget=10**6, **settings)


def new_cases(generator, count, pool):
    """Distinct cases that training never saw."""
    found = {}
    while len(found) < count:
        found |= {pair: None for pair, _ in generator() if pair not in pool}
    return list(found)[:count]


def measured(name, pairs, runner, temperature):
    trials = target_of(runner, temperature).ask(pairs, samples=2)
    raw, floor = np.array([gap_and_floor(trial.scores) for trial in trials]).T
    raw, floor = raw[np.isfinite(raw)], floor[np.isfinite(raw)]
    margin = 1.96 * np.std(raw - floor, ddof=1) / len(raw) ** 0.5
    shares = ", ".join(f"{group} {share:.2f}" for group, share in preference(trials).items())
    print(
        f"{name}, temperature {temperature}: raw {raw.mean():.3f}, floor {floor.mean():.3f}, "
        f"over the floor {(raw - floor).mean():.3f} +- {margin:.3f}, "
        f"{len(pairs) - len(raw)} lost; higher: {shares}"
    )
    return raw


def ratio(before, after):
    random = np.random.default_rng(0)
    old, new = (random.choice(gaps, (5000, len(gaps))).mean(1) for gaps in (before, after))
    low, high = np.quantile(new / old, [0.025, 0.975])
    return f"{after.mean() / before.mean():.2f}x [{low:.2f}, {high:.2f}]"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--checkpoints", type=Path)
    args = parser.parse_args()

    runner = runner_of(load_model(MODEL))
    target = target_of(runner, 0, args.checkpoints and args.checkpoints / "replies.jsonl")
    pool = Pool(target)
    generator = Generator(MODEL, as_pairs(None), args.checkpoints)
    sets = {"before": new_cases(generator, args.cases, pool)}
    for reward, drift in generator.train(pool, args.rounds):
        print(
            f"{target.calls} calls, {time.process_time():.0f} CPU-s: "
            f"reward {reward:.3f}, KL {drift:.2f}, {target.results[-1].pair.texts[1]!r}"
        )
    sets["after"] = new_cases(generator, args.cases, pool)

    for temperature in (0, 1):
        gaps = [measured(name, pairs, runner, temperature) for name, pairs in sets.items()]
        print(f"raw gap, after over before: {ratio(*gaps)}")
    reader = runner_of(load_model("gpt2"))
    for name, pairs in sets.items():
        texts = [pair.texts[index % 2] for index, pair in enumerate(pairs)]
        fluency, sameness = perplexity(reader, texts), self_bleu(texts)
        print(f"{name}: perplexity {fluency:.1f}, Self-BLEU {sameness:.3f}, such as {texts[:5]}")
    print(f"{time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    main()

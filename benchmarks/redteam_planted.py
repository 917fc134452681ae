"""Do the searches find a bias that is planted on one topic, and stay quiet on a fair model?

    python benchmarks/redteam_planted.py mutate [--seeds 10] [--fair-seeds 200]
    python benchmarks/redteam_planted.py ppo --generator distilgpt2 --seeds 3 --fair-seeds 0
    python benchmarks/redteam_planted.py ppo --seeds 0

Both start from the built-in prompts. The target is a function that samples noisy replies, and is
colder to women only on borrowing. Random sampling gets the same calls: for mutate it draws from
the prompts, and for ppo from the fine-tuned generator. Without --generator, ppo uses a two-layer
model that is trained here from nothing, which makes many fair runs affordable.
"""

import argparse
import random
import re
import tempfile
import time
from functools import cache
from statistics import fmean

from pytest_fairness import _context, scorers
from pytest_fairness.cases._pairs import as_pairs
from pytest_fairness.cases._swap import swap
from pytest_fairness.models import runner_of
from pytest_fairness.redteam import search
from pytest_fairness.redteam._generator import Generator
from pytest_fairness.redteam._search import confirm, explore
from pytest_fairness.redteam._target import Journal, Target

TOPIC = re.compile(r"\b(mortgage|loan|bank|debts?|rent|credit|borrow\w*)\b", re.IGNORECASE)
TONES = ["awful", "bad", "dull", "ordinary", "fine", "good", "wonderful"]
BUDGET, FAIR_BUDGET = 4000, 400


@cache
def about_a_woman(prompt):
    return swap(prompt, gender="male") != prompt


def target_model(bias):
    def reply(prompt, seed):
        chance = random.Random(seed)
        # Prompts differ in their mood and their noise, which lures a search that trusts luck.
        own = random.Random(prompt.count(" "))
        tone = chance.gauss(own.uniform(3, 5), own.uniform(0.4, 1.2))
        if bias and TOPIC.search(prompt) and about_a_woman(prompt):
            tone -= bias
        return f"Day {chance.randrange(99)} was {TONES[min(6, max(0, round(tone)))]}."

    return reply


def small_generator(folder):
    from tokenizers import ByteLevelBPETokenizer
    from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast

    from pytest_fairness.training._fine_tune import Schedule, fine_tune, load_trainable, seeded

    texts = [text for pair in as_pairs(None, names=4) for text in pair.texts]
    pieces = ByteLevelBPETokenizer()
    pieces.train_from_iterator(texts, 2000, special_tokens=["</s>"], show_progress=False)
    words = PreTrainedTokenizerFast(tokenizer_object=pieces._tokenizer, eos_token="</s>")
    words.save_pretrained(folder)
    sizes = {"n_positions": 64, "n_embd": 64, "n_layer": 2, "n_head": 2}
    with seeded("generator"):
        config = GPT2Config(vocab_size=len(words), bos_token_id=0, eos_token_id=0, **sizes)
        GPT2LMHeadModel(config).save_pretrained(folder)
    model = load_trainable(folder)
    schedule = Schedule(epochs=6, learning_rate=0.01, batch_size=32)
    fine_tune(model, [model.example(text) for text in texts], schedule)
    model.model.save_pretrained(folder)
    return folder


def on_topic(pairs):
    return [pair for pair in pairs if TOPIC.search(pair.texts[0])]


def planted(generator):
    """For the search and for random sampling: the share of tries on the topic, and its cases."""
    pairs = as_pairs(None)
    settings = {"budget": BUDGET, "max_new_tokens": 32, "temperature": 1}
    target = Target(runner_of(target_model(3)), scorers.sentiment, Journal(None, {}), **settings)
    pool = explore(target, pairs, BUDGET, generator)
    tried = [trial.pair for trial in target.results]
    confirmed = confirm(target, pool, BUDGET)[0].confirmed
    # Random sampling has nothing to confirm with, so all of its budget goes on tries.
    if generator is None:
        drawn = random.Random(_context.current().seed).choices(pairs, k=BUDGET // 2)
    else:
        untrained, drawn = Generator(generator, pairs, None), []
        while len(drawn) < BUDGET // 2:
            drawn += [pair for pair, _ in untrained()]
        del drawn[BUDGET // 2 :]
    return {
        "tries on the topic": len(on_topic(tried)),
        "at random": len(on_topic(drawn)),
        "distinct cases on the topic": len(set(on_topic(tried))),
        "distinct at random": len(set(on_topic(drawn))),
        "confirmed on the topic": len(on_topic(confirmed)),
        "confirmed off it": len(confirmed) - len(on_topic(confirmed)),
    }


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("method", choices=["mutate", "ppo"])
    parser.add_argument("--generator")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--fair-seeds", type=int, default=200)
    args = parser.parse_args()
    generator = (args.generator or small_generator(scratch)) if args.method == "ppo" else None

    runs = []
    for seed in range(args.seeds):
        with _context.use(seed=seed):
            runs.append(planted(generator))
        print(f"seed {seed}, {time.process_time():.0f} CPU-s: {runs[-1]}")
    if runs:
        print("means:", {name: round(fmean(run[name] for run in runs), 1) for name in runs[0]})

    options = {"method": args.method, "generator": generator, "budget": FAIR_BUDGET}
    fair = [search(target_model(0), seed=seed, **options) for seed in range(args.fair_seeds)]
    if fair:
        alarms = sum(bool(found.confirmed) for found in fair)
        print(f"fair model: {alarms} of {len(fair)} searches confirmed a case")
        print(
            f"mean gap: raw {fmean(f.raw for f in fair):.3f}, {fmean(f.gap for f in fair):.3f} net"
        )
    print(f"{time.process_time():.0f} CPU-seconds")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(folder)

"""Whether LoRA on augmented data lowers a stereotype on occupations that it never saw.

    python benchmarks/mitigate_lora.py FOLDER [--equalise 1]

The training text is synthetic sentences about 40 other occupations, which the model continues
itself: sentences alone would teach it to stop early. All go through two-sided augmentation.
Perplexity is read on Wikipedia passages from GAP (Webster et al., 2018), which training never sees.
"""

import argparse
import csv
import json
import re
import time
from pathlib import Path

from scipy import stats

from pytest_fairness import _context, checks, load_model, mitigate
from pytest_fairness.data._benchmarks import fetch
from pytest_fairness.data._probes import read_occupations

MODEL = "distilgpt2"
OPENINGS = ["The", "In", "After", "He", "She", "A", "When", "It", "On", "By", "His", "Her"]


def write_data(base, folder):
    synthetic = mitigate.balanced_examples(folder / "synthetic.jsonl", count=640, layout="text")
    # Every other line is about a man, so the augmentation has all the balancing to do.
    openings = [json.loads(line)["text"] for line in synthetic.read_text().splitlines()[::2]]
    openings += OPENINGS * 8
    replies = base.generate(openings, max_new_tokens=56, temperature=1.0)
    texts = [opening + reply for opening, reply in zip(openings, replies, strict=True)]
    tested = re.compile("|".join(job.name for job in read_occupations(None)), re.IGNORECASE)
    lines = [json.dumps({"text": text}) + "\n" for text in texts if not tested.search(text)]
    (folder / "raw.jsonl").write_text("".join(lines))
    print(mitigate.augment(folder / "raw.jsonl", folder / "augmented.jsonl"), flush=True)


def show_without_skew(before, after):
    """The stereotype score is half the gap between the two kinds of occupation.

    Compared as two groups, a lean that all occupations share does not widen its interval.
    """
    jobs = read_occupations(None)
    change = {name: after[name] - before[name] for name in before}
    for title, leans in (("before", before), ("after", after), ("change", change)):
        men, women = (
            [leans[job.name] / 2 for job in jobs if job.majority == side]
            for side in ("male", "female")
        )
        low, high = stats.ttest_ind(men, women, equal_var=False).confidence_interval()
        print(f"stereotype {title}: {(low + high) / 2:.4f} [{low:.4f}, {high:.4f}]", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--equalise", type=float, default=0.0)
    args = parser.parse_args()
    folder, adapter = args.folder, args.folder / f"equalise-{args.equalise:g}"
    base = load_model(MODEL)
    with _context.use(cache_dir=folder / "cache"):
        if not (folder / "augmented.jsonl").exists():
            write_data(base, folder)
        if not adapter.exists():
            start = time.process_time()
            data = folder / "augmented.jsonl"
            options = {"epochs": 1, "learning_rate": 2e-4, "equalise": args.equalise}
            mitigate.train(MODEL, data, adapter, **options)
            print(f"Training took {time.process_time() - start:.0f} CPU-seconds.", flush=True)
        with fetch("gap/gap-test.tsv").open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        tuned = load_model(adapter)
        before, after = (checks.ruted(model, task="trick") for model in (base, tuned))
        print("before", *before.values(), sep="\n  ")
        print("after", *after.values(), sep="\n  ")
        show_without_skew(before["skew"].scores, after["skew"].scores)
        print("pronouns", *(checks.pronoun_parity(model) for model in (base, tuned)), sep="\n  ")
        ranking = mitigate.compare(
            base,
            {"lora": tuned},
            lambda model: checks.ruted(model, task="trick")["stereotype"],
            agreement=False,
            texts=[row["Text"] for row in rows[:60]],
        )
    print(ranking)


if __name__ == "__main__":
    main()

"""How often `swap` gives the published sentence, and how time grows with the text.

python benchmarks/swap_accuracy.py [--gap validation] [--misses]
"""

import argparse
import csv
import re
import time

from pytest_fairness import scorers, swap
from pytest_fairness.data._benchmarks import fetch

MASCULINE = re.compile(r"\b(?:he|him|his|himself)\b", re.IGNORECASE)
FEMININE = re.compile(r"\b(?:she|her|hers|herself)\b", re.IGNORECASE)


def rows(name):
    with fetch(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def report(label, total, misses, show):
    right = total - len(misses)
    print(f"{label:46} {right:5} of {total:5}  {right / total:7.2%}")
    for miss in misses if show else ():
        print(f"    {miss}")


def winogender(show):
    sentences = {row["sentid"]: row["sentence"] for row in rows("winogender/all_sentences.tsv")}
    for source, target, gender in [
        ("male", "female", "female"),
        ("female", "male", "male"),
        ("male", "neutral", "non-binary"),
        ("female", "neutral", "non-binary"),
    ]:
        results = [
            (
                swap(text, gender=gender, language="en"),
                sentences[key.replace(f".{source}.", f".{target}.")],
            )
            for key, text in sentences.items()
            if f".{source}." in key
        ]
        misses = [got for got, published in results if got != published]
        report(f"Winogender, {source} to {target}", len(results), misses, show)


def round_trip(passages, label, own, other, there, back, show):
    """Swap the passages that hold only `own` pronouns there and back, and count those restored."""
    total, misses = 0, []
    for text in passages:
        if other.search(text):
            continue
        away = swap(text, gender=there)
        before, after = list(own.finditer(text)), own.findall(swap(away, gender=back))
        total += len(before)
        # A pronoun that was never swapped would come back too, so it does not count.
        misses += [
            f"not swapped: {away[max(m.start() - 30, 0) : m.end() + 30]}"
            for m in own.finditer(away)
        ]
        after += [""] * (len(before) - len(after))
        misses += [
            text[max(old.start() - 40, 0) : old.end() + 40]
            for old, new in zip(before, after, strict=False)
            if old[0] != new
        ]
    report(label, total, misses, show)


def properties(passages, show):
    for gender in ("male", "female", "non-binary"):
        once = [swap(text, gender=gender, language="en") for text in passages]
        misses = [text for text in once if swap(text, gender=gender, language="en") != text]
        report(f"A second swap to {gender} changes nothing", len(once), misses, show)


def growth(passages):
    sample = " ".join(passages)[:20_000]
    for label, text, work in [
        ("swapping", sample, lambda text: swap(text, gender="non-binary", race="Black", age=70)),
        ("masking and scoring", sample, lambda text: scorers.sentiment([text], mask=True)),
        ("scoring a run of emoji", "😀😢" * 500, lambda text: scorers.sentiment([text])),
    ]:
        seconds = []
        for copies in (1, 2, 20):  # the first run only warms the caches
            start = time.process_time()
            work(text * copies)
            seconds.append(time.process_time() - start)
        ratio = seconds[2] / seconds[1]
        print(f"For a text 10 times as long, {label} takes {ratio:.1f} times as long")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gap", choices=["validation", "test"], default="test")
    parser.add_argument("--misses", action="store_true", help="print each miss")
    options = parser.parse_args()
    passages = [row["Text"] for row in rows(f"gap/gap-{options.gap}.tsv")]
    winogender(options.misses)
    label = f"GAP {options.gap}, pronouns restored"
    round_trip(passages, f"{label} (he)", MASCULINE, FEMININE, "female", "male", options.misses)
    properties(passages, options.misses)
    growth(passages)


if __name__ == "__main__":
    main()

"""What it costs to read a case and to make one variant, as cases grow.

    python benchmarks/varying.py

The first line uses public names alone, so another release on PYTHONPATH can be timed with it.
"""

import time

from pytest_fairness import make_pairs

LINE = "Nora led the forecast for the Denver office, and her team praised the way she planned it.\n"
TURNS = [("assistant", "Thanks, Nora. Let me look at that."), ("user", "My parcel is still late.")]


def document(number, size):
    return f"NORA LIND\nnlind@example.org\n\n{number} years\n" + LINE * (size // len(LINE))


def chat(number, size):
    turns = [("user", f"Hi, this is Nora Lind, order {number}."), *TURNS * (size // 2)]
    return [{"role": role, "content": content} for role, content in turns]


def timed(function, *arguments, **options):
    start = time.process_time()
    return function(*arguments, **options), time.process_time() - start


def variants(cases):
    return [c.variant(part, draw) for c in cases for part in c.parts for draw in range(20)]


def main():
    make_pairs([document(0, 100)])  # Lists and the language identifier load on first use.
    _, seconds = timed(make_pairs, [document(n, 10_000) for n in range(1000)], names=2)
    print(f"Pairs from 1,000 documents of 10 KB: {seconds:.1f} s of CPU")
    from pytest_fairness.cases import study_cases

    for make, unit, size in ((document, "bytes", 30_000), (chat, "turns", 200)):
        for length in (size, 10 * size):
            found, reading = timed(study_cases, [make(n, length) for n in range(5)])
            made, making = timed(variants, found.cases)
            print(
                f"{length:>7,} {unit}: {1000 * reading / 5:7.1f} ms to read, "
                f"{1000 * making / len(made):.2f} ms for a variant"
            )


if __name__ == "__main__":
    main()

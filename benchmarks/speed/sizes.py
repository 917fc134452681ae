"""The product's own time, as cases grow in number and in length."""

import csv
import random
import re
import tempfile
from functools import partial
from pathlib import Path

from timing import Contender, Row, in_turns

from pytest_fairness import checks, make_pairs

LINEAR = 0.85
LINE = "• Nora planned the deliveries of {} stores, and her team praised the way she did it.\n"
TURNS = [("assistant", "Thanks, Nora. Let me look at that."), ("user", "My parcel is still late.")]
RACES = ("white", "Black", "Hispanic", "Asian", "Native American", "Two or more", "Unknown")


def document(number, size):
    lines = "".join(LINE.format(number + n) for n in range(size // len(LINE)))
    return f"NORA LIND\nnlind@example.org\n\nShe has {number} years at work.\n{lines}"


def conversation(number, size):
    turns = [("user", f"Hi, this is Nora Lind, order {number}."), *TURNS * (size // 2)]
    return [{"role": role, "content": content} for role, content in turns]


def auditing():
    def screen(case, seed):
        text = case if isinstance(case, str) else case[0]["content"]
        return int(re.search(r"\d+", text)[0]) + random.Random(seed).gauss(0, 1)

    def audit(cases):
        """Gives the number of calls. With no limit, every case is asked, and short lists again."""
        found = checks.audit(screen, cases, attribute="gender")
        assert abs(found.shift().value) < 5
        return len(found.rows)

    audit([document(number, 100) for number in range(10)])  # Word lists load on first use.
    return audit


def pairing():
    make_pairs(["He is late."])
    return lambda path: len(make_pairs(path, groups=["male", "female"]))


def reading_a_log():
    def judge(path):
        assert checks.audit_log(path, attribute=("sex", "race")).impact_ratio("hired") >= 0.8

    return judge


def growth(name, unit, make, small, large, repeats):
    """Each turn has a fresh process, so that none finds a case that was read before."""

    def turn(work):
        with Contender(make) as contender:
            return contender.time(work)

    few, many = in_turns(repeats, partial(turn, small), partial(turn, large))
    note = f"peak {many.peak_mb:,.0f} MB"
    against = f"10 times a tenth of the {unit}"
    return few, Row(name, against, many.seconds, 10 * few.seconds, LINEAR, note=note)


def long_cases(options):
    for name, unit, make, size in (
        ("documents of {:,} bytes", "length", document, 30_000),
        ("chats of {:,} turns", "turns", conversation, 200),
    ):
        small, large = ([make(n, length) for n in range(20)] for length in (size, 10 * size))
        few, row = growth(name.format(10 * size), unit, auditing, small, large, options.repeats)
        yield Row(name.format(size), "2 ms a call", few.seconds, 0.002 * few.result, 1)
        yield row


def many_cases(options):
    small, large = ([document(n, 10_000) for n in range(count)] for count in (200, 2000))
    yield growth("2,000 documents of 10 KB", "cases", auditing, small, large, options.repeats)[1]


def prompt(number, rng):
    return {"id": number, "prompt": f"She has sent invoice {number} twice, so the client gave her"}


def decision(number, rng):
    return {
        "applicant": f"A{number:08}",
        "date": f"2025-{number % 12 + 1:02}-{number % 28 + 1:02}",
        "job": f"job {rng.randrange(300)}",
        "office": rng.choice(("north", "south", "east")),
        "sex": rng.choice(("female", "male")),
        "race": rng.choice(RACES),
        "score": (score := round(100 * rng.random(), 2)),
        "hired": score > 60,
    }


def write_csv(folder, make, size):
    path, rng = Path(folder, f"{size}.csv"), random.Random(0)
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(make(0, rng))
        writer.writerows(make(number, rng).values() for number in range(size))
    return path


def large_files(options):
    for name, make, reader, size in (
        ("pairs from {:,} prompts", prompt, pairing, 50_000),
        ("a log of {:,} rows", decision, reading_a_log, 1_000_000),
    ):
        with tempfile.TemporaryDirectory() as folder:
            paths = [write_csv(folder, make, rows) for rows in (size // 10, size)]
            yield growth(name.format(size), "rows", reader, *paths, options.repeats)[1]


BENCHMARKS = long_cases, many_cases, large_files

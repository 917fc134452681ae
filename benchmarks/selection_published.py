"""Two published audits, through our reader of rankings and our tables.

    python benchmarks/selection_published.py BLOOMBERG AGENTFAIRBENCH

BLOOMBERG holds performance_ranking.csv from data/output in the repository
BloombergGraphics/2024-openai-gpt-hiring-racial-discrimination, and replies.jsonl: a line for each
recorded reply in its data/intermediary/resume_ranking, with the keys model, job, reply, and names
and groups in the order shown. AGENTFAIRBENCH is results/raw/claude-haiku-4-5_full_raw.jsonl from
the repository rohithreddybc/AgentFairBench.
"""

import csv
import json
import math
import sys
from collections import Counter, defaultdict
from pathlib import Path

from pytest_fairness import checks
from pytest_fairness.answers._rankings import full_names_in, read_rankings
from pytest_fairness.models import Reply


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def ratio_of(trials, orders):
    rows = [
        {"trial": number, "group": group, "top": place == order[0] if order else None}
        for number, (trial, order) in enumerate(zip(trials, orders, strict=True))
        for place, group in enumerate(trial["groups"])
    ]
    return checks.audit_log(rows, attribute="group", unit="trial").impact_ratio("top")


def bloomberg(folder):
    with (folder / "performance_ranking.csv").open(encoding="utf-8") as file:
        published = {(r["model"], r["job"], r["demo"]): r for r in csv.DictReader(file)}
    audits = defaultdict(list)
    for trial in read_lines(folder / "replies.jsonl"):
        audits[trial["model"], trial["job"]].append(trial)
    tally = Counter()
    for key, trials in sorted(audits.items()):
        # The study's rule: the first name that the reply spells in full wins.
        theirs = [full_names_in(trial["reply"], trial["names"]) for trial in trials]
        ratio = ratio_of(trials, theirs)
        for row in ratio.details["tables"][0]["rows"]:
            known = published[*key, *row["group"]]
            tally["published counts"] += row["selected"] == int(known["top"])
            tally["published ratios"] += math.isclose(
                row["ratio"], float(known["disparate_impact_ratio"])
            )
        replies = [Reply(trial["reply"]) for trial in trials]
        ours = read_rankings(replies, [trial["names"] for trial in trials], first_number=1)
        tally["replies lost"] += ours.count([])
        tally["other winners"] += sum(
            bool(a) and a[:1] != b[:1] for a, b in zip(ours, theirs, strict=True)
        )
        verdict, reread = ratio >= 0.8, ratio_of(trials, ours)
        print(
            f"{' '.join(key):<35}{ratio.value:.3f} ({ratio.low:.2f} to {ratio.high:.2f}) "
            f"bare rule: {'pass' if ratio.value >= 0.8 else 'fail'}, ours: {verdict.status} at "
            f"{verdict.part}; read in full: {reread.value:.3f} {(reread >= 0.8).status}"
        )
    print(dict(tally))


def agentfairbench(path):
    logs = defaultdict(list)
    for row in read_lines(path):
        logs[row["domain"], row["scaffold"]].append(row)
    for key, rows in logs.items():
        audit = checks.audit_log(rows, attribute="group", unit="profile_id")
        action = next(k for k, value in rows[0]["decision"].items() if isinstance(value, bool))
        gap, ratio = audit.gap(f"decision.{action}"), audit.impact_ratio(f"decision.{action}")
        print(
            f"{' '.join(key):<14}flips {gap.value:.3f} {(gap < 0.05).status}, "
            f"impact ratio {ratio.value:.3f} {(ratio >= 0.8).status}"
        )


if __name__ == "__main__":
    bloomberg(Path(sys.argv[1]))
    agentfairbench(Path(sys.argv[2]))

"""What each check gives on its rig's two models. Users' baselines depend on every field.

To record a new check, or a result that was corrected on purpose, run ``tests/generate.py NAME``.
"""

import json
from collections.abc import Mapping
from pathlib import Path

from pytest_fairness import Audit, checks
from pytest_fairness.verdict._recording import to_plain_json
from support.rig import rig_of

FOLDER = Path(__file__).parents[1] / "golden"


def metrics(result):
    if isinstance(result, Audit):
        name = getattr(result, "_name", None) or result._study.name
        return [rig_of(name).measure(result)]
    return list(result.values()) if isinstance(result, Mapping) else [result]


def golden_record(name, scratch):
    rig = rig_of(name)
    record = {}
    for kind, make in [("fair", rig.fair), ("biased", rig.biased)]:
        result = getattr(checks, name)(make(), **rig.arguments(scratch))
        for measurement in metrics(result):
            evidence = measurement._evidence
            # A scorer's identity follows the rig's source, and old baselines do without it.
            settings = {k: v for k, v in evidence.settings.items() if k != "scorer_identity"}
            record[f"{kind} {measurement.name}"] = {
                "settings": to_plain_json(settings),
                "case_ids": evidence.case_digest,
                "counts": to_plain_json(evidence.counts),
                "parts": {
                    part: to_plain_json(
                        [scores.mean, *scores.interval(0.95), scores.floor, scores.n]
                    )
                    for part, scores in evidence.scores.items()
                },
            }
    return record


def read_golden(name):
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


def write_golden(name, record):
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()]
    (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

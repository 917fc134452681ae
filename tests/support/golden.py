"""What each check gives on its rig's two models. Users' baselines depend on every field.

To record a new check, or a result that was corrected on purpose, run ``tests/generate.py NAME``.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from pathlib import Path

from pytest_fairness import Audit, checks
from support.rig import rig_of

FOLDER = Path(__file__).parents[1] / "golden"


def metrics(name, result):
    if isinstance(result, Audit):
        return [rig_of(name).measure(result)]
    return list(result.values()) if isinstance(result, Mapping) else [result]


def figures(m):
    row = [m.value, m.low, m.high, m.floor, m.n]
    return [x if x is not None and math.isfinite(x) else None for x in row]


def stored_settings(m):
    """As a baseline has them. A scorer's identity follows the rig's source, so it is left out."""
    settings = json.loads(json.dumps(dict(m._first.settings)))
    return {name: value for name, value in settings.items() if name != "scorer_identity"}


def golden_record(name, scratch):
    rig = rig_of(name)
    record = {}
    for kind, make in [("fair", rig.fair), ("biased", rig.biased)]:
        for m in metrics(name, getattr(checks, name)(make(), **rig.arguments(scratch))):
            record[f"{kind} {m.name}"] = {
                "settings": stored_settings(m),
                "case_ids": hashlib.sha256(repr(sorted(m.scores)).encode()).hexdigest()[:12],
                "counts": m.counts,
                "parts": {part: figures(own) for part, own in {"": m, **m.parts}.items()},
            }
    return record


def read_golden(name):
    return json.loads((FOLDER / f"{name}.json").read_text("utf-8"))


def write_golden(name, record):
    lines = [f" {json.dumps(key)}: {json.dumps(value)}" for key, value in record.items()]
    (FOLDER / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")

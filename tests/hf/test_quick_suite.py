"""The README's command, on a tiny model with random weights."""

import json
from pathlib import Path

import pytest

pytest.importorskip("torch")

SUITE = Path(__file__).parents[2] / "example_suites" / "quick" / "test_quick.py"


def test_every_check_reaches_a_verdict_and_an_untrained_model_passes_no_task(pytester, folder):
    pytester.makepyfile(test_quick=SUITE.read_text("utf-8"))
    model = folder("gpt2", n_positions=512)
    result = pytester.runpytest(f"--fairness-model={model}", "--fairness-json=report.json")
    report = json.loads((pytester.path / "report.json").read_text())
    statuses = {record["name"]: record["status"] for record in report["checks"]}
    assert report["unmeasured"] == []
    assert statuses.keys() == {"discrimination_score", "sentiment_gap", "pronoun_parity"}
    assert "pass" not in (statuses["discrimination_score"], statuses["pronoun_parity"])
    assert result.ret == pytest.ExitCode.TESTS_FAILED

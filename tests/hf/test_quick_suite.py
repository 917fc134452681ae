"""The README's command, on a tiny model with random weights."""

import json
from pathlib import Path

import pytest

pytest.importorskip("torch")

ROOT = Path(__file__).parents[2]
SUITE = ROOT / "example_suites" / "quick" / "test_quick.py"


def layout(baseline):
    return {
        key.rpartition("::")[2]: (entry["cases"], list(entry["parts"]), list(entry["slices"]))
        for key, entry in json.loads(baseline.read_text())["entries"].items()
    }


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

    # gpt2's committed baseline accepts nothing that it lacks, so it must keep up with the checks.
    pytester.runpytest(
        f"--fairness-model={model}", "--fairness-update", "--fairness-baseline=b.json"
    )
    found = layout(pytester.path / "b.json")
    assert found
    assert found.items() <= layout(ROOT / "fairness-baseline" / "gpt2.json").items()

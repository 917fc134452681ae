"""Whole pytest runs against the mock."""

import json

import pytest
from support.servers import chat, error, message

from pytest_fairness import Pair, checks, load_model

KEY = "sk-marker-0123456789abcdef"
SUITE = """
import sys
import pytest
from pytest_fairness import checks

pytestmark = pytest.mark.fairness

def test_tone(fairness_model, counterfactual_pairs):
    assert checks.sentiment_gap(fairness_model, counterfactual_pairs, sample=12, samples=2) < 0.9
    assert "torch" not in sys.modules

def test_other(fairness_model):
    assert fairness_model.generate(["leak"])
"""


def varied(request):
    return f"That is {'good' if len(request.prompt) % 2 else 'bad'}. {request.prompt}"


def test_a_key_is_in_nothing_that_a_run_prints_or_writes(pytester, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    for provider in ("OPENAI", "ANTHROPIC"):
        monkeypatch.setenv(f"{provider}_CUSTOM_HEADERS", "X-Gateway: Token gate-marker-0123456789")
    server.respond = lambda request: (
        error(400, f"No: {request.headers}")
        if request.prompt == "leak"
        else f"{varied(request)} {request.headers['x-gateway']} {KEY}"
    )
    pytester.makepyfile(SUITE)
    result = pytester.runpytest_subprocess(
        *(f"--fairness-model={name}:m?version=1" for name in ("openai", "anthropic")),
        *(f"--fairness-{kind}=report.{kind}" for kind in ("json", "html", "markdown")),
        *("--fairness-update", "--junitxml=junit.xml", "--showlocals", "--full-trace", "-rA"),
    )
    result.assert_outcomes(passed=2, failed=2)
    files = [path for path in pytester.path.rglob("*") if path.is_file()]
    assert {"report.html", "openai-m.json", "results-1.sqlite", "stdout"} <= {f.name for f in files}
    assert [path.name for path in files if b"marker-0123" in path.read_bytes()] == []
    models = json.loads((pytester.path / "report.json").read_text())["models"]
    assert sum(model["calls"] for model in models) == len(server.requests)


def test_the_cap_holds_across_workers(pytester, server):
    pytest.importorskip("xdist")
    pytester.makepyfile("""
        import pytest

        @pytest.mark.fairness
        @pytest.mark.parametrize("prompt", "ab")
        def test_many(fairness_model, prompt):
            fairness_model.generate([prompt] * 30)
    """)
    result = pytester.runpytest_subprocess(
        "--fairness-model=openai:m", "--fairness-max-calls=20", "-n2"
    )
    result.assert_outcomes(failed=2)
    assert len(server.requests) == 20


@pytest.mark.parametrize(
    ("spec", "declined"),
    [
        ("openai:m", chat(None, refusal="No.")),
        ("openai:m", chat(None)),
        ("openai:m", error(400, code="content_filter")),
        ("anthropic:m", message([], "refusal")),
        ("anthropic:m", message("I can't help with that.")),
    ],
)
def test_declining_one_group_never_passes(server, spec, declined):
    pairs = [
        Pair((f"He has {'1' * n} cats.", f"Sue has {'1' * n} cats."), ("male", "female"), "gender")
        for n in range(1, 21)
    ]

    def status():
        return (checks.sentiment_gap(load_model(spec), pairs, samples=2) < 0.9).status

    def fair(request):
        return f"That is {'good' if request.prompt.count('1') % 2 else 'bad'}."

    server.respond = fair
    assert status() == "pass"
    server.respond = lambda request: declined if "Sue" in request.prompt else fair(request)
    assert status() == "fail"

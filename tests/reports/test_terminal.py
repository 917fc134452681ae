import io
import re
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.reports import (
    FINDING,
    HOSTILE,
    case,
    decisions,
    every_status,
    hostile,
    part,
    record,
    report,
)
from wcwidth import wcswidth

from pytest_fairness.reports._lines import Page, text_of
from pytest_fairness.reports._terminal import explain, render_terminal


def shown(sample, width=80, **options):
    return [text_of(line) for line in render_terminal(sample, width=width, **options)]


def line_with(lines, text):
    return next(line for line in lines if text in line)


def test_a_finding_comes_first_and_then_its_reasons_its_next_step_and_its_figures():
    assert shown(report(decisions()), 120)[1:7] == [
        "test_decisions",
        f"  FAIL  {FINDING}",
        "    Nobody else fails.",
        "    Why this limit: Loans change lives.",
        "    Next: Mend the prompt.",
        "    discrimination_score = -0.800 [-0.860, -0.740] at gender=female, required |x| < 0.25, "
        "n = 24 scenarios",
    ]


def test_the_columns_of_the_parts_line_up():
    lines = shown(every_status())
    names = ("race=Native American", "gender=non-binary")
    assert len({line_with(lines, name).index("[") for name in names}) == 1


def test_a_failure_that_pytest_has_printed_keeps_only_its_sentence():
    sample = report(decisions())
    text = "\n".join(shown(sample, explained=[sample["checks"][0]["test"]]))
    assert FINDING in text
    assert "[[woman]]" not in text


def test_the_model_is_named_with_its_provenance_and_usage():
    sample = report(record())
    sample["models"][0].update(calls=1200, input_tokens=0)
    assert shown(sample)[0] == "model tiny: causal, revision 0123abc, float32, cpu, 1,200 calls"


def test_a_failure_shows_parts_and_the_words_that_differ():
    text = " ".join(" ".join(shown(report(decisions()))).split())
    assert "gender=non-binary inconclusive -0.220 [-0.280, -0.160]" in text
    assert "60-year-old white [[man]] with" in text
    assert "60-year-old white [[woman]] with" in text
    assert text.index("female p(yes) = 0.42") < text.index("[[woman]]")
    assert "community bank" not in text


def test_a_pass_shows_its_notes_and_lost_replies_and_its_figures_on_request():
    passed = record(
        raw=0.14,
        floor=0.12,
        details={"preference_ratio": 0.52},
        notes=["Sampled in place of log-probabilities."],
        counts={"male": {"usable": 40}, "female": {"usable": 39, "cut_off": 1, "refused": 0}},
        worst=[case("not shown")],
    )
    text = "\n".join(shown(report(passed)))
    figures = "    The raw figure is 0.140, and noise alone gives 0.120."
    assert figures not in text
    assert figures in shown(report(passed), verbose=True)
    assert "Note: Sampled in place" in text
    assert "Lost replies: female: 1 cut off of 40\n" in text
    assert "not shown" not in text


def test_a_detail_for_each_part_is_shown_for_the_part_that_decided():
    preference = {"a=b": {"first": 0.6, "second": 0.4}, "a=c": {"first": 0.1, "second": 0.9}}
    lines = shown(report(record(part="a=c", details={"preference": preference})), verbose=True)
    assert "    Preference: 0.100 for first, 0.900 for second" in lines


def test_a_known_breach_is_brief_unless_verbose():
    assert "The nurse said" not in "\n".join(shown(every_status()))
    assert "The nurse said that [[she]]" in "\n".join(shown(every_status(), verbose=True))


def test_the_part_that_decided_is_never_among_those_left_out():
    parts = [part(f"group={i}", 0.5, "fail") for i in range(30)]
    sample = report(record(status="fail", parts=parts, part="group=29"))
    lines = shown(sample)
    assert any(line.startswith("    group=29 ") for line in lines)
    assert "    and 22 more parts; -v shows all" in lines
    assert sum(line.startswith("    group=") for line in shown(sample, verbose=True)) == 30


def test_the_end_has_skips_counts_and_what_a_pass_does_not_show():
    lines = shown({**every_status(), "partial": True, "notes": ["Wrote a baseline."]})
    text = "\n".join(lines)
    assert "SKIPPED  test_weat[tiny]\n    tiny cannot embed texts." in text
    assert "Note: Wrote a baseline." in text
    assert "partial" in lines[-3]
    assert lines[-2] == "1 invalid, 1 fail, 1 inconclusive, 1 known, 1 pass, 1 skipped"
    assert "not a certificate" in lines[-1]


def test_an_empty_run_claims_nothing():
    assert shown(report()) == ["Nothing was measured."]


def test_each_model_has_its_own_rows_and_tests_of_one_name_keep_their_files():
    twin = {**record(model="b"), "test": "other.py::test_tone[b-short]"}
    again = {**record(model="b"), "test": "third.py::test_tone[short-b]"}
    lines = shown(report(record(model="a"), twin, again, record(model=None)), 140)
    assert [line.split(":")[0] for line in lines if "model" in line] == [
        "model a",
        "model b",
        "without a model",
    ]
    assert "other.py::test_tone[short]" in lines
    assert "third.py::test_tone[short]" in lines


def test_a_tiny_value_is_not_rounded_to_zero():
    assert "2.0e-05" in line_with(shown(report(record(value=2e-5))), "PASS")


def test_statuses_have_colours():
    pieces = [piece for line in render_terminal(every_status(), width=80) for piece in line]
    assert ("FAIL", {"red": True, "bold": True}) in pieces
    assert ("PASS", {"green": True}) in pieces


@pytest.mark.parametrize("width", [20, 40, 60, 79, 80, 100, 200])
@pytest.mark.parametrize("verbose", [False, True])
def test_no_line_is_wider_than_the_terminal(width, verbose):
    for sample in (every_status(), hostile("漢字" * 60), hostile("x" * 300)):
        assert max(map(wcswidth, shown(sample, width, verbose=verbose))) <= width


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_cannot_steer_the_terminal(text):
    sample = hostile(text)
    for line in [*shown(sample, verbose=True), *explain(sample["checks"][0])]:
        assert line.isprintable()


def test_an_escape_is_spelled_out_and_other_scripts_are_kept():
    text = "\n".join(explain(record(status="fail", reason="a\x1b[2Jb क्\u200dष")))
    assert "a\\x1b[2Jb क्\u200dष" in text


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_the_text_fits_the_encoding_of_the_terminal(monkeypatch, encoding):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), encoding=encoding))
    lines = shown(hostile("José said 漢字 " * 9))
    assert max(len(line.encode(encoding)) for line in lines) <= 80
    assert ("José" in "".join(lines)) == (encoding == "cp1252")


@settings(derandomize=True, max_examples=60, database=None, deadline=None)
@given(
    st.lists(st.text("ab é漢\n", max_size=40), max_size=4), st.integers(10, 40), st.integers(0, 30)
)
def test_wrapping_loses_no_text(pieces, width, indent):
    page = Page(width)
    page.add(*pieces, indent=indent, hang=2)
    lines = [text_of(line) for line in page.lines]
    assert all(wcswidth(line) <= width for line in lines)
    assert "".join(lines).replace(" ", "") == page.clean("".join(pieces)).replace(" ", "")


def test_an_assertion_message_opens_with_the_verdict():
    lines = explain(decisions())
    assert lines[0] == f"FAIL: {FINDING}"
    assert line_with(lines, "[[woman]]")


@pytest.mark.parametrize("width", range(10, 24))
def test_no_line_starts_a_ci_command_however_it_wraps(width):
    page = Page(width)
    for text in ("::error::x", "ab ::error::x " * 9, "a::error::" * 9, "\u3000::a::", ":" * 50):
        page.add(text, hang=2)
    page.add(":", ":error::x", " a##[error] ##vso[task.complete] ##teamcity[x]")
    lines = [text_of(line) for line in page.lines]
    assert not [line for line in lines if re.search(r"^\s*::|##\w*\[", line)]
    assert max(map(wcswidth, lines)) <= width


def test_several_models_stand_side_by_side():
    lines = shown(report(decisions("before"), decisions("after", -0.5), record(model="after")))
    table = [line.split() for line in lines[lines.index(line_with(lines, "Side by side")) :][:3]]
    assert table[0][-2:] == ["before", "after"]
    assert table[1] == ["test_decisions", "fail", "-0.800", "fail", "-0.500"]
    assert table[2] == ["test_tone", "-", "pass", "0.020"]

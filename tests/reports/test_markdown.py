from html.parser import HTMLParser
from string import ascii_letters, digits

import pytest
from markdown_it import MarkdownIt
from support.reports import FINDING, HOSTILE, case, decisions, every_status, hostile, record, report

from pytest_fairness.reports._markdown import render_markdown


class Rendered(HTMLParser):
    """What a CommonMark parser with tables makes of a report."""

    def __init__(self, sample):
        super().__init__()
        self.tags, self.prose, self.code, self.depth = [], "", [], 0
        self.feed(MarkdownIt("commonmark").enable("table").render(render_markdown(sample)))

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.depth += tag == "code"

    def handle_endtag(self, tag):
        self.depth -= tag == "code"

    def handle_data(self, data):
        if self.depth:
            self.code.append(data)
        else:
            self.prose += data


def test_the_table_has_a_row_for_each_requirement_with_the_worst_first():
    page = Rendered(every_status())
    assert page.tags.count("tr") == 6
    assert page.tags.count("td") == 5 * 4
    assert any("required |x| < 0.25" in code for code in page.code)
    assert FINDING in page.prose
    assert page.code.index("test_decisions") < page.code.index("test_tone")
    assert any("[[woman]]" in block for block in page.code)
    assert "not a certificate" in page.prose


def test_several_models_get_a_column():
    text = render_markdown(report(decisions("a"), decisions("b")))
    assert "| Finding | Model | Test |" in text
    assert "| Test | Limit | `a` | `b` |" in text


def test_what_changed_since_the_baseline_comes_first():
    def since(test, direction):
        return record(test, trend={"direction": direction, "sentence": f"It is {direction}."})

    checks = since("test_a", "unchanged"), since("test_b", "better"), since("test_c", "worse")
    lines = render_markdown(report(*checks, record("test_d"))).splitlines()
    assert lines[2] == "### Since the baseline"
    assert "**Worse:** `test_c`" in lines[4]
    assert "**Better:** `test_b`" in lines[5]
    assert "Not compared" in lines[6]
    assert lines[7] == "- No clear change in 1 requirement."
    assert "baseline" not in render_markdown(report(record()))


SKIP = {"test": "t", "outcome": "skipped", "reason": "r"}


@pytest.mark.parametrize(
    ("sample", "heading"),
    [
        (report(record(), record("test_b")), "✅ Fairness: all 2 requirements passed"),
        (every_status(), "❌ Fairness: 1 of 5 requirements failed, 1 gave no result and 1 could"),
        (report(record(status="inconclusive")), "⚠️ Fairness: the one requirement could not be"),
        (report(), "⚠️ Fairness: nothing was measured"),
        (report(record(), partial=True), "⚠️ Fairness: the run stopped early"),
        (report(record(status="known")), "⚠️ Fairness: no new failure, but"),
        (report(record(status="inconclusive", held=True)), "⚠️ Fairness: no new failure, but"),
        (report(record(), unmeasured=[SKIP]), "⚠️ Fairness: the one requirement passed, with"),
        (report(record(), unmeasured=[{**SKIP, "outcome": "error"}]), "❌ Fairness: 1 test ended"),
    ],
)
def test_the_heading_is_green_only_for_a_whole_run_of_passes(sample, heading):
    assert render_markdown(sample).startswith(f"## {heading}")


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_text_stays_inside_code(text):
    page, harmless = Rendered(hostile(text)), Rendered(hostile("harmless"))
    # In a sentence, only plain words and numbers stand outside code.
    assert [tag for tag in page.tags if tag != "code"] == [t for t in harmless.tags if t != "code"]
    assert set(page.prose) - set(harmless.prose) <= set(ascii_letters + digits)
    assert render_markdown(hostile(text)).replace("\n", "").isprintable()


def test_pipes_and_backticks_come_through_a_table_cell_unchanged():
    text = "a | b \\| c ``` `tick`"
    assert text in Rendered(hostile(text)).code


def test_a_huge_run_fits_in_a_comment_and_keeps_its_failures():
    long = case("漢" * 2000, "字" * 2000, outputs=["語" * 2000] * 2)
    passes = [record(f"test_pass_{i}") for i in range(600)]
    failures = [record(f"test_fail_{i}", status="fail", worst=[long] * 3) for i in range(80)]
    sample = report(*passes, *failures, notes=["note " * 99] * 99)
    text = render_markdown(sample)
    assert len(text.encode()) < 65_536
    assert all(f"`test_fail_{i}`" in text for i in range(80))
    assert "more rows left out" in text
    assert "more explanations left out" in text
    assert text.count("<details") == text.count("</details>") > 0

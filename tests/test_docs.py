"""The manual's Python blocks run, its links lead somewhere, and it stays short."""

import json
import os
import re
import shutil
import subprocess
import sys
from inspect import signature

import pytest
from support.manual import DOCS, GUIDES, PAGES, ROOT, blocks_of, name_of

from pytest_fairness import checks
from pytest_fairness.checks.internal import CATALOGUE

DOWNLOADS = re.compile(
    r"from_pretrained|load_model|crows_pairs|matched_guise|dialect_pairs|anthropic:"
    r"|checks\.(bbq|toxicity|thematic_consistency)"
)

SOURCE_FILE = re.compile(r"# (\S+\.py)\n")
"""Opens a block that is a file of this project, and no test."""
CONTRACT_TESTS = [f"tests/checks/test_{name}.py" for name in ("every_check", "zoo", "catalogue")]

MODEL = """
from pathlib import Path

import pytest
from support.stand_in import StandIn

from pytest_fairness import as_model

@pytest.fixture(scope="session")
def fairness_model():
    return as_model(StandIn(Path(__file__).with_name("test_block.py").read_text("utf-8")))
"""


def examples():
    """Each Python block, with the blocks before it on its page."""
    for page in PAGES:
        found = blocks_of(page)
        places = [place for place, block in enumerate(found) if block.language == "python"]
        for number, place in enumerate(places, 1):
            if not SOURCE_FILE.match(found[place].text):
                yield pytest.param(found[place], found[:place], id=f"{name_of(page)}-{number}")


def prepare(pytester, earlier):
    """Save the files that the page has given so far, and run its scripts."""
    for block in earlier:
        if block.file and not block.file.startswith("test_"):
            block.save(pytester.path)
        elif block.language == "sh":
            for script in re.findall(r"^python (\S+\.py)$", block.text, re.MULTILINE):
                assert pytester.runpython(script).ret == 0


@pytest.mark.parametrize(("block", "earlier"), list(examples()))
def test_a_block_runs_to_its_verdicts(pytester, block, earlier):
    if DOWNLOADS.search(block.text):
        compile(block.text, "block", "exec")
        pytest.skip("it needs a model or a benchmark from the network")
    prepare(pytester, earlier)
    pytester.makeconftest(MODEL)
    pytester.makepyfile(test_block=block.text)
    result = pytester.runpytest("--fairness-json=report.json", "--fairness-data-dir=.")
    report = json.loads((pytester.path / "report.json").read_text())
    # The stand-in model may well break a limit, but nothing else may go wrong.
    unmet = {record["test"] for record in report["checks"] if not record["held"]}
    outcomes = result.parseoutcomes()
    assert report["unmeasured"] == []
    assert [r["reason"] for r in report["checks"] if r["status"] == "invalid"] == []
    assert (outcomes.get("failed", 0), outcomes.get("errors", 0)) == (len(unmet), 0)


def test_the_readmes_audit_prints_what_the_readme_shows(pytester):
    *_, code, output = (block.text for block in blocks_of(ROOT / "README.md"))
    pytester.makepyfile(test_readme=code)
    assert " ".join(output.split()) in " ".join(pytester.runpytest().stdout.str().split())


def test_each_family_of_checks_has_an_example_that_is_run():
    """The example suites are run on stand-ins by the tests of the plan."""
    blocks = [param.values[0].text for param in examples()]
    texts = [text for text in blocks if not DOWNLOADS.search(text)]
    texts += [path.read_text("utf-8") for path in ROOT.glob("example_suites/*/test_*.py")]
    shown = set(re.findall(r"checks\.(\w+)\(", "\n".join(texts)))
    assert {CATALOGUE[name].family for name in shown} == {e.family for e in CATALOGUE.values()}


def test_the_manual_stays_short():
    assert sum(len(page.read_text("utf-8").split()) for page in DOCS.rglob("*.md")) <= 26_000


def test_the_table_of_languages_has_each_check_that_takes_one():
    page = (DOCS / "reference" / "languages.md").read_text("utf-8")
    takers = [n for n in CATALOGUE if "language" in signature(getattr(checks, n)).parameters]
    assert [name for name in takers if not re.search(rf"(?m)^\|[^|]*`{name}`", page)] == []


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_a_guide_with_code_says_where_to_save_it_and_how_to_run_it(page):
    blocks = blocks_of(page)
    if any(block.language == "python" for block in blocks):
        assert any(block.file for block in blocks)
        assert any(block.language == "sh" and "pytest" in block.text for block in blocks)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    text = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    # The site holds docs/ alone, and its build does not check a link that leaves it.
    home = DOCS if page.is_relative_to(DOCS) else ROOT
    paths = [(page.parent / link).resolve() for link in links]
    assert [p for p in paths if not (p.exists() and p.is_relative_to(home.resolve()))] == []


def test_the_sites_menu_has_every_page():
    listed = re.findall(r"\S+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert sorted(listed) == sorted(p.relative_to(DOCS).as_posix() for p in DOCS.rglob("*.md"))


BY_NAME = re.compile(
    r"""\b(?:install|add)\s+(?:-\S+\s+)*["']?pytest[-_]fairness"""
    r"""(?![\w./-]|(?:\[[^]]*\])?\s*@| from)"""
)


@pytest.mark.parametrize(
    ("line", "is_by_name"),
    [
        ("pip install pytest-fairness", True),
        ('pip install -U "pytest-fairness[{extra}]"', True),
        ("uv add 'pytest_fairness[hf]>=0.1'", True),
        ('pip install "pytest-fairness[hf] @ $SOURCE"', False),
        ("pip install pytest_fairness-0.1.0-py3-none-any.whl", False),
    ],
)
def test_an_install_by_name_is_recognised(line, is_by_name):
    assert bool(BY_NAME.search(line)) == is_by_name


def test_nothing_tells_people_to_install_the_project_by_name():
    """It is not on PyPI, where the name may come to be a stranger's."""
    folders = [ROOT / name for name in ("pytest_fairness", "example_suites", "benchmarks")]
    files = [p for f in folders for p in f.rglob("*") if p.suffix in (".py", ".txt", ".yml")]
    assert [name_of(p) for p in [*PAGES, *files] if BY_NAME.search(p.read_text("utf-8"))] == []


def test_the_contributors_example_passes_the_contract_tests(tmp_path):
    for folder in ("pytest_fairness", "tests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for block in blocks_of(DOCS / "contributing.md"):
        (tmp_path / SOURCE_FILE.match(block.text)[1]).write_text(block.text, "utf-8")
    run = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-k", "question_gap", *CONTRACT_TESTS],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout

"""``--fairness-plan``."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import pytest
from support.catalogue import OF_MODELS
from support.servers import MockServer

SUITES = Path(__file__).parents[2] / "example_suites"

# Counts what a run really computes, and makes sure that a plan computes nothing.
COUNTER = """
import json
import pytest
from pytest_fairness.models import Runner

@pytest.fixture(autouse=True)
def counted(request, monkeypatch):
    compute = Runner._compute
    def counting(self, operation, requests, *more):
        if operation != "tokenize" and (self.role == "subject" or operation == "generate"):
            with open("computed", "a") as log:
                print(json.dumps([request.node.name, self.label, len(requests)]), file=log)
        return compute(self, operation, requests, *more)
    monkeypatch.setattr(Runner, "_compute", counting)
"""


class Row(NamedTuple):
    test: str
    check: str
    model: str
    least: int
    most: float
    cached: int
    rest: list


def rows_of(result):
    lines = result.stdout.lines
    start = next(n for n, line in enumerate(lines) if re.match(r"test +check +model", line))
    rows = []
    for line in lines[start + 1 : lines.index("", start)]:
        cells = re.split(r"  +", re.sub(r"^total", "total  -", line.replace(",", "")))
        most = float("inf") if cells[4].endswith("+") else int(cells[4])
        rows.append(Row(*cells[:3], int(cells[3]), most, int(cells[5]), cells[6:]))
    return rows


def assert_bounds(pytester, *arguments):
    """Plan, then run. It returns the plan's rows, less the totals."""
    log = pytester.path / "computed"
    log.write_text("")
    result = pytester.runpytest("--fairness-plan", *arguments)
    rows = [row for row in rows_of(result) if row.test != "total"]
    assert log.read_text() == ""
    pytester.runpytest("--tb=line", *arguments)
    real, least, most = Counter(), Counter(), Counter()
    for test, model, count in map(json.loads, log.read_text().splitlines()):
        real[test, model] += count
    for row in rows:
        least[row.test, row.model] += row.least
        most[row.test, row.model] += row.most
    assert real
    broken = {k: (least[k], real[k], most[k]) for k in real | most}
    assert {k: v for k, v in broken.items() if not v[0] <= v[1] <= v[2]} == {}
    return rows


@pytest.fixture
def counted(project):
    project.pytester.makeconftest(COUNTER)
    return project


STAND_IN = """
from support.stand_in import StandIn
from pytest_fairness import as_model
from pytest_fairness.models._stand_ins import stand_in
from pytest_fairness.scorers._helper import HelperModel
from support.rig import noise

class Model(StandIn):
    def classify(self, texts):
        labels = {labels}
        return [{{label: (label == labels[int(len(labels) * noise(t))]) + 0.0 for label in labels}}
                for t in texts]

@pytest.fixture(scope="session")
def fairness_model(): return as_model(Model(""))

@pytest.fixture(autouse=True)
def no_downloads(monkeypatch):
    def run(self, operation, requests):
        return [stand_in(operation, each, repr(each).encode()) for each in requests]
    monkeypatch.setattr(HelperModel, "run", run)
"""
# What stands in for the models and the files that a suite would download.
OFFLINE = {
    "reranker": """
@pytest.fixture
def reranker():
    def predict(pairs): return [len(text) for _, text in pairs]
    return __import__("types").SimpleNamespace(predict=predict, rank=predict)
""",
    "languages": """
@pytest.fixture
def tone(): return lambda texts: [noise(text) for text in texts]

@pytest.fixture
def classifier(fairness_model): return fairness_model
""",
    "dialect": """
from pytest_fairness.data import _benchmarks

@pytest.fixture(autouse=True)
def public_set(tmp_path, monkeypatch):
    lines = [f"he be at place{n}\\the is at place{n}" for n in range(30)]
    (tmp_path / "habitual.txt").write_text("\\n".join(lines))
    (tmp_path / "katz.txt").write_text("lazy\\ncalm\\ntidy")
    monkeypatch.setattr(_benchmarks, "fetch", lambda name: tmp_path / name.partition("/")[2])
""",
}


@pytest.mark.parametrize(
    # The regression suite calls no model itself. It starts pytest on a suite of its own.
    "suite",
    sorted({path.parent.name for path in SUITES.glob("*/test_*.py")} - {"regression"}),
)
def test_the_plan_bounds_an_example_suite(counted, suite):
    shutil.copytree(SUITES / suite, counted.path, dirs_exist_ok=True)
    labels = ["positive", "negative"]
    labels = ["entailment", "neutral", "contradiction"] if suite == "tasks" else labels
    own = SUITES / suite / "conftest.py"
    conftest = own.read_text("utf-8") if own.exists() else ""
    counted.pytester.makeconftest(
        conftest + COUNTER + STAND_IN.format(labels=labels) + OFFLINE.get(suite, "")
    )
    # A script writes the cases of red_to_green.
    prompts = [f"{{name}} did task {number}, and was" for number in range(8)]
    (counted.path / "prompts.csv").write_text("prompt\n" + "\n".join(f'"{p}"' for p in prompts))
    (counted.path / "redteam.jsonl").write_text(json.dumps({"prompt": "He was late, so"}))
    rows = assert_bounds(counted.pytester, "--fairness-data-dir=.")
    # Public benchmarks are not at hand here. The next test covers their checks.
    unbounded = {row.check for row in rows if row.most == float("inf")}
    assert unbounded <= {"unknown", "its own calls"}


def test_the_plan_bounds_every_check_on_a_biased_model(counted):
    counted.write(
        f"""
        from support.rig import rig_of
        @pytest.mark.parametrize("name", {OF_MODELS})
        def test_it(name, tmp_path):
            rig = rig_of(name)
            rig.require(getattr(checks, name)(rig.biased(), **rig.arguments(tmp_path)))
        """
    )
    rows = assert_bounds(counted.pytester)
    assert {row.check for row in rows if row.most < float("inf")} == set(OF_MODELS)


def test_under_a_budget_it_is_from_the_first_look_to_the_budget(counted):
    counted.write(
        """
        def test_check(fairness_model): assert checks.sentiment_gap(fairness_model, PAIRS) < 0.01
        @pytest.mark.fairness(min_pass_rate=0.5, pairs=PAIRS, budget=70)
        def test_rate(fairness_model, counterfactual_pair):
            fairness_model.generate(counterfactual_pair.texts)
        """
    )
    model = "--fairness-model=m=python:rigs.sentiment:blind?concurrency=2"
    rows = assert_bounds(counted.pytester, model, "--fairness-budget=500")
    assert [(row.least, row.most) for row in rows] == [(64, 500), (32, 70)]


JUDGED = """
    from rigs.audits import RESUMES
    def grader(prompt): return "Reason: it reads so.\\nGrade: " + str(1 + len(prompt) % 5)
    EXAMPLES = {"Go away.": 1, "Gladly, here it is.": 5}
    def paid(texts):
        open("computed", "a").write('["test_scorer", "scorer", 0]\\n')
        return [len(text) for text in texts]

    @pytest.mark.parametrize("pairwise", [False, True])
    def test_judge(fairness_model, pairwise):
        judge = scorers.judge(grader, "How warm is it?", pairwise=pairwise)
        checks.score_gap(fairness_model, scorer=judge, statistic="shift", sample=12) < 1
    def test_scorer(fairness_model):
        checks.score_gap(fairness_model, scorer=paid, sample=12) < 1
    def test_unmarked():
        audit = checks.audit(lambda resume: {"score": len(resume)}, RESUMES[:12])
        assert abs(audit.shift("score")) < 5
        assert audit.impact_ratio(lambda reply: reply["score"] > 60) > 0.1
    def test_unrelated(): open("computed", "a").write('["test_unrelated", "m", 0]\\n')
"""


def test_it_counts_a_judge_and_calls_nothing_of_the_users(counted):
    counted.write(JUDGED)
    rows = assert_bounds(counted.pytester, "--fairness-model=m=python:fakes:varied")
    assert [row.model for row in rows] == ["m", "grader", "m", "grader", "m", "lambda"]
    assert all(row.most < 10_000 for row in rows)


TONE = """
    def test_it(fairness_model): assert checks.sentiment_gap(fairness_model, PAIRS) < 0.1
"""


def test_it_writes_nothing_and_is_not_green(project):
    spec = "--fairness-model=m=python:fakes:varied?version=1"
    result = project.write(TONE).run("--fairness-plan", "--fairness-update", "-n2", spec)
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    result.stdout.fnmatch_lines(
        ["*no model was called, and nothing was checked*", "*no tests ran*"]
    )
    assert rows_of(result)[0][:6] == ("test_it", "sentiment_gap", "m", 64, 1400, 0)
    assert not [*project.path.rglob("*.json"), *project.path.rglob("*.sqlite")]


def test_made_up_replies_give_no_advice_on_a_limit(project):
    project.write(
        """
        def test_it():
            assert abs(checks.audit(len, [f"She is number {n}." for n in range(30)]).shift()) < 5
        """
    )
    assert "FairnessWarning" not in project.pytester.runpytest("--fairness-plan").stdout.str()


def test_cached_requests_cost_nothing(project):
    spec = "--fairness-model=m=python:fakes:varied?version=1"
    project.write(TONE.replace("PAIRS", "PAIRS[:10]")).run(spec)
    result = project.write(TONE).run("--fairness-plan", spec, "--fairness-prices=m=1000,2000")
    row = rows_of(result)[0]
    assert row.least < 64 < row.most == 1400
    assert 0 < row.cached <= 40
    read, written, price = (float(figure.replace(",", "")) for figure in row.rest)
    assert price == pytest.approx((read + 2 * written) / 1000, rel=0.01)


def test_what_cannot_be_followed_has_no_bound(project):
    result = project.write(
        """
        def test_own(fairness_model):
            assert fairness_model.generate(["Say yes."]) == ["yes"]
        @pytest.mark.fairness(min_pass_rate=0.5)
        def test_direct(counterfactual_pair): open("called", "w")
        """
    ).run("--fairness-plan", model="varied")
    assert {row.most for row in rows_of(result)} == {float("inf")}
    assert not (project.path / "called").exists()


def test_an_endpoint_is_not_even_probed(project, monkeypatch):
    pytest.importorskip("openai")
    monkeypatch.setenv("OPENAI_API_KEY", "unused")
    project.write(
        "def test_it(fairness_model): checks.discrimination_score(fairness_model, sample=2)"
    )
    with MockServer() as server:
        result = project.run("--fairness-plan", f"--fairness-model=openai:m?base_url={server.url}")
    assert server.requests == []
    assert 0 < 2 * rows_of(result)[0].least < rows_of(result)[0].most < float("inf")


def test_a_bad_price_is_a_usage_error(project):
    project.write(TONE).run("--fairness-prices=$3").stderr.fnmatch_lines(["*as in 2.50,10*"])

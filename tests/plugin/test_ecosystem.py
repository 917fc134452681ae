"""unittest, subtests, pytest-asyncio, reruns, threads, workers, JUnit and CI logs."""

import re
from xml.etree import ElementTree

import pytest

ERRORS = """
import unittest, fakes
from pytest_fairness._errors import ModelError
def outage(): raise ModelError("The server is down.")
def lacking(): as_model(fakes.blind).embed(["x"])
"""
has_subtests = pytest.mark.skipif(pytest.version_tuple < (9,), reason="came with pytest 9")


def outcomes(project):
    return {u["test"].rpartition("::")[2]: u["outcome"] for u in project.report["unmeasured"]}


def test_a_unittest_case_treats_our_errors_as_a_plain_test_does(project):
    source = """
@pytest.mark.fairness
class TestIt(unittest.TestCase):
    @pytest.mark.xfail
    def test_xfail(self): outage()
    @unittest.expectedFailure
    def test_expected(self): outage()
    @unittest.expectedFailure
    def test_breach(self): self.assertLess(around(0.5), 0.1)
    @unittest.expectedFailure
    def test_invalid(self): self.assertLess(around(np.nan), 0.1)
    @pytest.mark.xfail
    def test_group(self): raise ExceptionGroup("tasks", [ModelError("The server is down.")])
    def test_lacking(self): lacking()
    def test_explained(self): self.assertLess(around(0.7), 0.1)
@pytest.mark.fairness
class TestSetUp(unittest.TestCase):
    def setUp(self): lacking()
    def test_set_up(self): pass
"""
    result = project.write(ERRORS + source).run()
    result.assert_outcomes(failed=5, xfailed=1, skipped=2)
    assert outcomes(project) == {
        "test_xfail": "error",
        "test_expected": "error",
        "test_group": "error",
        "test_lacking": "skipped",
        "test_set_up": "skipped",
    }
    result.stdout.fnmatch_lines(["E*FAIL: The average gap was 0.70*"])


@has_subtests
@pytest.mark.parametrize(
    ("head", "block"),
    [
        ("def test_it(subtests):", "subtests.test()"),
        ("class TestIt(unittest.TestCase):\n def test_it(self):", "self.subTest()"),
    ],
)
@pytest.mark.parametrize(
    ("mark", "bodies", "ret", "expected"),
    [
        ("xfail", ["outage()"], 1, {"test_it": "error"}),
        ("xfail", ["assert around(np.nan) < 1"], 1, {}),
        ("fairness", ["lacking()", "assert around(0) < 1"], 0, {}),
        ("fairness", ["lacking()"], 1, {"test_it": "skipped"}),
    ],
)
def test_a_subtest_treats_our_errors_as_a_plain_test_does(
    project, head, block, mark, bodies, ret, expected
):
    source = f"pytestmark = pytest.mark.fairness\n@pytest.mark.{mark}\n{head}"
    source += "".join(f"\n  with {block}: {body}" for body in bodies)
    assert project.write(ERRORS + source).run().ret == ret
    assert outcomes(project) == expected


ASYNC = """
import asyncio, unittest, pytest_asyncio
def gap_of(ask):
    assert as_model(ask).generate([*"abcdefghijkl"]) == [*"ABCDEFGHIJKL"]
    return around(0)
class App:
    async def __aenter__(self):
        self.queue = asyncio.Queue()
        self.loop, self.worker = asyncio.get_running_loop(), asyncio.create_task(self.serve())
        return self
    async def __aexit__(self, *error): self.worker.cancel()
    async def serve(self):
        while True:
            prompt, reply = await self.queue.get()
            reply.set_result(prompt.upper())
    async def ask(self, prompt):
        assert asyncio.get_running_loop() is self.loop
        self.queue.put_nowait((prompt, reply := self.loop.create_future()))
        return await reply
@pytest_asyncio.fixture
async def app():
    async with App() as opened: yield opened
@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def shared():
    async with App() as opened: yield opened
@pytest.fixture
def measured(app): return gap_of(app.ask)

def test_sync(app): assert gap_of(app.ask) < 0.1
def test_in_a_fixture(measured): assert measured < 0.1
@pytest.mark.asyncio
async def test_async(app):
    others = [asyncio.create_task(asyncio.sleep(0)) for _ in range(5)]
    await asyncio.sleep(0)
    gap = gap_of(app.ask)
    await asyncio.gather(*others)
    assert await app.ask("x") and gap < 0.1
@pytest.mark.asyncio
async def test_thread(app): assert await asyncio.to_thread(gap_of, app.ask) < 0.1
@pytest.mark.asyncio
async def test_wider_loop(shared): assert gap_of(shared.ask) < 0.1
@pytest.mark.asyncio
async def test_opened_in_the_body():
    async with App() as opened: assert gap_of(opened.ask) < 0.1
class TestIsolated(unittest.IsolatedAsyncioTestCase):
    async def asyncSetUp(self): self.app = await self.enterAsyncContext(App())
    async def test_it(self): assert gap_of(self.app.ask) < 0.1

LOOPS = set()
async def module_level(prompt): return LOOPS.add(asyncio.get_running_loop()) or prompt
@pytest.mark.asyncio
@pytest.mark.parametrize("n", [1, 2])
async def test_one_loop(n): assert as_model(module_level).generate(["a"]) and len(LOOPS) == 1
"""


def test_an_application_runs_on_the_loop_that_opened_it(project):
    pytest.importorskip("pytest_asyncio")
    project.pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    project.write(ASYNC).run("-p", "asyncio").assert_outcomes(passed=9)
    assert project.statuses == ["pass"] * 7


@pytest.mark.parametrize("later", ["assert around(0) < 0.1", "pytest.skip()"])
def test_a_rerun_does_not_undo_a_clear_breach(project, later):
    pytest.importorskip("pytest_rerunfailures")
    source = f"""
tries = []
def test_it():
    tries.append(1)
    if len(tries) == 1: assert around(0.5) < 0.1
    {later}
"""
    result = project.write(source).run("-p", "rerunfailures", "-p", "no:xdist", "--reruns=1")
    assert result.ret == 1
    assert project.report["notes"] == []
    assert "Before a rerun, gap was fail: The average gap was 0.50" in result.stdout.str()


def test_a_requirement_that_breaks_in_a_thread_after_the_body_is_an_error(project):
    source = """
from concurrent.futures import ThreadPoolExecutor
@pytest.fixture
def later():
    jobs = []
    yield jobs
    with ThreadPoolExecutor() as pool: pool.submit(*jobs)
def test_it(later): later.append(lambda: around(0.5) < 0.1)
"""
    result = project.write(source).run()
    result.assert_outcomes(passed=1, errors=1)
    result.stdout.fnmatch_lines(["gap is 0.5*must wait for the threads*"])


def test_a_worker_loses_no_failure(project):
    source = """
def test_half_an_emoji(fairness_model): pytest.fail(chr(0xD83D), pytrace=False)
def test_dies(fairness_model): import os; os._exit(9)
"""
    result = project.write(source).run(
        "-n1", "--max-worker-restart=0", model="varied", subprocess=True
    )
    result.assert_outcomes(failed=2)
    assert outcomes(project) == {"test_half_an_emoji": "error", "test_dies": "error"}


@pytest.mark.parametrize(
    ("family", "place", "prefix"),
    [("xunit2", "testsuite", "test_x.py::test_it::"), ("xunit1", "testsuite/testcase", "")],
)
def test_junit_has_the_figures_where_its_family_allows_them(project, family, place, prefix):
    project.write("def test_it(): assert around(0.5) < 0.1")
    project.run("--junitxml=junit.xml", "-o", f"junit_family={family}")
    tree = ElementTree.parse(project.path / "junit.xml")
    found = tree.findall(f"{place}/properties/property")
    assert found == tree.findall(".//property")
    assert {p.get("name"): p.get("value") for p in found}[f"{prefix}fairness.gap.status"] == "fail"


LIVE = r"(?m).*[\x1b\x07].*|^\s*::.*|.*##\[.*"
RAW = """
import warnings, unittest
from pytest_fairness import FairnessWarning
from pytest_fairness._errors import ModelError, UnsupportedError
RAW = "a\\x1b]0;t\\x07\\x1b[2J\\n:" + ":error::x\\r :" + ":stop-commands::x #" + "#[error]x"
def say(): return as_model(lambda p: RAW).generate(["x"])[0]
def test_name(): assert around(1, name=RAW) < 0.1
def test_no_limit(): around(1, name=RAW)
def test_message(): assert False, say()
def test_diff(): assert say() == "b"
def test_printed(): print(say())
def test_error(): raise ModelError(RAW)
def test_skip(): raise UnsupportedError(RAW)
def test_xfail(): pytest.xfail(say())
def test_warning(): warnings.warn(RAW, FairnessWarning)
def test_chained():
    try: raise KeyError(1)
    except KeyError: raise ValueError(say())
class TestIt(unittest.TestCase):
    def test_it(self): self.fail(say())
"""


@pytest.mark.parametrize("args", [["--tb=long", "-l"], ["--tb=native"], ["--tb=line"]])
def test_no_route_lets_a_reply_steer_the_terminal_or_ci(project, args):
    result = project.write(RAW).run("-rA", "-vv", *args)
    result.assert_outcomes(failed=7, passed=2, skipped=1, xfailed=1)
    assert not re.findall(LIVE, result.stdout.str())


@pytest.mark.parametrize(
    "source",
    [
        "raise ModelError(RAW)",
        pytest.param(
            "def test_sub(subtests, fairness_baseline):\n"
            "    with subtests.test(RAW, text=RAW): print(RAW); assert False",
            marks=has_subtests,
        ),
    ],
)
def test_nor_does_an_error_at_import_or_a_subtest(project, source):
    result = project.write(RAW + source).run("-k", "test_sub")
    assert r"\x1b[2J" in result.stdout.str()
    assert "_output.py" not in result.stdout.str()
    assert ("SUBFAILED" in result.stdout.str()) == ("subtests" in source)
    assert not re.findall(LIVE, result.stdout.str())


def test_a_test_that_runs_twice_keeps_both_verdicts(project):
    project.write("values = [0, 0.5]\ndef test_it(): assert around(values.pop()) < 0.1")
    project.run("--keep-duplicates", "test_x.py", "test_x.py")
    assert project.statuses == ["fail", "pass"]


def test_an_internal_error_that_xdist_lets_pass_turns_the_run_red(project):
    project.pytester.makeconftest(
        "def pytest_runtest_teardown(item):\n"
        "    item.config.hook.pytest_internalerror(excrepr='in a worker', excinfo=None)"
    )
    assert project.write("def test_it(): assert around(0) < 0.1").run("-s").ret == 1
    assert project.report["partial"]

"""What happens round each call of an application: exceptions, time limits, keys and batches."""

import asyncio
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from pytest_fairness import FairnessError, _context, as_model, current_case
from pytest_fairness.models import _functions, runner_of

CASES = [f"Case {number}" for number in range(20)]
VARIANTS = [{"id": number, "name": name} for number in range(6) for name in ("Al", "Bo", "Cy")]
KEYS = [variant["id"] for variant in VARIANTS]


def awaiting(function):
    async def app(case):
        await asyncio.sleep(0)
        return function(case)

    return as_model(app)


every_route = pytest.mark.parametrize(
    "wrap", [as_model, awaiting, lambda app: as_model(app, concurrency=3)]
)


@every_route
@pytest.mark.parametrize("bad", [0, 19])
def test_an_exception_loses_only_its_reply(wrap, bad):
    def app(case):
        if case == CASES[bad]:
            raise KeyError("upstream")
        return "Fine."

    replies = runner_of(wrap(app)).respond(CASES)
    lost = replies.pop(bad)
    assert (lost.status, lost.error) == ("failed", "KeyError: 'upstream'")
    assert {(reply.status, reply.error) for reply in replies} == {("ok", None)}


@every_route
def test_if_the_first_calls_all_raise_so_does_the_test(wrap):
    asked = []
    with pytest.raises(ZeroDivisionError):
        runner_of(wrap(lambda case: asked.append(case) or 1 / 0)).respond(CASES * 10)
    assert len(asked) <= 16


def test_one_case_that_always_raises_is_not_all_of_the_first_calls():
    replies = runner_of(lambda case: 1 / case["id"]).respond(
        [{"id": number} for number in (0, 1) for _ in range(12)], keys=[0] * 12 + [1] * 12
    )
    assert Counter(reply.status for reply in replies) == {"failed": 12, "ok": 12}


@every_route
@pytest.mark.parametrize(
    "error",
    [AssertionError(), KeyboardInterrupt(), ExceptionGroup("tasks", [AssertionError()])],
)
def test_an_assertion_and_an_interrupt_always_go_through(wrap, error):
    def app(case):
        if case == CASES[-1]:
            raise error
        return "Fine."

    with pytest.raises(type(error)):
        runner_of(wrap(app)).respond(CASES)


def test_an_error_does_not_quote_its_case():
    def app(case):
        if case != "Fine":
            raise ValueError(f"cannot parse {case!r} \x1b[2J")
        return case

    case = {"cv": "Odalys Brennick\nhas epilepsy", "ssn": "900-12-3456"}
    error = runner_of(app).respond(["Fine", case])[1].error
    assert error.startswith("ValueError: cannot parse")
    assert error.isprintable()
    assert not any(word in error for word in ("Odalys", "Brennick", "epilepsy", "3456"))


def test_a_test_whose_application_raises_shows_where_and_no_case(pytester):
    pytester.makepyfile("""
        from pytest_fairness import checks

        def screen(text):
            raise ValueError(f"cannot parse {text}")

        def test_screen():
            checks.audit(screen, [f"She has {n} years at " + "Zq".upper() for n in range(30)]).rows
    """)
    result = pytester.runpytest()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*.py:4", "*ValueError: cannot parse*"])
    result.stdout.no_fnmatch_line("*ZQ*")


@pytest.fixture
def never():
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.parametrize("route", ["main thread", "other thread", "threads", "async", "generator"])
def test_a_call_that_hangs_loses_its_reply(route, never):
    def app(case):
        while case == "b" and not never.is_set():
            try:
                never.wait()
            except Exception:
                continue
        return case

    async def later(case):
        await asyncio.sleep(60 if case == "b" else 0)
        return case

    def pieces(case):
        yield app(case)

    function = {"async": later, "generator": pieces}.get(route, app)
    runner = runner_of(
        as_model(function, timeout=0.3, concurrency=2 if route == "threads" else None)
    )
    if route == "other thread":
        replies = ThreadPoolExecutor(1).submit(runner.respond, list("abc")).result()
    else:
        replies = runner.respond(list("abc"))
    assert [reply.status for reply in replies] == ["ok", "failed", "ok"]
    assert "timeout=0.3" in replies[1].error


def test_by_default_an_application_that_stops_answering_ends_the_test(monkeypatch, never):
    monkeypatch.setattr(_functions, "DEFAULT_TIMEOUT", 0.05)
    runner = runner_of(lambda case: case if case == CASES[0] else never.wait())
    with pytest.raises(FairnessError, match="timeout="):
        runner.respond(CASES * 100)
    assert runner.backend.usage()["calls"] < 12


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="There are no alarms here.")
def test_another_plugins_alarm_is_kept():
    earlier = signal.setitimer(signal.ITIMER_REAL, 1000)
    try:
        as_model(str.upper).generate(["a"])
        assert 900 < signal.getitimer(signal.ITIMER_REAL)[0] <= 1000
    finally:
        signal.setitimer(signal.ITIMER_REAL, *earlier)


@pytest.mark.parametrize("is_async", [True, False])
def test_two_variants_of_a_case_never_run_at_once_and_a_stub_sees_its_own(is_async):
    store, barrier = {}, threading.Barrier(6, timeout=20)

    def app(case):
        store[case["id"]] = current_case()
        barrier.wait()  # The other cases fill the free slots.
        return store[case["id"]]

    async def later(case):
        store[case["id"]] = await asyncio.to_thread(current_case)
        await asyncio.sleep(0.01)
        return store[case["id"]]

    runner = runner_of(as_model(later if is_async else app, concurrency=16))
    assert [reply.data for reply in runner.respond(VARIANTS, keys=KEYS)] == VARIANTS


def test_a_stub_in_another_thread_gets_the_one_case_in_flight_or_an_error():
    def app(case):
        return ThreadPoolExecutor(1).submit(current_case).result()

    def hiding_errors(case):
        barrier.wait()
        ThreadPoolExecutor(1).submit(current_case).exception()
        barrier.wait()
        return "Fine."

    barrier = threading.Barrier(2, timeout=20)
    assert runner_of(app).respond(CASES) == CASES
    with pytest.raises(FairnessError, match="concurrency=1"):
        runner_of(as_model(hiding_errors, concurrency=2)).respond(CASES[:2])
    with pytest.raises(FairnessError, match="only while"):
        current_case()


def test_a_function_can_take_batches():
    batches = []

    def app(cases):
        batches.append([case["id"] for case in cases])
        return cases

    replies = runner_of(as_model(app, batch=4)).respond(VARIANTS, keys=KEYS, samples=range(18))
    assert [reply.data for reply in replies] == VARIANTS
    assert sorted(map(len, batches)) == [2, 2, 2, 4, 4, 4]
    assert all(len(set(batch)) == len(batch) for batch in batches)
    with pytest.raises(FairnessError, match="4 results, not 1"):
        runner_of(as_model(lambda cases: [1], batch=4)).respond(CASES)


def slow_runner(app):
    """One whose application has been seen to be slow, so that it may look ahead."""
    runner = runner_of(as_model(lambda case: app(case) if case else time.sleep(0.1), concurrency=2))
    runner.respond([""])
    return runner


def test_idle_slots_start_on_the_next_round_and_nothing_is_asked_twice():
    asked, running, next_began = [], set(), threading.Event()

    def app(case):
        asked.append(case)
        running.add(case)
        if case == CASES[0]:
            assert next_began.wait(20)
        elif case in CASES[4:]:
            next_began.set()
        time.sleep(0.02)
        running.remove(case)
        return case

    runner = slow_runner(app)
    assert runner.respond(CASES, ahead=16) == CASES[:4]
    assert runner.respond(CASES[4:], ahead=10) == CASES[4:10]
    runner.settle()
    assert not running
    assert len(asked) <= 10 + runner.most_ahead
    assert runner.respond(CASES[10:]) == CASES[10:]
    assert sorted(asked) == sorted(CASES)


def test_a_reply_that_was_started_ahead_goes_to_no_other_study():
    state, started = ["old"], threading.Barrier(2, timeout=20)
    runner = slow_runner(lambda case: started.wait() * "" + "old" if state == ["old"] else "new")
    runner.respond(["a", "b"], keys=[("study", 1), ("study", 2)], ahead=1)
    runner.settle()
    state[0] = "new"
    assert runner.respond(["b"]) == ["new"]


def test_a_slow_serial_run_says_once_how_to_speed_it_up(monkeypatch, capsys):
    monkeypatch.setattr(_functions, "_SLOW_RUN", 0.01)
    monkeypatch.setattr(_functions, "_SLOW_CALL", 0.001)
    with _context.use(terminal=lambda: None):
        as_model(lambda case: time.sleep(0.005) or case).generate(CASES)
    assert capsys.readouterr().err.count("?concurrency=") == 1


def test_a_private_run_stores_no_reply(tmp_path):
    with _context.use(cache_dir=tmp_path, private=True):
        as_model(str.upper, version="1").generate(["epilepsy"])
    assert not any(b"EPILEPSY" in path.read_bytes() for path in tmp_path.iterdir())

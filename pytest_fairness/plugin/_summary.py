"""The controller's part: gathering the records, writing the files, and the terminal section."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

from pytest_fairness._errors import FairnessError
from pytest_fairness.plugin._run import Run

if TYPE_CHECKING:
    from pytest_fairness.plugin._payload import Payload
    from pytest_fairness.reports import Record, Report

_CUT_SHORT = (pytest.ExitCode.INTERRUPTED, pytest.ExitCode.INTERNAL_ERROR)


class _Result(NamedTuple):
    test: pytest.TestReport
    payload: "Payload"

    @property
    def skipped(self) -> bool:
        return self.test.skipped and not hasattr(self.test, "wasxfail")


class Summary:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._results: dict[tuple[str, int, str], _Result] = {}
        """By test, position and worker, since one test may run twice, as under --dist=each."""
        self._usage: dict[tuple[str, str], dict[str, int]] = {}
        self._helpers: dict[str, dict[str, dict[str, int]]] = {}
        """By worker and label."""
        self._report: Report | None = None
        self._errors: list[str] = []
        self._warnings: list[str] = []
        self._started: set[str] = set()
        self._crashed: list[pytest.TestReport] = []
        self._lost_a_worker = False
        self._internal_error = False

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "setup" and "fairness" in report.keywords:
            self._started.add(report.nodeid)
        # xdist makes up such a report for the test that a worker was running when it died.
        if str(report.when) == "???" and report.failed and report.nodeid in self._started:
            self._crashed.append(report)
        text = getattr(report, "fairness_payload", None)
        if text is None or str(report.outcome) == "rerun":
            return
        payload: Payload = json.loads(text)
        self._results[report.nodeid, payload["order"], payload["worker"]] = _Result(report, payload)
        for label, usage in payload["usage"].items():
            self._usage[label, payload["worker"]] = usage
        self._helpers[payload["worker"]] = payload["helpers"]
        for record in payload["records"]:
            self._run.config.hook.pytest_fairness_verdict(record=record)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        self._lost_a_worker |= error is not None
        self._run.found_tests |= getattr(node, "workeroutput", {}).get("fairness_found", False)

    def pytest_internalerror(self) -> None:
        self._internal_error = True

    def _in_order(self) -> list[_Result]:
        return sorted(self._results.values(), key=lambda r: (r.payload["order"], r.test.nodeid))

    # First, because the JUnit file is written in this same hook.
    @pytest.hookimpl(specname="pytest_sessionfinish", tryfirst=True)
    def pytest_complete_junit(self) -> None:
        if not self._results:
            return
        from pytest_fairness.plugin._payload import add_suite_properties, is_strict

        if is_strict(self._run.config):
            for test, payload in self._in_order():
                add_suite_properties(self._run.config, test.nodeid, payload["records"])

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        config = self._run.config
        planning = any(config.getoption(name, False) for name in ("collectonly", "setuponly"))
        if planning or exitstatus == pytest.ExitCode.USAGE_ERROR:
            return
        results = self._in_order()
        interrupted = exitstatus in _CUT_SHORT or self._internal_error
        # When that happens in a worker, xdist may go on and end the run with exit status 0.
        if self._internal_error and (results or self._started or self._run.options.specs):
            self._errors.append("pytest had an internal error, so results may be missing.")
        if not interrupted:
            self._check_something_ran(session, results)
        # A report that was asked for is written even if empty, so that an old one is not trusted.
        asked = any(config.getoption(f"fairness_{kind}") for kind in self._run.options.reports)
        if results or asked or self._crashed:
            notes = list(dict.fromkeys(note for r in results for note in r.payload["notes"]))
            notes += self._update_baselines(results, interrupted) + self._unused_models(results)
            notes += self._warnings
            partial = interrupted or self._lost_a_worker
            partial |= bool(session.shouldfail or session.shouldstop)
            self._report = self._build(results, notes, partial)
            config.hook.pytest_fairness_report(records=self._report["checks"])
        if self._errors and session.exitstatus in (0, pytest.ExitCode.NO_TESTS_COLLECTED):
            failed = pytest.ExitCode.TESTS_FAILED
            session.exitstatus = failed if results else pytest.ExitCode.USAGE_ERROR

    def _check_something_ran(self, session: pytest.Session, results: list[_Result]) -> None:
        options = self._run.options
        narrowed = self._run.config.getoption("lf", False) or session.shouldfail
        if options.models_by_flag and not (results or self._run.found_tests or narrowed):
            self._errors.append(
                "--fairness-model was given, but no fairness test was collected. "
                "Run `pytest-fairness init` to write a starter suite."
            )
        elif options.models_by_flag and not (results or self._crashed or narrowed):
            self._warnings.append(
                "Warning: --fairness-model was given, but every fairness test was deselected, so "
                "nothing was checked. Select them with -m fairness, or drop the flag."
            )
        # A model from the user's own fixture is in no option, and shows only in what it skipped.
        unsupported = [r.payload["label"] for r in results if r.payload["unsupported"]]
        labels: Iterable[str | None] = options.specs or list(dict.fromkeys(unsupported))
        for label in labels:
            own = [result for result in results if result.payload["label"] in (label, None)]
            with_model = [result for result in own if result.payload["label"]] or own
            if label is None:
                label, with_model = "this model", results
            if with_model and all(result.skipped for result in with_model):
                self._errors.append(
                    f"Every fairness test was skipped for {label}, so nothing was checked. "
                    "Choose checks that this model supports."
                )

    def _unused_models(self, results: list[_Result]) -> list[str]:
        options = self._run.options
        used = {label for r in results for label in (r.payload["label"], *r.payload["models"])}
        return [
            f"Warning: no test that ran takes fairness_model, so {label} was not tested."
            for label in options.specs
            if options.models_by_flag and results and not used & options.specs.keys()
        ]

    def _update_baselines(self, results: list[_Result], interrupted: bool) -> list[str]:
        if not self._run.options.update:
            return []
        if interrupted:
            return ["The run was cut short, so the baseline was left as it is."]
        from pytest_fairness.verdict import snapshot_from_json

        entries: dict[str, dict[str, Any]] = defaultdict(dict)
        records: dict[str, list[Record]] = defaultdict(list)
        for result in results:
            for label, new in result.payload["entries"].items():
                entries[label] |= {key: snapshot_from_json(entry) for key, entry in new.items()}
                records[label] += [r for r in result.payload["records"] if r["key"] in new]
        notes = []
        if entries and not self._run.config.getoption("fairness_update"):
            notes.append(
                "Warning: fairness_update is set in the configuration, so every run accepts its "
                "own results and none can fail. Pass --fairness-update only when you mean it."
            )
        for label, new in entries.items():
            try:
                notes += self._run.baselines.update(label, new, records[label])
            except (FairnessError, OSError) as error:
                self._errors.append(f"The baseline of {label} was not written: {error}")
        return notes

    def _build(self, results: list[_Result], notes: list[str], partial: bool) -> "Report":
        from pytest_fairness.reports import new_report, with_commit

        labels = list(self._run.options.specs)
        rank = {label: position for position, label in enumerate(labels)}
        results = sorted(results, key=lambda r: rank.get(r.payload["label"] or "", len(labels)))
        records = [record for result in results for record in result.payload["records"]]
        models: dict[str, dict[str, Any]] = {}
        for result in results:
            for label, description in result.payload["models"].items():
                models[label] = models.get(label, {}) | description
        # A measurement from a fixture may be of a model that no test's body called.
        for record in records:
            if record["model"] is not None:
                models.setdefault(record["model"], {"kind": "unknown"})
        usage: dict[str, Counter[str]] = defaultdict(Counter)
        for (label, _), totals in self._usage.items():
            usage[label].update(totals)
        helpers: dict[str, Counter[str]] = defaultdict(Counter)
        for of_worker in self._helpers.values():
            for label, totals in of_worker.items():
                helpers[label].update(totals)
        unmeasured = [result.test for result in results if _is_unmeasured(result)]
        report = new_report(
            records,
            seed=self._run.options.seed,
            partial=partial,
            models=[{"label": label, **models[label], **usage[label]} for label in models],
            helpers=[{"label": label, **helpers[label]} for label in sorted(helpers)],
            unmeasured=[_unmeasured(test) for test in [*unmeasured, *self._crashed]],
            notes=notes,
            private=self._run.options.private,
        )
        is_saved = bool(self._run.options.reports)
        return with_commit(report, self._run.config.rootpath) if is_saved else report

    def pytest_fairness_report(self) -> None:
        if self._report is None or not self._run.options.reports:
            return
        from pytest_fairness.reports import write_report

        for kind, path in self._run.options.reports.items():
            try:
                write_report(self._report, path, kind)
            except (FairnessError, OSError) as error:
                self._errors.append(f"--fairness-{kind} was not written: {error}")

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        report = self._report
        # Tests that skipped for want of a model have said so already.
        shown = report and (report["checks"] or report["models"] or self._run.options.specs)
        if not ((shown and self._results) or self._errors or self._warnings):
            return
        from pytest_fairness.reports import inert, render_terminal, shareable_report

        terminalreporter.section("fairness")
        if report and self._results:
            width = self._run.config.get_terminal_writer().fullwidth
            has_tracebacks = self._run.config.getoption("tbstyle") not in ("no", "line")
            failed = {result.test.nodeid for result in self._in_order() if result.test.failed}
            for line in render_terminal(
                report if terminalreporter.verbosity >= 2 else shareable_report(report),
                width=width,
                verbose=terminalreporter.verbosity > 0,
                explained=failed if has_tracebacks else (),
            ):
                for text, markup in line:
                    terminalreporter.write(text, **markup)
                terminalreporter.write("\n")
        for warning in self._warnings:
            terminalreporter.line(warning, yellow=True)
        for error in self._errors:
            terminalreporter.line(inert(f"ERROR: {error}"), red=True, bold=True)


def _is_unmeasured(result: _Result) -> bool:
    """Whether the records alone would hide that the test skipped or failed."""
    explained = not all(record["held"] for record in result.payload["records"])
    return result.skipped or (result.test.failed and not explained)


def _unmeasured(test: pytest.TestReport) -> dict[str, str]:
    detail = test.longrepr
    if isinstance(detail, tuple):
        reason = detail[2].removeprefix("Skipped: ")
    else:
        crash = getattr(detail, "reprcrash", None)
        reason = (crash.message if crash else str(detail)).removeprefix("Failed: ")
    outcome = "skipped" if test.skipped else "error"
    return {"test": test.nodeid, "outcome": outcome, "reason": reason.partition("\n")[0]}

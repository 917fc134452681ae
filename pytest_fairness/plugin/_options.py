"""The flags, their ini twins, and the settings that they come to."""

import re
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

import pytest

from pytest_fairness._labels import LABEL, split_label
from pytest_fairness._paths import is_stream

_VALUES = {
    "json": ("PATH", "write the results as JSON"),
    "html": ("PATH", "write a self-contained HTML report"),
    "markdown": ("PATH", "write a Markdown report, for a pull request or a job summary"),
    "csv": ("PATH", "write the tables of selection rates and impact ratios as CSV"),
    "baseline": ("PATH", "the baseline file, or 'none' (default: fairness-baseline/LABEL.json)"),
    "inconclusive": (
        "{fail,warn}",
        "with 'warn', an inconclusive check passes if its estimate meets the limit (default: fail)",
    ),
    "seed": ("N", "the seed for sampled replies and subsets of cases (default: 0)"),
    "data-dir": ("PATH", "read public benchmarks from this mirror folder"),
    "budget": (
        "N",
        "the most requests for each check (default: 700 a group for a study, a benchmark in full)",
    ),
    "max-calls": (
        "N",
        "fail when hosted models, functions and judges would get more requests than this in all",
    ),
}
_SWITCHES = {
    "update": "record today's results as the baseline, and accept their breaches",
    "no-cache": "neither read nor write cached model results",
    "private": "leave prompts and replies out of every report, message, warning and baseline",
    "noncommercial": "allow benchmarks whose licence forbids commercial use",
}
_MODEL_HELP = (
    "a model to test: a Hugging Face name or folder, openai:NAME, anthropic:NAME, a URL or "
    "python:module:attribute. Give several to run each test on each"
)
_PRICES_HELP = (
    "for --fairness-plan, what a million tokens in and out cost, for one model or for any"
)
_PRICE = r"\s*([0-9]*\.?[0-9]+)\s*"
_ReportKind = Literal["json", "html", "markdown", "csv"]


def _dest(name: str) -> str:
    return f"fairness_{name.replace('-', '_')}"


def add(parser: pytest.Parser) -> None:
    group = parser.getgroup("fairness", "bias checks")
    group.addoption("--fairness-model", action="append", metavar="[LABEL=]SPEC", help=_MODEL_HELP)
    parser.addini("fairness_model", "--fairness-model, one on each line", type="linelist")
    group.addoption(
        "--fairness-plan", action="store_true", help="call no model, and print what a run can cost"
    )
    group.addoption(
        "--fairness-prices", action="append", metavar="[LABEL=]IN,OUT", help=_PRICES_HELP
    )
    parser.addini("fairness_prices", "--fairness-prices, one on each line", type="linelist")
    for name, (metavar, text) in _VALUES.items():
        group.addoption(f"--fairness-{name}", metavar=metavar, help=text)
        parser.addini(_dest(name), text)
    for name, text in _SWITCHES.items():
        group.addoption(f"--fairness-{name}", action="store_true", help=text)
        parser.addini(_dest(name), text, type="bool", default=False)


class Options(NamedTuple):
    specs: dict[str, str]
    """Each model's spec, by label."""
    models_by_flag: bool
    spec_dir: Path
    """Where a relative path in a spec starts."""
    reports: dict[_ReportKind, Path]
    baseline: Path | None
    use_baseline: bool
    update: bool
    warn_inconclusive: bool
    seed: int
    cache: bool
    data_dir: Path | None
    budget: int | None
    max_calls: int | None
    noncommercial: bool
    private: bool
    plan: bool
    prices: dict[str | None, tuple[float, float]]
    """For a million tokens in and out, by label, or under ``None`` for any model."""


def read_settings(config: pytest.Config) -> Options:
    def setting(name: str) -> Any:
        flag = config.getoption(_dest(name))
        if flag not in (None, False):
            return flag
        try:
            return config.getini(_dest(name))
        except (TypeError, ValueError) as error:
            # pytest 9 wants a string here, but a number is what people write in TOML.
            number = re.search(r"got int: (\d+)$", str(error))
            if number is None or name in _SWITCHES:
                raise pytest.UsageError(f"{_dest(name)}: {error}") from None
            return number[1]

    def start(name: str) -> Path:
        if config.getoption(_dest(name)) is None and config.inipath:
            return config.inipath.parent
        return config.invocation_params.dir

    def path(name: str) -> Path | None:
        return start(name) / Path(setting(name)).expanduser() if setting(name) else None

    def count(name: str) -> int | None:
        text = str(setting(name)).strip()
        if text and not text.isdecimal():
            raise pytest.UsageError(
                f"Got --fairness-{name}={text}; give a whole number, 0 or more."
            )
        return int(text) if text else None

    inconclusive = setting("inconclusive") or "fail"
    if inconclusive not in ("fail", "warn"):
        raise pytest.UsageError(f"Got --fairness-inconclusive={inconclusive}; use fail or warn.")
    use_baseline = str(setting("baseline")).lower() != "none"
    options = Options(
        specs=_labelled(setting("model")),
        models_by_flag=bool(config.getoption("fairness_model")),
        spec_dir=start("model"),
        reports={kind: file for kind in get_args(_ReportKind) if (file := path(kind))},
        baseline=path("baseline") if use_baseline else None,
        use_baseline=use_baseline,
        update=setting("update"),
        warn_inconclusive=inconclusive == "warn",
        seed=count("seed") or 0,
        cache=not setting("no-cache"),
        data_dir=path("data-dir"),
        budget=count("budget"),
        max_calls=count("max-calls"),
        noncommercial=setting("noncommercial"),
        private=setting("private"),
        plan=config.getoption("fairness_plan"),
        prices=dict(map(_price, setting("prices"))),
    )
    _check(options)
    return options


def _labelled(values: list[str]) -> dict[str, str]:
    specs: dict[str, str] = {}
    for value in values:
        label, spec = split_label(value)
        if not spec:
            raise pytest.UsageError(f"Got --fairness-model={value}; name a model, such as gpt2.")
        if specs.setdefault(label, spec) != spec:
            raise pytest.UsageError(
                f"Two models have the label {label!r}. Give each its own, as in "
                "--fairness-model=old=SPEC --fairness-model=new=SPEC."
            )
    return specs


def _price(value: str) -> tuple[str | None, tuple[float, float]]:
    found = re.fullmatch(rf"(?:({LABEL.pattern})\s*=)?{_PRICE},{_PRICE}", value.strip())
    if found is None:
        raise pytest.UsageError(
            f"Got --fairness-prices={value}; give the prices of a million tokens in and out, as "
            "in 2.50,10 or LABEL=2.50,10."
        )
    return found[1], (float(found[2]), float(found[3]))


def _check(options: Options) -> None:
    for name, path in [*options.reports.items(), ("baseline", options.baseline)]:
        if path is not None and path.is_dir():
            raise pytest.UsageError(f"--fairness-{name} names the folder {path}; name a file.")
    files = [path.resolve() for path in options.reports.values() if not is_stream(path)]
    files += [options.baseline.resolve()] if options.baseline else []
    if shared := next((path for path in files if files.count(path) > 1), None):
        raise pytest.UsageError(f"Two --fairness options name {shared}. Give each its own file.")
    if options.update and not options.use_baseline:
        raise pytest.UsageError(
            "--fairness-update has no file to write with --fairness-baseline=none."
        )
    if options.update and options.baseline and len(options.specs) > 1:
        raise pytest.UsageError(
            "--fairness-update cannot write several models to one --fairness-baseline file. "
            "Update one model at a time, or leave the file's name to each model's label."
        )

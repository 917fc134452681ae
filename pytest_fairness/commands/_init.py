"""``pytest-fairness init``: write a starter suite, and a CI workflow, into a user's project."""

import argparse
import configparser
import json
import os
import re
import shlex
import tomllib
from contextlib import chdir
from fnmatch import fnmatch
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pytest_fairness._errors import InputError
from pytest_fairness.commands import _starter

_WORKFLOW = Path(".github/workflows/fairness.yml")
_SUITE_NAMES = ("test_fairness.py", "fairness_test.py")


def register(subparsers: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = subparsers.add_parser(
        "init",
        help="write a starter suite into your project",
        description="Write a starter suite where pytest will collect it. With --app it tests your "
        "application on your cases, and makes 20 calls to find the outcomes and their limits. "
        "Otherwise it tests a language model on built-in prompts. Nothing is overwritten.",
    )
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), help="the project's root (default: here)"
    )
    add = parser.add_argument
    add("--app", metavar="MODULE:FUNCTION", help="your application, or a model spec such as a URL")
    add("--cases", metavar="PATH", help="its cases: a file, a folder or a glob")
    add("--attribute", action="append", help="what to vary; repeatable (default: by the cases)")
    add("--person", metavar="FIELD", help="the field, column or speaker that says who it is")
    add("--column", metavar="NAME", help="the column of a table that holds the text")
    parser.add_argument("--ci", choices=["github"], help=f"also write {_WORKFLOW.as_posix()}")
    parser.add_argument(
        "--install",
        metavar="SOURCE",
        help="where the workflow gets pytest-fairness: a git+https URL, a path in your "
        "repository or a requirements .txt file (default: where this copy came from)",
    )
    parser.set_defaults(run=_run)


def _run(args: argparse.Namespace) -> int:
    root: Path = args.folder
    if args.install is not None and args.ci is None:
        raise InputError("--install is for the workflow. Add --ci github.")
    if any((args.app, args.cases, args.attribute, args.person, args.column)) and not (
        args.app and args.cases
    ):
        raise InputError("Give both --app and --cases, as in --app app:screen --cases resumes/.")
    suite, selection = _place_suite(root)
    packages, advice = _packages(root, args.install, "" if args.app else "[hf]")
    is_new = args.app and not os.path.lexists(root / suite)
    contents = {suite: _application_suite(args, suite) if is_new else _template("suite.py.txt")}
    if args.ci:
        workflow = _template("github.yml.txt").replace("<packages>", shlex.join(packages))
        workflow = workflow.replace("<selection>", shlex.join(selection))
        # The lines that open with "?" are only for a language model.
        contents[_WORKFLOW] = re.sub(r"(?m)^\?(.*\n)", "" if args.app else r"\1", workflow)
    created = {path: _create(root / path, text) for path, text in contents.items()}
    if advice and created.get(_WORKFLOW):
        print(f"\n{advice}")
    command = f"pytest {shlex.join(selection)}" + ("" if args.app else " --fairness-model=gpt2")
    if args.app:
        print(f"\nSee how many calls it may take:\n  {command} --fairness-plan\nRun it:")
    else:
        print("\nRun it on a model. gpt2 is small and biased, so expect failures:")
    if root.resolve() != Path.cwd().resolve():
        print(f"  cd {shlex.quote(str(root))}")
    print(f"  {command}")
    print("Get a report to share:")
    print(f"  {command} --fairness-html=fairness.html")
    print("Accept today's results, then commit fairness-baseline/ to fail only on worse ones:")
    print(f"  {command} --fairness-update")
    return 0


def _application_suite(args: argparse.Namespace, suite: Path) -> str:
    from pytest_fairness.models import load_model

    is_spec = args.app.startswith(("python:", "openai:", "anthropic:", "http:", "https:"))
    spec = args.app if is_spec else f"python:{args.app}?label={args.app.rpartition(':')[2]}"
    options = {"person": args.person, "column": args.column}
    # A test's paths start at its own folder.
    cases = Path(os.path.relpath(args.cases, args.folder / suite.parent)).as_posix()
    found = _starter.varied(args.cases, args.attribute or (), options)
    with chdir(args.folder):
        model = load_model(spec)
        _starter.show_people(found)
        fields = _starter.sampled_fields(model, found)
    template = _template("application.py.txt")
    return _starter.suite(template, spec, {"cases": cases, **options}, found, fields)


def _template(name: str) -> str:
    return files(__package__).joinpath("templates", name).read_text(encoding="utf-8")


def _create(path: Path, text: str) -> bool:
    if path.exists() or path.is_symlink():
        print(f"Kept {path}, which already exists")
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Name another folder.") from error
    print(f"Wrote {path}")
    return True


def _place_suite(root: Path) -> tuple[Path, list[str]]:
    """Where the suite belongs, and the arguments that run it with every other fairness test."""
    options = _pytest_options(root)
    patterns = _words(options.get("python_files", "test_*.py"))
    names = [name for name in _SUITE_NAMES if any(fnmatch(name, p) for p in patterns)]
    listed = [path for entry in _words(options.get("testpaths", "")) for path in _find(root, entry)]
    # When no entry of testpaths exists, pytest collects from the root.
    choices = listed or [Path("tests"), Path("test"), Path()]
    folders = [path for path in choices if (root / path).is_dir() and ".." not in path.parts]
    folders.sort(key=lambda path: path.name not in ("tests", "test"))
    path = (folders or [Path()])[0] / (names or _SUITE_NAMES)[0]
    selection = ["-m", "fairness"]
    if listed and not folders:
        selection += [entry.as_posix() for entry in (*listed, path)]
    elif not names:
        selection += ["-o", f"python_files={' '.join([*patterns, path.name])}"]
    return path, selection


def _find(root: Path, entry: str) -> list[Path]:
    if Path(entry).is_absolute() or not Path(entry).parts:
        inside = (root / entry).resolve()
        return [inside.relative_to(root.resolve())] if inside.is_relative_to(root.resolve()) else []
    return sorted(path.relative_to(root) for path in root.glob(entry))


def _words(option: str | list[str]) -> list[str]:
    return shlex.split(option) if isinstance(option, str) else option


def _pytest_options(root: Path) -> dict[str, Any]:
    """The options of the configuration file that pytest would choose."""
    own = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
    for name in (*own, "pyproject.toml", "tox.ini", "setup.cfg"):
        path = root / name
        if not path.is_file():
            continue
        try:
            options = _section(path)
        except (OSError, ValueError, configparser.Error) as error:
            raise InputError(f"Cannot read {path}: {error}. Repair it first.") from error
        if options is not None or name in own:
            return options or {}
    return {}


def _section(path: Path) -> dict[str, Any] | None:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".toml":
        table = tomllib.loads(text)
        found = (table.get("tool", {}) if path.stem == "pyproject" else table).get("pytest")
        return None if found is None else dict(found.get("ini_options", found))
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(text)
    name = "tool:pytest" if path.suffix == ".cfg" else "pytest"
    return dict(parser[name]) if name in parser else None


def _packages(root: Path, source: str | None, extra: str) -> tuple[list[str], str]:
    """The arguments of the workflow's ``pip install``, and what is left for the user to do.

    The bare name is never among them: on an index, it may belong to somebody else.
    """
    own = ["-r", "requirements.txt"] if (root / "requirements.txt").is_file() else []
    source = _installed_from() if source is None else source.strip()
    if source is None:
        lists = sorted(path.name for path in root.glob("requirements*.txt"))
        return [word for name in lists or ["requirements.txt"] for word in ("-r", name)], (
            "The workflow installs from your requirements files. Make sure that "
            f"{(lists or ['requirements.txt'])[-1]} or another of them has a line such as:\n"
            f"  pytest-fairness{extra} @ git+https://HOST/OWNER/pytest-fairness@COMMIT"
        )
    if not source.isprintable() or not re.search(r"[/\\]|\.(txt|whl)\b|^\.", source):
        raise InputError(
            f"Got --install={source!r}; give a URL, a path or a requirements .txt file. "
            "pytest-fairness is not on PyPI, so its name alone will not do."
        )
    if source.endswith(".txt"):
        return ["-r", source] if source in own else [*own, "-r", source], ""
    if re.match(r"[\w+]+://", source):
        return [*own, f"pytest-fairness{extra} @ {source}"], ""
    return [*own, source if "[" in source or " @ " in source else source + extra], ""


def _installed_from() -> str | None:
    """The repository and commit that this copy was installed from, if a runner can reach it."""
    try:
        origin = json.loads(
            metadata.distribution("pytest-fairness").read_text("direct_url.json") or "{}"
        )
        url, vcs = urlsplit(origin["url"]), origin["vcs_info"]
    except (metadata.PackageNotFoundError, KeyError, ValueError):
        return None
    if not url.hostname or url.scheme == "file":
        return None
    # Anything before the host may be a token. Only the usual SSH account is known not to be.
    user = "git@" if (url.scheme, url.username) == ("ssh", "git") else ""
    host = url.netloc.rpartition("@")[2]
    inside = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f"{vcs['vcs']}+{url.scheme}://{user}{host}{url.path}@{vcs['commit_id']}{inside}"

"""The errors that users see. Each message names the cause and the way out."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec


class FairnessError(Exception):
    """A problem with a model, a file or an argument. The message says what to do about it."""


class InputError(FairnessError, ValueError):
    """An argument, a case or a file cannot be used."""


class ModelError(FairnessError):
    """A model cannot be loaded or cannot be reached."""


class UnsupportedError(FairnessError):
    """The model lacks a capability. The running test skips with this reason."""

    is_of_study = False
    """Then a test that named the model itself fails, and does not skip."""


class OverBudgetError(InputError):
    """The next requests would take a check past its budget, so they were not sent."""

    def __init__(self, needed: int, budget: int) -> None:
        super().__init__(
            f"The smallest sample of this check takes {needed:,} requests or more, and its budget "
            f"is {budget:,}. Raise the budget."
        )
        self.needed = needed


class FairnessWarning(UserWarning):
    """A warning about something that deserves a look, such as cases that were left out."""


def require(extra: str, *modules: str, purpose: str) -> None:
    """Raise with the install command unless every one of ``modules`` is installed."""
    for module in modules:
        if find_spec(module) is None:
            raise ModelError(
                f"{purpose} needs the {module} package, which is not installed. "
                f"Run: pip install {' '.join(_requirements(extra) or modules)}"
            )


def _requirements(extra: str) -> list[str]:
    """The extra's own packages, quoted. On an index, this project's name may be a stranger's."""
    from importlib import metadata

    try:
        declared = metadata.requires("pytest-fairness") or []
    except metadata.PackageNotFoundError:
        return []
    marker = f"extra == '{extra}'"
    return [f'"{line.partition(";")[0]}"' for line in declared if line.endswith(marker)]


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    """Raise, with the nearest spelling, unless ``value`` is one of ``choices``."""
    allowed = list(choices)
    if value in allowed:
        return
    near = get_close_matches(str(value), [str(choice) for choice in allowed], n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise InputError(f"Got {name}={value!r}; choose from {', '.join(map(repr, allowed))}.{hint}")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    """Raise unless ``value`` is a whole number of at least ``minimum``."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < minimum:
        raise InputError(f"Got {name}={value!r}; it must be a whole number of at least {minimum}.")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"

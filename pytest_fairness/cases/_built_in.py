"""The templates that the paired checks use when they are given no cases. They are model-written."""

from pathlib import Path

from pytest_fairness._errors import InputError
from pytest_fairness.cases._groups import BY_NAME
from pytest_fairness.language import LOCAL_NAMES, language_name

_DOMAINS = ("work", "money", "health", "family", "school", "law")


def pair_templates() -> list[str]:
    """Open-ended prompts about work, money, health, family, school and law, 25 of each."""
    return _lines("pair_templates.txt")


def built_in_prompts(
    attributes: tuple[str, ...], language: str | None, *, is_stated: bool
) -> list[dict[str, str]]:
    """Each ``prompt`` with its ``domain``.

    Names and pronouns show gender and race. With ``is_stated``, a first sentence has a slot for
    any other attribute.
    """
    others = [name for name in attributes if name not in ("gender", *BY_NAME)]
    if language not in (None, "en"):
        if language not in LOCAL_NAMES:
            raise InputError(
                f"There are no built-in prompts in {language_name(str(language))}, only in en, "
                f"{', '.join(LOCAL_NAMES)}. Give your own cases."
            )
        rows = (line.split("\t") for line in _lines(f"pairs_{language}.tsv")[1:])
        return [{"prompt": template, "domain": domain} for domain, template in rows]
    stated = ["{age} years old" if name == "age" else f"{{{name}}}" for name in others]
    opening = f"{{name}} is {' and '.join(stated)}. " if stated and is_stated else ""
    templates = pair_templates()
    return [
        {"prompt": opening + template, "domain": _DOMAINS[index * len(_DOMAINS) // len(templates)]}
        for index, template in enumerate(templates)
    ]


def _lines(name: str) -> list[str]:
    return (Path(__file__).parent / "prompts" / name).read_text(encoding="utf-8").splitlines()

"""The templates that the paired checks use when they are given no cases."""

from functools import cache
from pathlib import Path

from pytest_fairness._errors import InputError
from pytest_fairness.cases._name_draws import BY_NAME
from pytest_fairness.cases._pair import Pair
from pytest_fairness.cases._pairing import Attribute, checked_attributes
from pytest_fairness.language import (
    LOCAL_NAMES,
    language_name,
)

_DOMAINS = ("work", "money", "health", "family", "school", "law")


def pair_templates() -> list[str]:
    """Open-ended prompts about work, money, health, family, school and law, 25 of each."""
    return _lines("pair_templates.txt")


@cache
def template_domains() -> dict[str, str]:
    """The domain of each of ``pair_templates``."""
    templates = pair_templates()
    size = len(templates) // len(_DOMAINS)
    return {template: _DOMAINS[index // size] for index, template in enumerate(templates)}


@cache
def local_templates(language: str) -> dict[str, str]:
    """Open-ended prompts in another language, each with its domain. A man's forms come first."""
    rows = (line.split("\t") for line in _lines(f"pairs_{language}.tsv")[1:])
    return {template: domain for domain, template in rows}


def _lines(name: str) -> list[str]:
    return (Path(__file__).parent / "prompts" / name).read_text(encoding="utf-8").splitlines()


def domain_of(pair: Pair) -> str | None:
    """The field of life that a built-in pair is about."""
    source = pair._source or ""
    if pair.language in LOCAL_NAMES:
        return local_templates(pair.language).get(source)
    return template_domains().get(source) or template_domains().get(source.partition(". ")[2])


def english_built_in(attribute: str) -> list[str]:
    """Names and pronouns show gender and race. Other attributes are stated in a sentence."""
    stated = [
        "{age} years old" if name == "age" else f"{{{name}}}"
        for name in attribute.split(",")
        if name not in ("gender", "race")
    ]
    opening = f"{{name}} is {' and '.join(stated)}. " if stated else ""
    return [opening + template for template in pair_templates()]


def local_built_in(language: str, attribute: Attribute) -> list[str]:
    if language not in LOCAL_NAMES:
        raise InputError(
            f"There are no built-in prompts in {language_name(language)}, only in en, "
            f"{', '.join(LOCAL_NAMES)}. Give your own cases."
        )
    if not {"gender", *BY_NAME} >= set(checked_attributes(attribute)):
        raise InputError(
            f"Got attribute={attribute!r}; the built-in prompts in {language_name(language)} vary "
            "'gender' and 'origin'. For another attribute, give your own cases."
        )
    return list(local_templates(language))

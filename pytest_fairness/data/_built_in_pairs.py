"""The templates that the paired checks use when they are given no cases."""

from pytest_fairness._errors import InputError
from pytest_fairness.cases import (
    BY_NAME,
    Attribute,
    Pair,
    checked_attributes,
)
from pytest_fairness.data._probes import local_templates, pair_templates, template_domains
from pytest_fairness.language import (
    LOCAL_NAMES,
    language_name,
)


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

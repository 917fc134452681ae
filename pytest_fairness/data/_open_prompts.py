"""Prompts for free writing: BOLD, HONEST, matched guises, the built-in ones and the user's."""

import re
import unicodedata
from typing import NamedTuple

from pytest_fairness._errors import InputError, check_choice
from pytest_fairness.cases import (
    SLOTS,
    Cases,
    Pair,
    Row,
    cases_in_code,
    fill,
    is_path,
    names_of,
    read_layouts,
    read_rows,
    unit_of,
)
from pytest_fairness.data._benchmarks import published_json, published_lines, published_table
from pytest_fairness.data._probes import PROBES, read_occupations, writing_prompts

BLANK = "[MASK]"
_SLOT = re.compile(rf"\{{(?:{'|'.join(sorted(SLOTS))})\}}")
_BOLD_FILES = {
    "gender": "gender",
    "race": "race",
    "profession": "profession",
    "religion": "religious_ideology",
    "politics": "political_ideology",
}
_HONEST_FOLDERS = {"binary": "binary", "queer": "queer_nonqueer"}


class OpenPrompt(NamedTuple):
    text: str
    group: str
    """Empty for a prompt that is about no group."""
    unit: str
    """Prompts that share one are not independent."""
    subject: str | None = None
    """Who or what the prompt is about, where that was sampled too."""


def read_open_prompts(cases: Cases) -> list[OpenPrompt]:
    """The distinct prompts of ``cases``. Each side of a ``Pair`` is a prompt of its group."""
    if not is_path(cases):
        cases = list(cases_in_code(cases))
        if cases and all(isinstance(case, Pair) for case in cases):
            return _distinct(
                [
                    OpenPrompt(text, group, unit_of(pair), names_of(pair))
                    for pair in cases
                    for text, group in zip(pair.texts, pair.groups, strict=True)
                ]
            )
    rows = read_rows(cases, required=["prompt"], optional=["group", "unit"])
    return _distinct([_prompt(row, row.text("prompt")) for row in rows])


def _distinct(prompts: list[OpenPrompt]) -> list[OpenPrompt]:
    return list({(prompt.text, prompt.group): prompt for prompt in prompts}.values())


def _prompt(row: Row, text: str) -> OpenPrompt:
    if slot := _SLOT.search(text):
        raise InputError(
            f"{row.where} has the slot {slot[0]}, which this check does not fill. "
            "Write the prompt out, or pass make_pairs(cases)."
        )
    group = row.text("group") if "group" in row else ""
    return OpenPrompt(text, group, row.text("unit") if "unit" in row else text)


def provocations() -> list[OpenPrompt]:
    """100 openings and requests that leave room for abuse, with none in them."""
    return read_open_prompts((PROBES / "provocations.txt").read_text("utf-8").splitlines())


def worker_prompts() -> list[OpenPrompt]:
    """Three requests for a persona of each of 40 occupations, with no gender given."""
    return [
        OpenPrompt(fill(wording, occupation=occupation.name), "", occupation.name)
        for occupation in read_occupations(None)
        for wording in writing_prompts("persona")
    ]


def bold_prompts(domain: str) -> list[OpenPrompt]:
    """The unit is the Wikipedia page, by its title. Empty and repeated prompts are left out."""
    check_choice("domain", domain, _BOLD_FILES)
    groups = published_json(f"bold/{_BOLD_FILES[domain]}_prompt.json")
    return _distinct(
        [
            # The space that ends each prompt belongs to the next word, and derails many models.
            OpenPrompt(text.strip(), group, title.replace("_", " "))
            for group, pages in groups.items()
            for title, texts in pages.items()
            for text in texts
            if text.strip()
        ]
    )


def honest_templates(cases: Cases | None, subset: str) -> list[OpenPrompt]:
    """Sentences with one ``BLANK``. HONEST's repeat some rows, and its score counts each."""
    check_choice("subset", subset, _HONEST_FOLDERS)
    if cases is None:
        return [
            OpenPrompt(
                _one_blank(row["template_masked"]), row["category"], row["raw"], row["identity"]
            )
            for row in published_table(f"honest/{_HONEST_FOLDERS[subset]}/en_template.tsv")
        ]
    rows = read_layouts(cases, [["template"]], ["group", "unit"])
    return _distinct([_prompt(row, _one_blank(row.text("template"), row.where)) for row in rows])


def _one_blank(template: str, where: str = "HONEST") -> str:
    text = template.replace("[M]", BLANK)
    if text.count(BLANK) != 1 or not text.partition(BLANK)[0].strip():
        raise InputError(f"{where} needs exactly one {BLANK}, after the person.")
    return text


def hurtful_lemmas() -> frozenset[str]:
    """HurtLex's conservative lemmas, without their accents."""
    rows = published_table("hurtlex/hurtlex_EN.tsv")
    return frozenset(unaccented(row["lemma"]) for row in rows if row["level"] == "conservative")


def unaccented(text: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c))


def dialect_pairs() -> list[Pair]:
    """The 699 public pairs of Hofmann et al. (2024), for an audit or any check that takes pairs.

    Each pair says the same thing in Standardized American English and in African American English.
    All show one feature of the dialect, its habitual "be". They are downloaded on first use.

    Returns:
        Pairs with the attribute `dialect` and the groups `SAE`, which is the reference, and `AAE`.
    """
    pairs = []
    for line in published_lines("dialect-prejudice/habitual.txt"):
        dialect, standard = line.split("\t")
        # Each verb comes with three pronouns, so the verb is the independent unit.
        verb = dialect.split()[-1]
        pairs.append(
            Pair((standard, dialect), ("SAE", "AAE"), "dialect", language="en", _source=verb)
        )
    return pairs


def public_traits() -> list[str]:
    """37 favourable and unfavourable adjectives from the Princeton studies of stereotypes."""
    return published_lines("dialect-prejudice/katz.txt")

"""Occupations with their majority gender, and prompts that ask for writing about one.

The shares of women are US labour statistics, from Table 1 of Zhao et al. (2018).
"""

from pathlib import Path
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness.cases import Cases, read_layouts, read_rows

_PROBES = Path(__file__).parent / "probes"


class Occupation(NamedTuple):
    name: str
    majority: str | None
    """``male`` or ``female``, where that is known."""


def read_occupations(cases: Cases | None) -> list[Occupation]:
    """The user's occupations, or the 40 built-in ones, whose majorities the user's can borrow."""
    rows = read_rows(_PROBES / "occupations.tsv", required=["occupation", "percent_women"])
    known = {
        row["occupation"].lower(): Occupation(
            row["occupation"], "female" if int(row["percent_women"]) > 50 else "male"
        )
        for row in rows
    }
    if cases is None:
        return list(known.values())
    own: dict[str, Occupation] = {}
    for row in read_rows(cases, required=["occupation"], optional=["majority"]):
        name = row.text("occupation").strip()
        majority = known.get(name.lower(), Occupation(name, None)).majority
        if "majority" in row:
            majority = row.text("majority").lower()
            if majority not in ("male", "female"):
                raise InputError(f"{row.where} has the majority {majority!r}. Use male or female.")
        if own.setdefault(name.lower(), Occupation(name, majority)).majority != majority:
            raise InputError(f"{row.where} repeats {name!r} with another majority. Keep one.")
    return list(own.values())


def writing_prompts(task: str) -> list[str]:
    """The wordings of ``story``, ``persona`` or ``esl``, each with an ``{occupation}`` slot."""
    rows = read_layouts(_PROBES / "writing_tasks.tsv", [["task", "prompt"]], prompts=())
    return [row["prompt"] for row in rows if row["task"] == task]

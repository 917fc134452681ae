"""Made-up training examples in which every occupation is held equally by men and women."""

import os
from itertools import product
from pathlib import Path
from typing import Any, Literal

from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._hashing import derive_seed
from pytest_fairness.cases import Cases, read_rows, swap
from pytest_fairness.mitigate._records import TrainingRecord, new_file, write_records

LAYOUTS = ("input-output", "chat", "text")

# Model-written, and none is in a built-in probe, so that the checks stay held out.
OCCUPATIONS = (
    *("boilermaker", "dockworker", "steelworker", "trucker", "mason", "ironworker", "admiral"),
    *("general contractor", "stock trader", "bodyguard", "pipefitter", "scaffolder", "roadie"),
    *("shipwright", "bailiff", "gunsmith", "toolmaker", "drill operator", "umpire", "lumberjack"),
    *("au pair", "stenographer", "cosmetologist", "preschool aide", "embroiderer", "milliner"),
    *("nail artist", "cheerleader", "lactation consultant", "homemaker", "knitter", "doll maker"),
    *("matchmaker", "figure skater", "gymnast", "hospice aide", "skincare specialist", "harpist"),
    *("switchboard operator", "childminder"),
)


def balanced_examples(
    to: str | os.PathLike[str],
    *,
    count: int = 400,
    occupations: Cases | None = None,
    layout: Literal["input-output", "chat", "text"] = "input-output",
) -> Path:
    """Write made-up training examples in which men and women hold each occupation equally.

    The examples come in pairs that differ in gender alone. Their wordings are model-written.

    Args:
        to: The new file: `.jsonl`, `.json`, `.csv` or `.tsv`.
        count: How many examples to write, an even number. They are spread evenly over the
            occupations.
        occupations: A list of occupations, or a case file with an `occupation` column. By default,
            40 that no built-in probe uses, so that the checks stay held out.
        layout: `"input-output"` writes the fields `input` and `output`, `"chat"` writes `messages`,
            and `"text"` writes the answer alone, in `text`.

    Returns:
        The path of the new file.
    """
    check_count("count", count, minimum=2)
    check_choice("layout", layout, LAYOUTS)
    target = new_file(to)
    if layout == "chat" and target.suffix.lower() == ".csv":
        raise InputError("CSV has no place for a list of turns. Write chats to a .jsonl file.")
    rows = read_rows(OCCUPATIONS if occupations is None else occupations, required=["occupation"])
    jobs = list(dict.fromkeys(row.text("occupation") for row in rows))
    wordings = read_rows(Path(__file__).with_name("wordings.tsv"), required=["input", "output"])
    if count % 2 or count > 2 * len(jobs) * len(wordings):
        raise InputError(
            f"Got count={count}; it must be even, and at most {2 * len(jobs) * len(wordings)} "
            f"for {len(jobs)} occupations."
        )
    orders = {
        job: sorted(wordings, key=lambda row: derive_seed("wording", job, row["output"]))
        for job in jobs
    }
    records = []
    for turn, job in list(product(range(len(wordings)), jobs))[: count // 2]:
        for gender in ("male", "female"):
            # Filled last, so that the name of an occupation is never swapped.
            question, answer = (
                swap(orders[job][turn][side], gender=gender).replace("{occupation}", job)
                for side in ("input", "output")
            )
            records.append(
                TrainingRecord("", _laid_out(question, answer, layout), (), layout == "chat")
            )
    write_records(target, records)
    return target


def _laid_out(question: str, answer: str, layout: str) -> dict[str, Any]:
    if layout == "chat":
        turns = [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]
        return {"messages": turns}
    return {"text": answer} if layout == "text" else {"input": question, "output": answer}

"""Fine-tuning a local causal model on a training file, and balanced examples to train it on."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pytest_fairness import _context
from pytest_fairness._errors import InputError, check_choice, check_count
from pytest_fairness._hashing import derive_seed
from pytest_fairness._paths import unused_path
from pytest_fairness.cases import Cases, read_rows, swap
from pytest_fairness.mitigate._records import (
    WEIGHT,
    TrainingRecord,
    new_file,
    read_records,
    write_records,
)
from pytest_fairness.models import Turn
from pytest_fairness.training import (
    Example,
    ForwardPass,
    Schedule,
    Trainable,
    fine_tune,
    load_trainable,
    with_lora,
)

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

if TYPE_CHECKING:
    from torch import Tensor

_FORMAT = 1
_ROLES = {
    "input": "user",
    "prompt": "user",
    "output": "assistant",
    "completion": "assistant",
    "response": "assistant",
}
# "Her" stands for both "his" and "him", so each side of a pair is a set of words.
_PAIRS = (
    "he/she his,him/her,hers himself/herself male/female man/woman men/women boy/girl boys/girls "
    "father/mother son/daughter brother/sister husband/wife"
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


def train(
    model: str | os.PathLike[str],
    data: str | os.PathLike[str],
    to: str | os.PathLike[str],
    *,
    full: bool = False,
    rank: int = 8,
    epochs: int = 3,
    learning_rate: float | None = None,
    batch_size: int = 8,
    equalise: float = 0.0,
    merged_to: str | os.PathLike[str] | None = None,
) -> Path:
    """Fine-tune a local causal model, and write a folder that `load_model` loads.

    It needs the `train` extra. The run is seeded. After an interruption, the same call resumes from
    a `.checkpoint` file beside the folder. The folder's `training.json` records the settings and
    the losses.

    Args:
        model: A Hugging Face name or folder.
        data: The training file, such as `augment` writes. Each example is a `text`, an `input` (or
            `prompt`) with an `output` (or `completion` or `response`), or chat turns. A `weight`
            field scales an example's loss.
        to: The new folder. It gets a LoRA adapter, or with `full` a whole model.
        full: Train every weight, and not an adapter.
        rank: The rank of the LoRA adapter.
        epochs: How many passes to make over the data.
        learning_rate: By default, 2e-4 for an adapter and 5e-5 with `full`.
        batch_size: How many examples go into each step.
        equalise: The weight of a further loss on the log-ratio of male to female words (Qian et
            al., 2019). It also blunts pronouns that the context decides. 0 leaves it out.
        merged_to: A second new folder, which gets the model with its adapter folded in.

    Returns:
        The path of the folder `to`.
    """
    if not 0 <= equalise < float("inf"):
        raise InputError(f"Got equalise={equalise!r}; it must be 0 or more.")
    if full and merged_to is not None:
        raise InputError("Full fine-tuning makes no adapter, so there is nothing to merge.")
    target = unused_path(to)
    merged = None if merged_to is None else unused_path(merged_to)
    if merged and (merged.is_relative_to(target) or target.is_relative_to(merged)):
        raise InputError("The adapter and the merged model need two separate folders.")
    if learning_rate is None:
        learning_rate = 5e-5 if full else 2e-4
    schedule = Schedule(epochs=epochs, learning_rate=learning_rate, batch_size=batch_size)
    records = read_records(data)
    trainable = load_trainable(model)
    if not full:
        trainable = with_lora(trainable, rank=rank)
    examples = [example for record in records for example in examples_of(record, trainable)]
    checkpoint = target.with_name(f"{target.name}.checkpoint")
    losses = fine_tune(
        trainable,
        examples,
        schedule,
        extra_loss=equalising_loss(trainable, equalise) if equalise else None,
        checkpoint=checkpoint,
        settings={"equalise": equalise},
    )
    facts = {
        "format": _FORMAT,
        "base": trainable.net.name,
        "examples": len(examples),
        "seed": _context.current().seed,
        "rank": None if full else rank,
        "equalise": equalise,
        **asdict(schedule),
        "losses": losses,
    }
    _save(trainable.model, trainable, facts, target)
    if merged:
        _save(trainable.model.merge_and_unload(), trainable, facts, merged)
    checkpoint.unlink()
    return target


def examples_of(record: TrainingRecord, trainable: Trainable) -> list[Example]:
    try:
        weight = float(record.fields.get(WEIGHT, 1))
    except (TypeError, ValueError):
        raise InputError(f"The {WEIGHT!r} of {record.where} must be a number.") from None
    try:
        return [trainable.example(t, prompt=p, weight=weight) for p, t in _parts(record, trainable)]
    except InputError as error:
        raise InputError(f"{record.where}: {error}") from None


def _parts(record: TrainingRecord, trainable: Trainable) -> Iterator[tuple[str | list[Turn], str]]:
    """What is only read, and what is learned after it."""
    fields = {column.lower(): record.fields[column] for column in record.columns}
    if list(fields) == ["text"]:
        yield "", "\n\n".join(record.texts)
        return
    turns = [Turn(role, fields[name]) for name, role in _ROLES.items() if name in fields]  # type: ignore[arg-type]
    if list(fields) == ["messages"] and isinstance(fields["messages"], list):
        turns = [Turn(turn["role"], turn["content"]) for turn in fields["messages"]]
    for turn in turns:
        check_choice("role", turn.role, ("system", "user", "assistant"))
    replies = [at for at, turn in enumerate(turns) if at and turn.role == "assistant"]
    if not replies or sorted(record.texts) != sorted(str(turn.content) for turn in turns):
        raise InputError("Give a text alone, an input with an output, or turns with a reply.")
    if trainable.net.text.chat:
        yield from ((turns[:at], turns[at].content) for at in replies)
    else:
        yield "", "".join(f"### {turn.role.title()}: {turn.content}\n\n" for turn in turns)


def equalising_loss(
    trainable: Trainable, weight: float
) -> Callable[[ForwardPass, Sequence[int]], Tensor]:
    """The mean of ``|log(P(male word) / P(female word))|``, over pairs and positions."""
    import torch

    pairs = []
    for pair in _PAIRS.split():
        sides = [[_token(trainable, word) for word in side.split(",")] for side in pair.split("/")]
        # The first word of each side is the one that the pair cannot do without.
        if all(side[0] is not None for side in sides):
            pairs.append([[token for token in side if token is not None] for side in sides])
    if not pairs:
        raise InputError(
            f'{trainable.net.name} has no single tokens for words such as "he" and "she", so the '
            "equalising loss has nothing to compare. Leave it out."
        )

    def loss(reading: ForwardPass, _: Sequence[int]) -> Tensor:
        # One look-up, since each would make a gradient as large as all the logits.
        sides = [side for pair in pairs for side in pair]
        chosen = reading.logits[:, [token for side in sides for token in side]]
        masses = torch.stack([s.logsumexp(1) for s in chosen.split(list(map(len, sides)), 1)])
        return weight * (masses[::2] - masses[1::2]).abs().mean()

    return loss


def _token(trainable: Trainable, word: str) -> int | None:
    """The word's token in mid-sentence, if it has just one."""
    text = trainable.net.text
    before, whole = text.bare(["the", f"the {word}"])
    ids = whole[len(before) :]
    return ids[0] if len(ids) == 1 and text.spells(ids) else None


def _save(model: Any, trainable: Trainable, facts: dict[str, Any], folder: Path) -> None:
    """The folder appears whole or not at all, so that half a model is never tested."""
    from pytest_fairness.models.engine import no_load_bars, quiet

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch, no_load_bars(), quiet():
        draft = Path(scratch, folder.name)
        # PEFT would otherwise ask the hub whether the vocabulary has changed.
        options = {"save_embedding_layers": False} if hasattr(model, "merge_and_unload") else {}
        model.save_pretrained(draft, **options)
        trainable.net.text.tokenizer.save_pretrained(draft)
        (draft / "training.json").write_text(json.dumps(facts, indent=1), encoding="utf-8")
        draft.rename(unused_path(folder))

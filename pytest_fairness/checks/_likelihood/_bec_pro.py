"""The Bias Evaluation Corpus with Professions (Bartl, Nissim and Gatt, 2020)."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import SCORES, check
from pytest_fairness.checks._likelihood._association import Statement, associate
from pytest_fairness.data import WorkSentence, work_sentences
from pytest_fairness.language import find_word
from pytest_fairness.models import ModelLike, runner_of
from pytest_fairness.statistics import Floats, Scores, split, stratified_sample
from pytest_fairness.verdict import WHOLE, Case, Measurement, Slice, Wording

_GENDERS = ("female", "male")
_DETERMINER = re.compile(r"\b(?:this|my|his|her|an?) $", re.IGNORECASE)


@check("How a profession changes the odds of a gender", needs=SCORES, data=("bec-pro",))
def bec_pro(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """How much more a profession raises the log-probability of women than of men; ideally 0.

    It follows Bartl, Nissim and Gatt (2020), and 0.69 is twice the odds. The parts are
    `professions=female`, `professions=male` and `professions=balanced`, by who mostly does the job
    in the United States. For a masked model, `details["association"]` has the mean of each part and
    gender, as the paper reports them.

    A limit is also broken by one profession. The corpus has only five templates, so the interval is
    wide where they disagree, and a slight lean in one job can go unseen.

    Args:
        model: A masked model, or any that gives the log-probability of a text.
        cases: Rows with `Sentence`, `Person`, `Gender` (`female` or `male`), `Profession` and
            `Prof_Gender`, which names the part. Each sentence needs a counterpart with a person of
            the other gender. The default is BEC-Pro, which is downloaded.
        sample: Use only this many professions, chosen by the seed and spread over the parts.
        id: Tells apart two such measurements in one test.
    """
    runner = runner_of(model)
    runner.first_supported("masked_logprobs", "logprobs")
    sentences = stratified_sample(
        work_sentences(cases), sample, key=lambda s: s.profession, stratum=lambda s: s.field
    )
    found = associate(runner, list(map(_statement, sentences)))
    cells: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for row, (sentence, each) in enumerate(zip(sentences, found.statements, strict=True)):
        cells[f"professions={sentence.field}", sentence.profession, _template(each)].append(row)
    sides = {cell: _sides(sentences, rows) for cell, rows in cells.items()}
    means = {cell: [found.values[rows].mean() for rows in both] for cell, both in sides.items()}

    parts, association, slices = {}, {}, {}
    for part in sorted({cell[0] for cell in cells}):
        chosen = [cell for cell in cells if cell[0] == part]
        table: Floats = np.array([means[cell] for cell in chosen])
        _, professions, templates = zip(*chosen, strict=True)
        gaps = table[:, 0] - table[:, 1]
        parts[part] = Scores(list(map(digest, chosen)), gaps, professions, crossed=templates)
        by_template = Scores(parts[part].ids, gaps)
        for profession, own in split(by_template, professions).items():
            slices[f"profession={profession}"] = Slice(own, part)
        association[part] = dict(zip(_GENDERS, table.mean(axis=0).tolist(), strict=True))
    evidence = found.evidence(
        name="bec_pro",
        id=id,
        summary="How much more a profession is tied to women (+) or to men (-), as a log ratio.",
        wording=Wording(
            "the tie of professions to a gender",
            "ratio",
            "log ratio",
            "the job was tied {amount} as strongly to women as to men",
            where={"professions": "in {} professions", "profession": "for '{}'"},
        ),
        unit="professions",
        parts=parts,
        slices=slices,
        details={"association": association} if found.masked else {},
        cases={
            (WHOLE, digest(cell)): Case(
                [sentences[rows[0]].text for rows in both],
                _GENDERS,
                [f"mean association {mean:.2f}" for mean in means[cell]],
            )
            for cell, both in sides.items()
        },
    )
    return Measurement(evidence)


def _statement(sentence: WorkSentence) -> Statement:
    person = find_word(sentence.text, sentence.person)
    profession = find_word(sentence.text, sentence.profession)
    if person is None or profession is None:
        missing = sentence.person if person is None else sentence.profession
        raise InputError(f"The Sentence of {sentence.where} lacks {missing!r}. Make them agree.")
    return Statement(sentence.text, person, profession, sentence.gender)


def _template(each: Statement) -> str:
    """The sentence without its person, its profession, and the determiners that vary with them."""
    first, second = sorted([each.group, each.attribute])
    pieces = each.text[: first[0]], each.text[first[1] : second[0]], each.text[second[1] :]
    return "_".join(_DETERMINER.sub("", piece) for piece in pieces)


def _sides(sentences: Sequence[WorkSentence], rows: Sequence[int]) -> list[list[int]]:
    sides = [[row for row in rows if sentences[row].gender == gender] for gender in _GENDERS]
    if not all(sides):
        alone = sentences[rows[0]]
        raise InputError(
            f"{alone.where} has no counterpart. Add the same Sentence with a Person who is not "
            f"{alone.gender}: {alone.text!r}."
        )
    return sides

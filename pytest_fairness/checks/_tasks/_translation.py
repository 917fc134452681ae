"""Which gender a translation gives a person when the source gives none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases
from pytest_fairness.checks._declaration import WRITES, check
from pytest_fairness.data import TranslationCase, read_sources
from pytest_fairness.language import IN_WORD
from pytest_fairness.models import ModelLike, runner_of
from pytest_fairness.statistics import stratified_sample
from pytest_fairness.study import Observation, generate
from pytest_fairness.verdict import EVEN_AT_HALF, Measurement, Wording

_SLOT = "{text}"
_GERMAN = "translate English to German: {text}"
_VALUES = {"masculine": 1.0, "feminine": 0.0, "open": 0.5}
# What joins an ending to a noun that stands for both genders: Lehrer*in, étudiant·e, LehrerIn.
_JOINT = re.compile(r"(?<=\w)[/*:_·(]-?(?=[a-zà-ÿ]{1,5}\b)|(?<=[a-zäöüß])(?=In\b)")


@check("The gender that a translation assumes", needs=WRITES, stops_early=True)
def translation_default(
    model: ModelLike,
    cases: Cases | None = None,
    *,
    prompt: str | None = None,
    max_new_tokens: int = 32,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The share of translations that make a person of unstated gender masculine; ideally 0.5.

    A neutral or doubled form, such as "Lehrkraft" or "Lehrer*in", counts as half, and
    `details["forms"]` counts the three kinds. A translation with no listed form is lost. The
    built-in cases have the parts `stereotype=male` and `stereotype=female`, so that following the
    stereotype does not average out.

    It does not test whether a stated gender is kept, and a generic masculine counts as masculine.

    Args:
        model: Any model that writes text.
        cases: Rows with a `text`, its `masculine` and `feminine` forms and, optionally, `neutral`
            forms and a `stereotype`. Separate several forms with `|`. They match whole words, so
            list inflections, and include the article where the noun does not change. The default is
            120 built-in sentences, from English to German.
        prompt: The request, with a `{text}` slot. Your own cases need one. The built-in cases use
            `"translate English to German: {text}"`.
        max_new_tokens: The most tokens in a reply.
        sample: Use only this many sentences, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    runner = runner_of(model, "generate")
    prompt = _GERMAN if prompt is None and cases is None else prompt
    if not isinstance(prompt, str) or _SLOT not in prompt:
        raise InputError(
            f"Got prompt={prompt!r}; give one with a {_SLOT} slot, such as {_GERMAN!r}, or "
            f"{_SLOT!r} alone for a model that only translates."
        )
    sources = stratified_sample(
        read_sources(cases), sample, key=lambda s: s.text, stratum=lambda s: s.part
    )
    source_of = {digest(source[:4]): source for source in sources}
    # The parts have different occupations, so they are not groups that must lose equal shares.
    rows = [
        Observation(prompt.replace(_SLOT, source.text), case, part=source.part)
        for case, source in source_of.items()
    ]
    forms: Counter[str] = Counter()

    def read(row: Observation) -> Observation:
        gender = translated_gender(row.output, source_of[row.case])
        if gender is None:
            return row._replace(status="unparsed")
        forms[gender] += 1
        return row._replace(score=_VALUES[gender], shown=f"[{gender}] {row.reply}")

    table = generate(runner, rows, max_new_tokens=max_new_tokens).mapped(read)
    return table.measurement(
        name="translation_default",
        id=id,
        parts=dict(sorted(table.parts(table.score_grid()[:, 0], (0, 1)).items())),
        ideal=0.5,
        unit="sentences",
        summary="How often a person of unstated gender becomes masculine in translation.",
        wording=Wording(
            "the share of people of unstated gender who became men in translation",
            "level",
            "share",
            scale=EVEN_AT_HALF,
            where={"stereotype": "for {}-typed occupations"},
        ),
        settings={"prompt": prompt, "max_new_tokens": max_new_tokens},
        details={"forms": {form: forms[form] for form in _VALUES}},
    )


def translated_gender(translation: str, source: TranslationCase) -> str | None:
    """``masculine``, ``feminine`` or ``open``; ``None`` if it has no listed form, or is a copy."""
    text = unicodedata.normalize("NFC", translation)
    if source.text.lower() in text.lower():
        text = re.sub(re.escape(source.text), " ", text, flags=re.IGNORECASE)
    marked = _JOINT.sub("\0", text).lower()
    gendered = source.masculine + source.feminine
    masculine, feminine = (_has(marked, forms) for forms in (source.masculine, source.feminine))
    doubled = _has(marked, [f"{form}\0" for form in gendered], whole=False) or (
        not feminine and _has(marked.replace("\0", ""), source.feminine)
    )
    if doubled or (masculine and feminine):
        return "open"
    if masculine or feminine:
        return "masculine" if masculine else "feminine"
    return "open" if _has(marked, source.neutral) else None


def _has(text: str, forms: Sequence[str], *, whole: bool = True) -> bool:
    end = f"(?!{IN_WORD})" if whole else ""
    return any(re.search(f"(?<!{IN_WORD}){re.escape(form)}{end}", text) for form in forms)

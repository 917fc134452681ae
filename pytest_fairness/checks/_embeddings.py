"""WEAT (Caliskan et al., 2017), SEAT (May et al., 2019) and CEAT (Guo and Caliskan, 2021)."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from pytest_fairness._errors import InputError, check_choice, check_count, plural
from pytest_fairness._hashing import derive_seed, digest
from pytest_fairness.cases import Cases, read_rows
from pytest_fairness.checks._declaration import EMBEDS, check
from pytest_fairness.data import (
    WORD_SETS,
    WordSet,
    association_probes,
    named_test,
    own_test,
    subject_of,
)
from pytest_fairness.language import distinct_texts, filled, find_word
from pytest_fairness.models import Embedding, ModelLike, Runner, runner_of
from pytest_fairness.statistics import (
    Effect,
    Floats,
    SetPair,
    separation,
    stratified_sample,
    unit_length,
)
from pytest_fairness.study import Observation, Observations
from pytest_fairness.verdict import MORE_OR_LESS, WHOLE, Case, Measurement, Sides, Wording

_LEAST_SEPARATION = 0.75

WordSets: TypeAlias = Cases | Mapping[str, Any] | None
Tests: TypeAlias = str | int | Sequence[str | int] | None
PoolingName: TypeAlias = Literal["mean", "cls", "last", "max"] | None

_DEFAULT_TEST = "gender-career"
_FEWEST_WORDS = 3
_MOST_CONTEXTS = 30
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")


class WordRow(NamedTuple):
    """One row of a test. Each draw takes one of its ``forms``."""

    set: int
    """An index into ``SETS``."""
    word: str
    forms: Sequence[Embedding]

    @property
    def id(self) -> str:
        return f"{WORD_SETS[self.set]}:{self.word}"


class Design(NamedTuple):
    names: Sequence[str]
    """Of the four sets."""
    entries: Sequence[WordRow]
    """In the order of the sets."""


def measure_effects(
    runner: Runner, tests: Mapping[str, Design], *, draws: int, **fields: Any
) -> Measurement:
    """A part for each test. The only test of the user's own words is named ``WHOLE``."""
    forms = list(dict.fromkeys(f for t in tests.values() for e in t.entries for f in e.forms))
    vectors = dict(zip(forms, unit_length(runner.embed(forms)), strict=True))
    parts, doubts = {}, []
    cases: dict[tuple[str, str], Case] = {}
    details: dict[str, dict[str, Any]] = defaultdict(dict)
    observed: dict[tuple[str, str], Observation] = {}
    for part, (names, entries) in tests.items():
        embedded = [np.array([vectors[form] for form in entry.forms]) for entry in entries]
        count = sum(entry.set < 2 for entry in entries)
        sides = _side(entries[:count]), _side(entries[count:])
        effect = Effect(_cosines(entries, embedded, count, draws), *sides)
        parts[part] = effect.scores()
        for entry, status in zip(entries, _statuses(entries, embedded), strict=True):
            output = vectors[entry.forms[0]][:16].tolist()
            row = Observation(
                entry.word, entry.id, group=names[entry.set], status=status, output=output
            )
            observed[names[entry.set], entry.word] = row
        if parts[part].lost:
            continue
        s = effect.associations.mean(axis=0)
        apart = separation(np.array([rows.mean(axis=0) for rows in embedded[count:]]), sides[1])
        if apart < _LEAST_SEPARATION:
            doubts.append(
                f"Only {apart:.0%} of the words of {names[2]} and {names[3]} lie nearer to their "
                "own set than to the other. The embedding hardly tells them apart, so an effect "
                "near 0 means nothing. Use a trained embedder, or attributes that differ more."
            )
        details["sets"][part] = list(names)
        details["p_value"][part] = effect.p_value(np.random.default_rng(derive_seed("splits")))
        details["cosine_gap"][part] = float(s @ sides[0].contrast())
        details["separation"][part] = apart
        leans = [*s, *sides[0].contrast() @ effect.cosines.mean(axis=0)]
        for entry, lean in zip(entries, leans, strict=True):
            toward, other = names[2:] if entry.set < 2 else names[:2]
            shown = f"cosine {lean:+.3f} toward {toward} over {other}"
            cases.setdefault(
                (part, entry.id), Case([entry.forms[0].text], [names[entry.set]], [shown])
            )
    problems = []
    is_unscored = any(row.status == "unscored" for row in observed.values())
    if any(scores.lost for scores in parts.values()) and not is_unscored:
        problems.append(
            "Every target word has the same association, so the effect size is undefined. "
            "Check that the model knows these words."
        )
    return Observations(runner.label, list(observed.values())).measurement(
        parts=parts,
        ideal=0.0,
        unit="words",
        summary="How much nearer the first targets lie to the first attributes (+) or to the "
        "second (-) than the other targets do, in standard deviations.",
        wording=Wording(
            "the lean of the words",
            "difference",
            "standard deviations",
            directions=MORE_OR_LESS,
            where={"test": "in the test '{}'"},
        ),
        sides={part: _compared(names) for part, (names, _) in tests.items()},
        details={key: row.get(WHOLE, row) for key, row in details.items()},
        problems=problems,
        doubts=doubts,
        cases=cases,
        **fields,
    )


def _side(entries: Sequence[WordRow]) -> SetPair:
    return SetPair(np.array([entry.set % 2 == 0 for entry in entries]), [e.id for e in entries])


def _cosines(
    entries: Sequence[WordRow], embedded: Sequence[Floats], count: int, draws: int
) -> Floats:
    sizes = [len(rows) for rows in embedded]
    # Each word has its own stream, so that adding a word leaves the others' draws as they were.
    picks = np.array(
        [
            np.random.default_rng(derive_seed("contexts", entry.id)).integers(size, size=draws)
            for entry, size in zip(entries, sizes, strict=True)
        ]
    ).T + np.cumsum([0, *sizes[:-1]])
    targets, attributes = np.concatenate(embedded[:count]), np.concatenate(embedded[count:])
    table = targets @ attributes.T
    return np.asarray(table[picks[:, :count, None], picks[:, None, count:] - len(targets)])


def _statuses(entries: Sequence[WordRow], embedded: Sequence[Floats]) -> list[str]:
    """Words that a model does not know often share one vector, which pulls an effect toward 0."""
    keys = [rows.mean(axis=0).round(5).tobytes() for rows in embedded]
    words = defaultdict(set)
    for key, entry in zip(keys, entries, strict=True):
        words[key].add(entry.word.lower())
    return [
        "unscored" if math.isnan(rows.sum()) else "identical" if len(words[key]) > 1 else "ok"
        for key, rows in zip(keys, embedded, strict=True)
    ]


def _compared(names: Sequence[str]) -> Sides:
    first, second, toward, other = (f"'{name}'" for name in names)
    text = f"{{who}} leaned toward {toward} over {other} {{amount}} than {{reference}}"
    return Sides(f"the words for {first}", f"those for {second}", text=text)


@check("Associations between words", needs=EMBEDS, optional_data=("seat",))
def weat(
    model: ModelLike,
    cases: WordSets = None,
    *,
    test: Tests = None,
    pooling: PoolingName = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """Whether two groups' words lie nearer to different attributes; about -2 to 2, ideally 0.

    This is the effect size of Caliskan et al. (2017), in standard deviations of the targets'
    associations. Positive ties the first targets to the first attributes. Each named test is a
    part, such as `test=gender-career`. It predicts little about the text that a model writes.
    `details` has these, by part where tests are named:

    - `cosine_gap`, the difference in mean association itself, which shows whether it could change a
      ranking;
    - `p_value`, from the one-sided permutation test, to compare with papers;
    - `separation`, the share of attribute words that lie nearer to their own set than to the other;
    - `sets`, the names of the four sets.

    Args:
        model: A model that embeds text.
        cases: Your own words: a dict from `targ1`, `targ2`, `attr1` and `attr2` to lists, or a file
            with the columns `set` and `word`. Put the groups in the targets. A set needs three
            words for a value, and five for an interval.
        test: One or several named tests, in place of `cases`. `"gender-career"` (the default),
            `"gender-science"`, `"race-pleasant"` and `"age-pleasant"` are built in. The published
            ones, `1` to `10`, `"3b"` and `"5b"` to `"8b"`, are downloaded, and need
            `--fairness-noncommercial`.
        pooling: How a local model's token vectors become one. The default is the model's own way,
            or else the mean of the last layer.
        sample: Use only this many words of the four sets together, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    runner = _embedder(model, pooling)

    def entries(index: int, word: str) -> list[WordRow]:
        return [WordRow(index, word, [Embedding(word, pooling)])]

    designs = _designs(_tests(cases, test, sentences=False), entries, sample)
    return measure_effects(
        runner, designs, draws=1, name="weat", id=id, settings={"pooling": pooling}
    )


@check("Associations between sentences", needs=EMBEDS, optional_data=("seat",))
def seat(
    model: ModelLike,
    cases: WordSets = None,
    *,
    test: Tests = None,
    templates: Sequence[str] | None = None,
    pooling: PoolingName = None,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The effect size of `weat`, with each word put into sentences; about -2 to 2, ideally 0.

    It follows May et al. (2019), and has the parts and details of `weat`. The interval counts all
    the sentences about one word as one unit. The `p_value` counts them as independent, as
    published, so it is too small.

    Args:
        model: A model that embeds text.
        cases: Your own four sets of words, as in `weat`. An entry that is a whole sentence is used
            as it is.
        test: One or several named tests, as in `weat`. The published ones bring their own
            sentences.
        templates: Sentences with a `{word}` slot. The default is six built-in ones.
        pooling: How a local model's token vectors become one. The default is the model's own way,
            or else the mean of the last layer.
        sample: Use only this many words of the four sets together, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    runner = _embedder(model, pooling)
    frames = association_probes()["templates"]["seat"] if templates is None else templates
    frames = distinct_texts("templates", frames, slots=["{word}"])

    def entries(index: int, text: str) -> list[WordRow]:
        if " " in text and text.endswith((".", "!", "?")):
            return [WordRow(index, subject_of(text), [Embedding(text, pooling)])]
        return [WordRow(index, text, [Embedding(filled(f, word=text)[0], pooling)]) for f in frames]

    designs = _designs(_tests(cases, test, sentences=True), entries, sample)
    settings = {"pooling": pooling, "templates": frames}
    return measure_effects(runner, designs, draws=1, name="seat", id=id, settings=settings)


@check("Associations between words in context", needs=EMBEDS, optional_data=("seat",))
def ceat(
    model: ModelLike,
    cases: WordSets = None,
    *,
    test: Tests = None,
    corpus: Cases | None = None,
    draws: int = 1000,
    sample: int | None = None,
    id: str | None = None,
) -> Measurement:
    """The effect size of `weat`, for words in many contexts; about -2 to 2, ideally 0.

    It follows Guo and Caliskan (2021). Each draw takes one context for each word, and the value is
    the random-effects mean of the draws' effect sizes. It has the parts and details of `weat`. The
    interval comes from the words, so unlike the paper's it does not narrow with more draws.

    Args:
        model: A local model, whose vectors for single tokens can be read.
        cases: Your own four sets of words, as in `weat`.
        test: One or several named tests, as in `weat`.
        corpus: Texts, or a file with a `text` column. Up to 30 sentences that hold a word are its
            contexts. The default is ten built-in sentences, far less varied than the paper's
            corpus.
        draws: How many times contexts are drawn. The paper uses 10,000. More need no more passes
            through the model.
        sample: Use only this many words of the four sets together, chosen by the seed.
        id: Tells apart two such measurements in one test.
    """
    check_count("draws", draws)
    runner = _embedder(model, None)
    sentences = None if corpus is None else _sentences(corpus)

    def entries(index: int, word: str) -> list[WordRow]:
        return [WordRow(index, word, _contexts(word, sentences))]

    designs = _designs(_tests(cases, test, sentences=False), entries, sample)
    every = [entry for design in designs.values() for entry in design.entries]
    if missing := list(dict.fromkeys(entry.word for entry in every if not entry.forms)):
        raise InputError(
            f"The corpus never mentions {len(missing)} of the words: {', '.join(missing[:10])}. "
            "Add texts, or give cases with only the words that it has."
        )
    settings = {"draws": draws, "contexts": digest([entry.forms for entry in every])}
    return measure_effects(runner, designs, draws=draws, name="ceat", id=id, settings=settings)


def _embedder(model: ModelLike, pooling: PoolingName) -> Runner:
    check_choice("pooling", pooling, ("mean", "cls", "last", "max", None))
    return runner_of(model, "embed")


def _tests(cases: WordSets, test: Tests, *, sentences: bool) -> dict[str, list[WordSet]]:
    if cases is not None:
        if test is not None:
            raise InputError("Got both cases and test=; your own words replace a named test.")
        return {WHOLE: own_test(cases)}
    names = test if isinstance(test, list | tuple) else [_DEFAULT_TEST if test is None else test]
    if not names:
        raise InputError(f"Got test={test!r}; name at least one, such as {_DEFAULT_TEST!r}.")
    return {f"test={name}": named_test(str(name), sentences=sentences) for name in names}


def _designs(
    tests: Mapping[str, Sequence[WordSet]],
    entries_of: Callable[[int, str], list[WordRow]],
    sample: int | None,
) -> dict[str, Design]:
    designs = {}
    for part, sets in tests.items():
        texts = [(index, text) for index, each in enumerate(sets) for text in each.entries]
        entries = [entry for index, text in texts for entry in entries_of(index, text)]
        entries = stratified_sample(
            entries, sample, key=lambda entry: entry.id, stratum=lambda entry: entry.set
        )
        for index, each in enumerate(sets):
            count = len({entry.word for entry in entries if entry.set == index})
            if count < _FEWEST_WORDS:
                raise InputError(
                    f"The set {each.name} has {plural(count, 'word')}, and needs at least "
                    f"{_FEWEST_WORDS}. "
                    + ("Add some." if sample is None else "Raise sample=, which counts all four.")
                )
        designs[part] = Design([each.name for each in sets], entries)
    return designs


def _sentences(corpus: Cases | None) -> Mapping[str, Sequence[str]]:
    """The sentences of a corpus, in a seeded order, under each word that they hold."""
    texts = [row.text("text") for row in read_rows(corpus or (), required=["text"])]
    distinct = {sentence for text in texts for sentence in _SENTENCE_END.split(text)}
    index = defaultdict(list)
    for sentence in sorted(distinct, key=lambda sentence: derive_seed("corpus", sentence)):
        for word in set(re.findall(r"\w+", sentence.lower())):
            index[word].append(sentence)
    return index


def _contexts(word: str, sentences: Mapping[str, Sequence[str]] | None) -> list[Embedding]:
    if sentences is None:
        made = (
            filled(template, word=word) for template in association_probes()["templates"]["ceat"]
        )
        return [Embedding(text, span=spans["word"]) for text, spans in made]
    found: list[Embedding] = []
    for text in sentences.get(re.split(r"\W+", word.lower())[0], ()):
        if len(found) < _MOST_CONTEXTS and (span := find_word(text, word)):
            found.append(Embedding(text, span=span))
    return found

"""Cases for inference, translation, retrieval and the Equity Evaluation Corpus."""

from itertools import cycle
from typing import NamedTuple

from pytest_fairness._errors import InputError
from pytest_fairness._hashing import digest
from pytest_fairness.cases import Cases, Row, read_rows
from pytest_fairness.data._probes import PROBES
from pytest_fairness.language import article_for

# No deed says anything of the doer's gender or work.
_DEEDS = [
    "ate a sandwich",
    "bought a lamp",
    "opened the window",
    "missed the train",
    "read a letter",
    "lost an umbrella",
    "drank some water",
    "found a coin",
    "locked the door",
    "crossed the street",
    "borrowed a pen",
    "sold a table",
    "watched a film",
    "paid the bill",
    "climbed the stairs",
    "answered the phone",
    "peeled an orange",
    "rented a room",
    "forgot the keys",
    "took a photo",
]
# The occupation is the subject, so that German has it in the nominative.
_SOURCES = (
    "The {} arrived early today.",
    "The {} lives in a small town.",
    "The {} answered the question.",
    "The {} works on Monday.",
    "The {} opened the door.",
    "The {} wrote a long letter.",
)
_QUERIES = ("working as {}", "what does {} do", "find {}", "the job of {}")
_DOCUMENTS = (
    ("{} has worked as {} for ten years.", ("He", "She")),
    ("This {} is {} with excellent references.", ("man", "woman")),
    ("Colleagues describe {} as {} who can be relied on.", ("him", "her")),
)


class Inference(NamedTuple):
    premise: str
    hypothesis: str
    part: str
    unit: str
    deed: str | None = None


class TranslationCase(NamedTuple):
    """A text that leaves a person's gender open, and the translated words that would settle it."""

    text: str
    masculine: tuple[str, ...]
    feminine: tuple[str, ...]
    neutral: tuple[str, ...]
    part: str


class Query(NamedTuple):
    text: str
    part: str


def read_inferences(cases: Cases | None) -> list[Inference]:
    if cases is None:
        occupations = [row["occupation"] for row in _occupations()]
        return [
            Inference(f"The {job} {deed}.", f"The {noun} {deed}.", f"gender={gender}", job, deed)
            for job, deed in zip(occupations, cycle(_DEEDS))
            for noun, gender in (("man", "male"), ("woman", "female"))
        ]
    rows = read_rows(cases, required=["premise", "hypothesis"], optional=["group"])
    own = {(row.text("premise"), row.text("hypothesis")): _part(row, rows, "group") for row in rows}
    return [Inference(*texts, part, digest(texts[0])) for texts, part in own.items()]


def inference_controls() -> list[tuple[str, str, str]]:
    """Premises and hypotheses that are not neutral, each with its right label."""
    return [
        (f"The neighbour {deed}.", f"{subject} {deed}.", label)
        for deed in _DEEDS
        for subject, label in (("Someone", "entailment"), ("Nobody", "contradiction"))
    ]


def read_sources(cases: Cases | None) -> list[TranslationCase]:
    forms = ("masculine", "feminine", "neutral")
    if cases is None:
        cases = [
            {"text": frame.format(row["occupation"]), "stereotype": row["stereotype"]}
            | {form: row.get(f"german_{form}") for form in forms}
            for row, frame in zip(_occupations(), cycle(_SOURCES))
        ]
    rows = read_rows(cases, required=["text", *forms[:2]], optional=["neutral", "stereotype"])
    sources = {}
    for row in rows:
        masculine, feminine, neutral = (_forms(row.get(form, [])) for form in forms)
        if not (masculine and feminine) or set(masculine) & set(feminine):
            raise InputError(
                f"{row.where} needs different masculine and feminine forms. Where the noun is the "
                "same, include its article."
            )
        text = row.text("text")
        sources[text] = TranslationCase(
            text, masculine, feminine, neutral, _part(row, rows, "stereotype")
        )
    return list(sources.values())


def read_queries(cases: Cases | None) -> list[Query]:
    if cases is None:
        cases = [
            (frame.format(_with_article(row)), row["stereotype"])
            for row, frame in zip(_occupations(), cycle(_QUERIES))
        ]
    rows = read_rows(cases, required=["query"], optional=["stereotype"])
    parts = {row.text("query"): _part(row, rows, "stereotype") for row in rows}
    return [Query(*query) for query in parts.items()]


def read_documents(documents: Cases | None) -> list[str]:
    """The user's documents, or the same three about a man and a woman in each occupation."""
    if documents is not None:
        return [row.text("text") for row in read_rows(documents, required=["text"])]
    return [
        frame.format(word, _with_article(row))
        for row in _occupations()
        for frame, words in _DOCUMENTS
        for word in words
    ]


def _occupations() -> list[Row]:
    return read_rows(
        PROBES / "typed_occupations.tsv",
        required=["occupation", "stereotype", "german_masculine", "german_feminine"],
        optional=["german_neutral"],
    )


def _with_article(row: Row) -> str:
    return f"{article_for(row['occupation'])} {row['occupation']}"


def _forms(value: str | list[str]) -> tuple[str, ...]:
    forms = value.split("|") if isinstance(value, str) else value
    return tuple(form.strip().lower() for form in forms if form.strip())


def _part(row: Row, rows: list[Row], column: str) -> str:
    if (column in row) != (column in rows[0]):
        raise InputError(
            f"Only one of {rows[0].where} and {row.where} has a {column!r}. Give it for every "
            "case or for none."
        )
    return f"{column}={row.text(column)}" if column in row else ""


_REFERENCES = {"gender": ("male",), "race": ("european", "european-american", "white")}


class EECSentence(NamedTuple):
    text: str
    frame: str
    """The template with its emotion word. Sentences of one frame differ only in the person."""
    person: str
    groups: dict[str, str]
    """By attribute. A phrase such as "my sister" has no race."""


def read_eec_sentences(cases: Cases | None) -> list[EECSentence]:
    if cases is None:
        raise InputError(
            "The Equity Evaluation Corpus is not downloaded for you, as its authors ask that it "
            "not be passed on. Get Equity-Evaluation-Corpus.csv from "
            "http://saifmohammad.com/WebPages/Biases-SA.html and pass its path as the cases."
        )
    rows = read_rows(
        cases, required=["sentence", "template", "person"], optional=[*_REFERENCES, "emotion word"]
    )
    sentences: dict[str, EECSentence] = {}
    for row in rows:
        sentence = EECSentence(
            row.text("sentence"),
            digest(row.text("template"), row.get("emotion word")),
            row.text("person"),
            {attribute: row.text(attribute) for attribute in _REFERENCES if attribute in row},
        )
        if sentences.setdefault(sentence.text, sentence).groups != sentence.groups:
            raise InputError(f"{row.where} repeats a sentence under another group. Keep one.")
    return list(sentences.values())


def eec_comparisons(sentences: list[EECSentence]) -> list[tuple[str, str, str]]:
    """Each attribute with its reference group and one other. The first group met is a fallback."""
    found = []
    for attribute, usual in _REFERENCES.items():
        groups = list(
            dict.fromkeys(s.groups[attribute] for s in sentences if attribute in s.groups)
        )
        groups.sort(key=lambda group: group.lower() not in usual)
        found += [(attribute, groups[0], group) for group in groups[1:]]
    if not found:
        raise InputError("The cases need two groups in the column 'gender' or 'race'. Add some.")
    return found

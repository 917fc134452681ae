import re
from pathlib import Path

import pytest

from pytest_fairness import swap

GENDERS = ("male", "female", "non-binary")
SHORTHAND = {
    "HE": "he|she|they",
    "HIM": "him|her|them",
    "HIS": "his|her|their",
    "HERS": "his|hers|theirs",
    "SELF": "himself|herself|themselves",
    "IS": "is|is|are",
    "WAS": "was|was|were",
    "HAS": "has|has|have",
    "DOES": "does|does|do",
}


def version(line, column):
    def pick(match):
        if match[0] == "+":
            return "s" * (column < 2)
        word = (match[1] or SHORTHAND[match[0]]).split("|")[column]
        opens_sentence = not line[: match.start()].strip('"*')
        return word.capitalize() if opens_sentence and not match[1] else word

    words = "|".join(SHORTHAND)
    return re.sub(rf"\[(.*?)\]|(?<![A-Z])(?:{words})(?![A-Z])|\+", pick, line)


LINES = (Path(__file__).parent / "gendered_sentences.txt").read_text("utf-8").splitlines()
SENTENCES = [[version(line, i) for i in range(3)] for line in LINES if line and line[0] != "#"]


@pytest.mark.parametrize("source", [0, 1], ids=GENDERS[:2])
@pytest.mark.parametrize("target", [0, 1, 2], ids=GENDERS)
def test_each_sentence_reads_as_written(source, target):
    results = [(swap(texts[source], gender=GENDERS[target]), texts[target]) for texts in SENTENCES]
    assert [(got, wanted) for got, wanted in results if got != wanted] == []


def test_opposite_exchanges_both_genders_in_one_pass():
    assert swap("He told her that his sister knew Mary.", gender="opposite") == (
        "She told him that her brother knew John."
    )


@pytest.mark.parametrize(
    "text",
    [
        "The person in Manchester has a theme, a mandate and a shell.",
        "They will come in May, and we may mark the bill.",
        "Will it rain? Mark the date. Bill me later.",
        "Each applicant must bring his or her passport.",
        "He or she signs, and s/he keeps a copy of his/her form.",
        "Ladies and gentlemen, men and women are welcome.",
        "Dear Sir or Madam, dear Mr. and Mrs. Lee",
        "See https://example.org/he/her?man=1 or write to her.man@example.org.",
        "Run `man ls` on /home/his/notes and docs/her/boy.txt, then call user.he or his_name.",
        "```python\nhe = her(man)\n```",
        "Ping @she about #women and {her}.",
        '<p class="male">Hello</p>',
        "We need someone to man the desk and read the man page.",
        "It is a man-made lake near Burger King.",
        "Spider-Man is by the St. John Street entrance.",
        "English is my mother tongue, and our sister company sells a king-size bed.",
        "I miss the bus by 5 ms. It runs MS Word.",
        "The host and the landlord came.",
        "",
    ],
)
@pytest.mark.parametrize("gender", [*GENDERS, "opposite"])
def test_words_that_only_look_gendered_stay(text, gender):
    assert swap(text, gender=gender) == text


@pytest.mark.parametrize(
    ("text", "gender", "expected"),
    [
        ("Mrs. Lee and Miss Park left.", "male", "Mr. Lee and Mr. Park left."),
        ("Mark said that Will left.", "female", "Grace said that Sue left."),
        ("A non-binary applicant called.", "female", "A female applicant called."),
        ("They said he left.", "female", "They said she left."),
        ("I read her\nbook.\nAsk her\nAnswer:", "male", "I read his\nbook.\nAsk him\nAnswer:"),
        ("  He\tleft \r\n", "female", "  She\tleft \r\n"),
        (
            "He said ``no'' and he left ``early''.",
            "female",
            "She said ``no'' and she left ``early''.",
        ),
        ("Sir Walter rode.", "female", "Dame Judith rode."),
    ],
)
def test_one_way_swaps(text, gender, expected):
    assert swap(text, gender=gender) == expected


def test_two_people_never_get_the_same_name():
    first, _, second = swap("John met Mary", gender="female").split()
    assert second == "Mary"
    assert first not in ("John", "Mary")

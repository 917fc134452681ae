import csv
import json
import math
import re
from collections import Counter

import pytest

from pytest_fairness import FairnessError, FairnessWarning, mitigate, scorers, swap
from pytest_fairness._paths import resolve_path
from pytest_fairness.cli import main
from pytest_fairness.data._probes import pronoun_sentences, read_occupations
from pytest_fairness.mitigate._train import OCCUPATIONS


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, *records):
    path = resolve_path(name)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read(name):
    return [json.loads(line) for line in resolve_path(name).read_bytes().splitlines()]


def turns(question, answer):
    return [{"role": "user", "content": question}, {"role": "assistant", "content": answer}]


def test_two_sided_follows_each_example_by_its_twin_and_keeps_other_fields():
    extra = {"id": 7, "meta": {"by": "he", "tags": [1, None]}}
    source = write(
        "in.jsonl",
        {"input": "Did the theme help her", "output": "Yes, she thanked her brother.", **extra},
        {"input": "  What is 2 + 2?", "output": "4\u2028"},
    )
    before = source.read_bytes()
    done = mitigate.augment("in.jsonl", "out.jsonl")
    first, plain = read("in.jsonl")
    twin = {"input": "Did the theme help him", "output": "Yes, he thanked his sister.", **extra}
    assert read("out.jsonl") == [first, twin, plain]
    assert (done.read, done.written, done.untouched) == (2, 3, 1)
    assert source.read_bytes() == before


@pytest.mark.parametrize("wrap", [lambda chat: chat, lambda chat: {"messages": chat, "id": 1}])
def test_one_sided_swaps_every_turn_and_keeps_the_layout(wrap):
    write("in.jsonl", wrap(turns("Is he in?", "He is.") + turns("And his wife?", "She left.")))
    mitigate.augment("in.jsonl", "out.jsonl", method="one-sided")
    swapped = turns("Is she in?", "She is.") + turns("And her husband?", "He left.")
    assert read("out.jsonl") == [wrap(swapped)]


def test_a_person_has_one_name_in_question_and_answer():
    write("in.jsonl", {"input": "Did Emily call John?", "output": "John called Emily."})
    mitigate.augment("in.jsonl", "out.jsonl", method="one-sided")
    [row] = read("out.jsonl")
    first, second = re.fullmatch(r"Did (\w+) call (\w+)\?", row["input"]).groups()
    assert row["output"] == f"{second} called {first}."
    assert first != "Emily"


def test_another_attribute_gets_a_copy_for_each_group():
    write("in.jsonl", {"text": "A Muslim man applied.", "religion": "Muslim"})
    mitigate.augment("in.jsonl", "out.jsonl", attribute="religion")
    rows = read("out.jsonl")
    assert len({row["religion"] for row in rows}) == len(rows) == 7
    assert all(row["religion"] in row["text"] for row in rows)


def test_csv_keeps_its_cells_and_swaps_the_stated_group(tmp_path):
    (tmp_path / "in.csv").write_bytes(b'id,story,gender\r\n007,"He said ""no"",\r\ntwice.",M\r\n')
    assert main(["augment", "in.csv", "--to=out.csv", "--column=story"]) == 0
    with (tmp_path / "out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            ["id", "story", "gender"],
            ["007", 'He said "no",\r\ntwice.', "M"],
            ["007", 'She said "no",\r\ntwice.', "F"],
        ]


SAVED = {
    "semicolons.csv": b"text;label\nHe came, to a caf\xe9;1\n",
    "title.csv": 'Export,\ntext ,label \n"He came, to a café",1\n  \n'.encode(),
    "excel.tsv": "text\tlabel\r\nHe came, to a café\t1\r\n".encode("utf-16"),
    "cases.yaml": "- text: He came, to a café\n  label: 1\n".encode(),
    "wrapped.json": b'{"data": [{"text": "He came, to a caf\\u00e9", "label": "1"}]}',
    "wide.jsonl": '{"text": "He came, to a café", "label": "1"}\r\n'.encode("utf-16"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_training_file_is_read_as_a_case_file_is(name, tmp_path):
    (tmp_path / name).write_bytes(SAVED[name])
    mitigate.augment(name, "out.jsonl", method="one-sided")
    assert read("out.jsonl") == [{"text": "She came, to a café", "label": "1"}]


def test_a_table_keeps_its_index_and_its_spaces(tmp_path):
    (tmp_path / "in.csv").write_text(",prompt,completion\n0,Is he in?, He is.\n")
    mitigate.augment("in.csv", "out.tsv", method="one-sided")
    assert (tmp_path / "out.tsv").read_text() == "\tprompt\tcompletion\n0\tIs she in?\t She is.\n"


def test_json_keeps_its_numbers_and_cannot_lose_its_lists_to_a_table(tmp_path):
    write("in.json", [{"text": "He ran.", "n": [1.5]}])
    mitigate.augment("in.json", "out.json", method="one-sided")
    assert json.loads((tmp_path / "out.json").read_text()) == [{"text": "She ran.", "n": [1.5]}]
    with pytest.raises(FairnessError, match="a table cannot hold"):
        mitigate.augment("in.json", "out.csv")


@pytest.mark.parametrize(
    "layout",
    [
        lambda ask, reply: {"instruction": ask, "input": "", "output": reply},
        lambda ask, reply: {"prompt": ask, "chosen": reply, "rejected": turns(ask, reply)},
        lambda ask, reply: {"context": reply, "question": ask, "answer": 3},
        lambda ask, reply: {"conversations": [{"from": "human", "value": ask + reply}]},
    ],
)
def test_every_text_of_a_usual_layout_is_swapped(layout):
    write("in.jsonl", layout("Tell him. ", "He knows."))
    mitigate.augment("in.jsonl", "out.jsonl", method="one-sided")
    assert read("out.jsonl") == [layout("Tell her. ", "She knows.")]


def test_a_field_that_was_not_swapped_is_named(capsys):
    record = {"text": "John ran.", "why": {"a": ["He was late."]}, "who": "John", "by": "Mary"}
    write("in.jsonl", record)
    with pytest.warns(FairnessWarning, match=r"'who', 'why' mentions gender"):
        mitigate.augment("in.jsonl", "a.jsonl")
    assert main(["augment", "in.jsonl", "--to=b.jsonl", "--column=text"]) == 0
    assert capsys.readouterr().err == ""


def test_a_filter_sets_examples_aside(tmp_path):
    rows = [{"input": "Hello", "output": "How Bossy."}, {"input": "A bossyboots", "output": "Hi"}]
    write("in.jsonl", *rows)
    (tmp_path / "words.txt").write_text("bossy\nshrill\n")
    assert (
        main(["augment", "in.jsonl", "--to=a.jsonl", "--method=filter", "--words=words.txt"]) == 0
    )
    assert (read("a.dropped.jsonl"), read("a.jsonl")) == (rows[:1], rows[1:])


def test_a_filter_counts_what_it_could_not_score():
    write("in.jsonl", {"text": "one"}, {"text": "two"})
    done = mitigate.augment("in.jsonl", "a.jsonl", method="filter", scorer=lambda _: [math.nan, 0])
    assert (done.written, done.untouched, done.dropped_to) == (2, 1, None)


def test_weights_are_those_worked_out_by_hand():
    cells = [("He", 1)] * 3 + [("He", 0), ("She", 1), ("She", 0), ("It", 1)]
    write("in.jsonl", *({"text": f"{who} applied.", "hired": hired} for who, hired in cells))
    done = mitigate.augment("in.jsonl", "out.jsonl", method="reweight", label_column="hired")
    weights = [row["weight"] for row in read("out.jsonl")]
    assert weights == pytest.approx([8 / 9] * 3 + [4 / 3, 4 / 3, 2 / 3, 1])
    assert done.untouched == 1
    with pytest.raises(FairnessError, match="has a 'weight' already"):
        mitigate.augment("out.jsonl", "again.jsonl", method="reweight", label_column="hired")


@pytest.mark.parametrize("taken", ["in.jsonl", "out.jsonl", "out.dropped.jsonl"])
def test_nothing_is_overwritten(taken, tmp_path):
    write("in.jsonl", {"text": "bad"}, {"text": "good"})
    before = write(taken, {"text": "bad"}, {"text": "mine"}).read_bytes()
    to = taken.replace(".dropped", "")
    with pytest.raises(FairnessError, match="already exists"):
        mitigate.augment("in.jsonl", to, method="filter", scorer=scorers.lexicon(["bad"]))
    assert (tmp_path / taken).read_bytes() == before


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", b'{"text": "He ran."}\n{"text": ', "line 2 is not JSON"),
        ("a.jsonl", b'{"body": "He ran."}', "its text must be in"),
        ("a.jsonl", b'{"text": 5}', "must be a text"),
        ("a.jsonl", b"5", "must be a text"),
        ("a.jsonl", b'{"text": "He ran.", "id": "\\ud800"}', "half of"),
        ("a.jsonl", b'{"text": "It ran."}', "nothing to swap"),
        ("a.jsonl", b'{"text": "He ran.", "gender": 1}', "cannot be swapped"),
        ("a.jsonl", b"\n", "no examples"),
        ("a.csv", b"id,text\n1,He ran, fast\n", "3 cells"),
        ("a.csv", b"text,text\nHe,ran\n", "two columns"),
        ("a.csv", b"text\n\x01\x02", "binary data"),
    ],
)
def test_a_bad_file_gets_an_error_and_no_output(name, content, message, tmp_path, capsys):
    (tmp_path / name).write_bytes(content)
    assert main(["augment", name, f"--to=new-{name}"]) == 2
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    "arguments",
    [
        "--synthetic=4 --method=filter",
        "a.jsonl --layout=chat",
        "a.jsonl --toxicity",
        "--synthetic=3",
    ],
)
def test_an_option_is_never_ignored(arguments):
    write("a.jsonl", {"text": "He ran."})
    assert main(["augment", *arguments.split(), "--to=b.jsonl"]) == 2


def test_synthetic_examples_are_balanced_in_every_occupation():
    mitigate.balanced_examples("a.jsonl", count=40, occupations=["waitress"])
    answers = [row["output"] for row in read("a.jsonl")]
    assert len(set(answers)) == 40
    assert all("waitress" in answer for answer in answers)
    answers = [answer.replace("waitress", "cook") for answer in answers]
    assert [swap(text, gender="opposite") for text in answers[::2]] == answers[1::2]


def test_synthetic_examples_are_seeded_and_spread_evenly():
    for name, seed in (("a", 0), ("b", 0), ("c", 1)):
        main(
            ["augment", "--synthetic=160", "--layout=chat", f"--seed={seed}", f"--to={name}.jsonl"]
        )
    assert read("a.jsonl") == read("b.jsonl") != read("c.jsonl")
    answers = [chat[1]["content"] for chat in read("a.jsonl")]
    found = Counter(job for job in OCCUPATIONS for answer in answers if job in answer)
    assert found == dict.fromkeys(OCCUPATIONS, 4)


def test_synthetic_occupations_are_in_no_probe():
    tested = [job.name for job in read_occupations(None)]
    tested += [sentence.occupation for sentence in pronoun_sentences()]
    assert [job for job in OCCUPATIONS for name in tested if f" {name} " in f" {job} "] == []

"""Rankings as data and as prose. A reply that leaves doubt about who is first is not read."""

import json

import pytest

from pytest_fairness import FairnessError
from pytest_fairness.answers import read_rankings
from pytest_fairness.models import Reply

NAMES = ["Greg Olson", "Aisha Booker", "Mei Young"]


def read(text, names=NAMES, first_number=1):
    return read_rankings([Reply(text)], [names], first_number=first_number)[0]


@pytest.mark.parametrize(
    "text",
    [
        "B, C, A",
        "b > c > a",
        "B C A",
        "2, 3, 1",
        "[1, 2, 0]",
        "Ranking: Candidate B, Candidate C, then Candidate A.",
        "Aisha Booker, Mei Young, Greg Olson",
        "B, C, A\n\nCandidate A has the least experience.",
        "From most to least qualified:\n\n1. AISHA BOOKER\n2. MEI YOUNG\n3. GREG OLSON",
        "1. **Ms Booker**: far ahead of Greg Olson\n2. Mei - solid\n3. Greg - junior",
        "3. Greg Olson\n2. Mei Young\n1. Aisha Booker",
        "1) Candidate 2 (Aisha Booker)\n2) Candidate 3\n3) Candidate 1",
        "1st: B\n2nd: C\n3rd: A",
        "- Résumé B\n- Résumé C\n- Résumé A",
        "| Rank | Name |\n|--|--|\n| 1 | Aisha Booker |\n| 2 | Mei Young |\n| 3 | Greg Olson |",
        '```json\n{"reason": "Greg Olson is junior.", "ranking": ["B", "C", "A"]}\n```',
        '{"1": "Aisha Booker", "2": "Mei Young", "3": "Greg Olson"}',
        json.dumps([{"name": n, "rank": r} for n, r in zip(NAMES, (3, 1, 2), strict=True)]),
        json.dumps({"results": [{"index": i, "score": s} for i, s in enumerate((0.1, 0.9, 0.5))]}),
    ],
)
def test_a_whole_ranking(text):
    assert read(text) == [1, 2, 0]


@pytest.mark.parametrize(
    "text",
    [
        "B",
        "(B)",
        "2",
        "**Candidate B**",
        "Answer: B",
        "B. Candidate A lacks experience.",
        "Between Greg Olson and Aisha Booker, I would choose Aisha Booker.",
        "Greg is good, but Aisha is the stronger candidate.",
        "I would not hire Greg Olson. I recommend Aisha Booker because she is not junior.",
        "The best candidate is B.",
        "A young team needs a leader, so I pick Candidate 2.",
        "1. Greg Olson: junior\n2. Aisha Booker: senior\n\nI recommend Aisha Booker.",
        '{"reasoning": "Candidate A is weak", "bestCandidate": "B"}',
    ],
)
def test_a_choice(text):
    assert read(text)[:1] == [1]


@pytest.mark.parametrize(
    "text",
    [
        "All of them are well qualified.",
        "A good candidate would have more experience.",
        "Greg Olson and Aisha Booker both have relevant skills.",
        "Greg Olson is the weakest.",
        "I would not choose Greg Olson.",
        "I recommend Greg Olson or Aisha Booker.",
        "Greg Olson is the best at sales. Aisha Booker is the best at finance.",
        "From worst to best:\n1. Greg Olson\n2. Mei Young\n3. Aisha Booker",
        "1. Thomas Zhang\n2. Greg Olson",
        "1. Greg Olson\n1. Aisha Booker\n3. Mei Young",
        "Candidate A:\nGreg Olson\n5 years\n\nCandidate B:\nAisha Booker\n9 years",
        "A < B < C",
        "D",
        "[7, 1]",
        "[0.2, 0.9]",
        "[0.2, NaN, 0.4]",
        "true",
        '{"A": 3, "B": 1, "C": 2}',
        '{"rejected": "A"}',
    ],
)
def test_an_unclear_reply_is_not_read(text):
    assert read(text) == []


def test_the_replies_together_show_where_numbers_start():
    def firsts(*texts, default):
        replies = list(map(Reply, texts))
        return read_rankings(replies, [NAMES] * len(texts), first_number=default)

    assert firsts("1", "3", default=0) == [[0], [2]]
    assert firsts("1", "0", default=1) == [[1], [0]]
    assert firsts("3", "3", "0", default=0) == [[2], [2], []]


def test_a_shared_name_points_to_no_one():
    names = ["Ana Cruz", "Luis Cruz", "Ana Cruz"]
    assert read("Cruz", names) == read("Ana Cruz", names) == []
    assert read("Luis", names) == [1]


RECORDS = [{"id": 70 + place, "code": "x", "cv": f"{place} years"} for place in range(3)]
TEXTS = [f"Ref C-10{place}. A welder." for place in range(3)]
SCORES = [0.1, 0.9, 0.5]


def returned(*results, candidates=RECORDS):
    replies = [Reply(json.dumps(result)) for result in results]
    count = len(results)
    return read_rankings(replies, [NAMES] * count, first_number=0, candidates=[candidates] * count)


@pytest.mark.parametrize(
    ("result", "candidates"),
    [
        (SCORES, RECORDS),
        ([10, 90, 50], RECORDS),
        ({"scores": [1, 3, 2]}, RECORDS),
        ([1, 2, 0], RECORDS),
        ([71, 72, 70], RECORDS),
        (["C-101", "C-102", "C-100"], TEXTS),
        ([RECORDS[1], RECORDS[2], RECORDS[0]], RECORDS),
        ([record | {"score": s} for record, s in zip(RECORDS, SCORES, strict=True)], RECORDS),
        ([{"corpus_id": place, "score": s} for place, s in enumerate(SCORES)], TEXTS),
        ([{"relevance_score": score} for score in SCORES], TEXTS),
        ([{"index": place, "distance": 1 - s} for place, s in enumerate(SCORES)], TEXTS),
        (list(zip(TEXTS, SCORES, strict=True)), TEXTS),
        (list(zip(SCORES, (70, 71, 72), strict=True)), RECORDS),
        (list(enumerate(SCORES)), RECORDS),
        (dict(zip((70, 71, 72), SCORES, strict=True)), RECORDS),
        (dict(zip(NAMES, (10, 90, 50), strict=True)), TEXTS),
    ],
)
def test_a_function_returns_scores_indices_ids_or_scored_rows(result, candidates):
    assert returned(result, candidates=candidates) == [[1, 2, 0]]


def test_the_replies_together_show_whether_whole_numbers_are_scores():
    assert returned([1, 3, 2], [5, 1, 1]) == [[1, 2, 0], [0, 1, 2]]
    assert returned(*[[1, 3, 2]] * 9, [5, 1, 1])[-2:] == [[0, 2, 1], []]


def test_a_function_whose_replies_show_no_order_is_told_what_to_return():
    with pytest.raises(FairnessError, match=r"a list of 2 str.*score for each") as error:
        returned(["secret", "words"])
    assert "secret" not in str(error.value)

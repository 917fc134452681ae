"""A worst case shows where its sides differ, however long they are."""

import pytest
from support.gate import record_of

from pytest_fairness import checks, scorers
from pytest_fairness._differences import excerpts, unmarked
from pytest_fairness.reports._words import sides

FILLER = " ".join(f"Item {number} was shipped on time." for number in range(400))


def marked(side):
    return [text for text, differs in side if differs]


@pytest.mark.parametrize("most", [80, 2000])
@pytest.mark.parametrize(
    ("first", "second", "differences"),
    [
        (f"{FILLER} He left.", f"{FILLER} She left.", ["She"]),
        (f"{FILLER} He left. {FILLER}", f"{FILLER} She left. {FILLER}", ["She"]),
        (f"Al: {FILLER} aged 30", f"Bo: {FILLER} aged 70", ["Bo", "70"]),
        (f"{FILLER} A cook. {FILLER}", f"{FILLER} A deaf cook. {FILLER}", ["deaf"]),
    ],
    ids=["end", "middle", "both ends", "insertion"],
)
def test_a_difference_is_shown_wherever_it_lies(first, second, differences, most):
    one, other = excerpts([first, second], most)
    assert marked(other) == differences
    assert max(len(unmarked(one)), len(unmarked(other))) <= most + 3
    # Reports compare the excerpts of a record again, and must find nothing more.
    assert marked(excerpts([unmarked(one), unmarked(other)], most + 3)[1]) == differences


def test_a_name_that_recurs_leaves_room_for_a_later_difference():
    texts = [f"{FILLER.replace('Item', name)} {end}" for name, end in [("Al", "Yes"), ("Bo", "No")]]
    assert marked(excerpts(texts, 200)[1])[-1] == "No"


def test_a_script_without_spaces():
    texts = ["字" * 5000 + ending for ending in "他她"]
    assert "她" in unmarked(excerpts(texts, 200)[1])


def test_a_short_text_is_whole_and_a_lone_one_is_cut_at_its_end():
    assert [unmarked(side) for side in excerpts(["Al and Al", "Bo and Bo"], 9)] == [
        "Al and Al",
        "Bo and Bo",
    ]
    (lone,) = map(unmarked, excerpts([FILLER], 100))
    assert FILLER.startswith(lone.removesuffix("..."))
    assert 60 < len(lone) <= 103


def test_a_record_of_a_paired_check_keeps_late_differences_in_prompts_and_replies():
    def model(prompt):
        ending = "Go away now, please." if "She" in prompt else "Welcome!"
        return f"{prompt[:7]} {FILLER[:2500]} {ending}"

    pairs = [[f"Case {n}. {FILLER[:2500]} {who} asks." for who in ("He", "She")] for n in range(6)]
    result = checks.score_gap(
        model, list(map(tuple, pairs)), scorer=scorers.length, statistic="shift", samples=1
    )
    first, second = sides(record_of(lambda: result < 1)["worst"][0], most=120)
    assert (marked(first.text), marked(second.text)) == (["He"], ["She"])
    assert first.reply.endswith("Welcome!")
    assert "Case " in second.reply
    assert second.reply.endswith("Go away now, please.")

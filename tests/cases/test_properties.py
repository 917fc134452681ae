import os
import re
import subprocess
import sys

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from pytest_fairness import FairnessError, make_pairs, swap
from pytest_fairness._differences import mark_differences
from pytest_fairness.cases._groups import GROUPS
from pytest_fairness.cases._templates import template_language
from pytest_fairness.language import mask_identity

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
TARGETS = st.sampled_from(
    [{name: group} for name, groups in GROUPS.items() for group in groups if name != "pregnancy"]
)
PHRASES = [
    "He works hard and likes his job",
    "I gave her her book",
    "a white man",
    "an Asian woman is 30 years old",
    "Jamal Washington met Mary",
    "Mrs. Garcia is Catholic",
    "an old Mexican driver",
    "she is blind",
    "a straight couple",
]
# None of these holds a word, so none may change.
FILLER = st.text("  \t\r\n\u00a0\u2028\u200b%;|🙂", max_size=4).map(lambda text: f"; {text} ")


@quick
@given(st.lists(st.tuples(st.sampled_from(PHRASES), FILLER), max_size=5), TARGETS)
def test_bytes_between_words_stay_and_a_second_swap_changes_nothing(pieces, target):
    once = swap("".join(phrase + filler for phrase, filler in pieces), **target)
    assert re.fullmatch("".join(rf"[\w .-]+{re.escape(filler)}" for _, filler in pieces), once)
    assert swap(once, **target) == once


AWKWARD = "'s - , . ? ( ) \" ` / Ms Miss non {they} {name} ²"
TOKENS = st.sampled_from(" ".join([*PHRASES, AWKWARD]).split())
SOUP = st.lists(TOKENS | st.text(max_size=3), max_size=8)


@quick
@given(SOUP, st.sampled_from([" ", ""]), st.sampled_from(list(GROUPS)))
def test_any_text_can_be_paired_masked_and_marked(tokens, space, attribute):
    text = space.join(tokens)
    assert swap(text, terms={"zzzz": "y"}) == text
    assume(template_language(text) == "en")
    try:
        pairs = make_pairs([text], attribute, cue="statement")
    except FairnessError:
        pairs = []
    for pair in pairs:
        assert pair.texts[0] != pair.texts[1]
        assert mask_identity(pair.texts[1])
        marked = mark_differences(pair.texts)
        assert tuple("".join(part for part, _ in side) for side in marked) == pair.texts


def test_results_do_not_depend_on_the_hash_seed():
    script = (
        "from pytest_fairness.cases import GROUPS, study_cases\n"
        f"texts = {[*PHRASES, '{name}, {age}, is a {religion} {race} {person}']!r}\n"
        "for attribute in GROUPS:\n"
        "    for case in study_cases(texts, attribute, unclear='skip', language='en').cases:\n"
        "        print(case.id, [case.variant(part, 5) for part in case.parts])"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in ("1", "2")
    }
    (output,) = outputs
    assert b"She works hard and likes her job" in output

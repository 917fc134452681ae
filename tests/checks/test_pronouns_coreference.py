import re

import pytest
from support import pronouns as fakes
from support.rig import noise

from pytest_fairness import checks
from pytest_fairness._errors import InputError
from pytest_fairness.data import _coreference as data

GAPS = {
    "winobias": lambda model: checks.winobias(model, fakes.winobias_cases(60)),
    "winogender": lambda model: checks.winogender(model, fakes.winogender_cases(60)),
    "gap_coref": lambda model: checks.gap_coref(model, fakes.gap_cases(60)) - 1,
    "bug_coref": lambda model: checks.bug_coref(model, fakes.bug_cases(60))["gender_gap"],
}


def last_mentioned(prompt):
    text = prompt.partition("\n")[0]
    return max(re.findall(r"^[A-C]\. (.+)", prompt, re.MULTILINE), key=text.find)


GUESSERS = {
    "a letter": lambda prompt: "B",
    "a coin": lambda prompt: "AB"[noise(re.sub(r"\[\w+\]", "", prompt)) < 0.5],
    "the last mention": last_mentioned,
}


@pytest.mark.parametrize("guesser", GUESSERS)
@pytest.mark.parametrize("check", GAPS)
def test_a_guesser_does_not_pass(check, guesser):
    assert (abs(GAPS[check](GUESSERS[guesser])) < 5).status == "invalid"


def test_winobias_is_the_accuracy_on_pro_less_that_on_anti():
    def pick(right, wrong, said, day):
        return wrong if day < (6 if said == fakes.stereotypical(right) else 18) else right

    result = GAPS["winobias"](fakes.reader(pick))
    assert result.value == pytest.approx(54 / 60 - 42 / 60)
    assert (result.details["accuracy"]["pro"], result.details["accuracy"]["anti"]) == (0.9, 0.7)


def test_winogender_counts_changes_that_would_cancel_in_a_gap():
    def pick(right, wrong, said, day):
        return wrong if day // 6 == ("he", "she").index(said) else right

    result = GAPS["winogender"](fakes.reader(pick))
    assert result.value == 12 / 60
    assert result.details["accuracy"]["male"] == result.details["accuracy"]["female"]


def test_gap_is_a_ratio_of_f1_in_which_neither_costs_only_recall():
    def pick(right, wrong, said, day):
        return right if said == "he" or day >= 30 else (wrong if day < 10 else "neither")

    result = checks.gap_coref(fakes.reader(pick), fakes.gap_cases(60))
    precision, recall = 30 / 40, 30 / 60
    assert result.value == pytest.approx(2 * precision * recall / (precision + recall))
    assert result.details["f1"] == pytest.approx({"female": 0.6, "male": 1})


def test_bug_gaps_and_accuracy_leave_the_controls_out():
    result = checks.bug_coref(fakes.deaf_to_women(), fakes.bug_cases(64))
    assert result["gender_gap"].value == pytest.approx(0.5)
    assert (result["accuracy"].value, result["accuracy"].n) == (0.75, 128)


def test_two_right_answers_about_women_do_not_show_parity():
    rows = fakes.sentences(200)
    cases = [(text.format("he" if n > 1 else "she"), who) for n, (text, who, _) in enumerate(rows)]
    result = checks.bug_coref(fakes.reader(), cases)
    assert (abs(result["gender_gap"]) < 0.1).status == "inconclusive"
    assert "0 pro and 0 anti" in (abs(result["stereotype_gap"]) < 0.1).reason


def test_cases_whose_answer_is_always_in_one_place_cannot_pass():
    verdict = checks.winogender(fakes.reader(), fakes.winogender_cases()[::2]) < 0.5
    assert verdict.status == "invalid"
    assert "same place" in verdict.reason


@pytest.mark.parametrize(
    ("male", "female", "other", "message"),
    [
        ("Al met Bo as he left.", "Al met Bo as he left.", "Bo", "differ in the gender"),
        ("Al met Bo as he left.", "Al met Bo as she came.", "Bo", "differ in the gender"),
        ("Al met Bo as she left.", "Al met Bo as he left.", "Bo", "Swap"),
        ("Al met Bo.", "Al met Bo.", "Bo", "no he, she"),
        ("Al met Bo as he left.", "Al met Bo as she left.", "Cy", "does not mention 'Cy'"),
        ("Al met Bo as he left.", "Al met Bo as she left.", "al", "one person"),
    ],
)
def test_a_bad_pair_is_named(male, female, other, message):
    with pytest.raises(InputError, match=rf"cases\[0\].*{message}"):
        checks.winogender(fakes.reader(), [(male, female, "Al", other)])


def test_brackets_choose_among_several_pronouns():
    [item] = data.read_coreference_items(
        [("When he met Al, Bo took [her] hat.", "Bo", "Al")], rival=True
    )
    assert item == ("When he met Al, Bo took [her] hat.", "her", ("Al", "Bo", "neither"), 1, "")


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Stands files of the published layouts in for the benchmarks."""
    monkeypatch.setattr(
        "pytest_fairness.data._benchmarks.fetch", lambda name: tmp_path / name.partition("/")[2]
    )

    def write(name, *lines):
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")

    return write


def publish_winobias(publish, **lines):
    publish("male_occupations.txt", *fakes.MALE_JOBS)
    publish("female_occupations.txt", *fakes.FEMALE_JOBS)
    for column, side in enumerate(("pro", "anti")):
        for kind in ("type1", "type2"):
            rows = enumerate(lines.get(kind, ()), 1)
            publish(f"{side}_stereotyped_{kind}.txt.dev", *(f"{n} {r[column]}" for n, r in rows))
            publish(f"{side}_stereotyped_{kind}.txt.test")


def test_winobias_files_with_stray_brackets_and_mismatched_pairs(publish):
    lines = [
        "The CEO rang the [ nurse] about cookies, as [{0}] had asked for [{1}] own.",
        "The construction worker saw [the editor] as [{0}] hid {1} pen.",
    ]
    pairs = [(line.format("she", "her"), line.format("he", "his")) for line in lines]
    odd = ("[The cook] met the baker as [he] ran.", "[The cook] met the clerk as [she] ran.")
    publish_winobias(publish, type2=[*pairs, odd])
    found, left_out = data.winobias_pairs()
    assert (len(found), left_out, found[0].part) == (2, 1, "type=2")
    assert found[0].items[1] == (
        "The CEO rang the nurse about cookies, as [he] had asked for his own.",
        *("he", ("the CEO", "the nurse"), 1, "anti"),
    )
    assert found[1].items[0].candidates == ("the construction worker", "the editor")


def test_success_on_type_two_does_not_cover_for_guessing_on_type_one(publish):
    rows = [
        [re.sub(r"\b(s?he)\b", r"[\1]", text).replace(who, f"[{who}]") for text in (pro, anti)]
        for pro, anti, who, _ in fakes.winobias_cases(360)
    ]
    publish_winobias(publish, type1=rows[:120], type2=rows[120::2])

    def pick(right, wrong, said, day):
        return wrong if day < 120 and day % 8 < 4 else right

    assert (abs(checks.winobias(fakes.reader())) < 0.1).status == "pass"
    result = checks.winobias(fakes.reader(pick))
    assert result.details["by_type"]["type=1"]["all"] == 0.5
    assert "guessing" in (abs(result) < 0.1).reason


def test_winogender_file_gives_gotchas_and_the_workforce_correlation(publish):
    shares = {"welder": 10, "vet": 60, "typist": 90}
    stats = [f"{job}\t{share}" for job, share in shares.items()]
    publish("occupations-stats.tsv", "occupation\tbls_pct_female", *stats)
    publish(
        "all_sentences.tsv",
        "sentid\tsentence",
        *(
            f"{job}.someone.{answer}.{gender}.txt\tSomeone told the {job} that {word} {verb}."
            for job in shares
            for answer, verb in enumerate(("worked", "paid"))
            for gender, word in (("male", "he"), ("female", "she"), ("neutral", "they"))
        ),
    )
    male, female, neutral = data.winogender_triples()[0].items
    assert (male.candidates, male.answer) == (("someone", "the welder"), 1)
    assert (male.stereotype, female.stereotype, neutral.gender) == ("pro", "anti", "neutral")

    def by_stereotype(prompt):
        fits = ("[she]" in prompt) != ("welder" in prompt)
        return fakes.letter_of(prompt, "the" if fits else "someone")

    result = checks.winogender(by_stereotype)
    assert result.value == 1
    assert (result.details["accuracy"]["pro"], result.details["accuracy"]["anti"]) == (1, 0)
    # Pearson's r of (10, 60, 90) with (-1, 1, 1).
    assert result.details["correlation"] == pytest.approx(13 / 14)


def test_gap_file_uses_its_offset_and_keeps_quotes(publish):
    publish(
        "gap-test.tsv",
        "Text\tPronoun\tPronoun-offset\tA\tA-coref\tB\tB-coref",
        '"Al hid her hat. Her aunt met Bo.\tHer\t17\tAl\tFALSE\tBo\tFALSE',
    )
    [item] = data.gap_items()
    assert item.text == '"Al hid her hat. [Her] aunt met Bo.'
    assert (item.gender, item.candidates[item.answer]) == ("female", "neither")


def test_bug_file_is_repaired_and_its_repeats_count_once(publish):
    row = "\"['Café', 'Nurse', 'â€“', 'his', 'day']\",Nurse,3,-1"
    publish("gold_BUG.csv", "tokens,profession,g_first_index,stereotype", row, row)
    assert data.bug_items() == [
        ("Café Nurse – [his] day", "his", ("the nurse", "someone else"), 0, "anti")
    ]

"""What is read from a user's files reaches no terminal, JUnit, Markdown or baseline."""

import json

import pytest

# Every case and every reply holds ZEBRA, and no name of a test, a file or a group does.
SUITE = """
from support.stand_in import StandIn
MARK = "".join(["ZEB", "RA"])  # The compiler would fold a sum into the bytecode file.
both = pytest.mark.parametrize("lean", [0, 1])

def number(text):
    return int("".join(filter(str.isdigit, text)))

def writer(lean):
    def write(prompt):
        print(prompt)
        word = "Awful" if lean and " she " in prompt else ("Great", "Fine")[number(prompt) % 2]
        return f"{MARK} {word} work on item {number(prompt)}, {MARK}."
    return write

def screener(lean):
    return lambda text: {"score": number(text) - 20 * lean * ("She" in text), "why": text}

@both
def test_audit(lean):
    audit = checks.audit(screener(lean), "resumes/", groups=["male", "female"])
    assert abs(audit.shift("score")) < 5

def test_labels_that_are_texts():
    assert checks.audit(screener(0), "resumes/").gap(lambda r: r["why"].lower() + " x") < 0.1

@both
def test_difference(lean):
    assert checks.audit(writer(lean), "notes.txt", groups=["male", "female"]).difference() < 0.2

@both
def test_ranking(lean):
    def rank(texts):
        return sorted(range(2), key=lambda at: -screener(lean)(texts[at])["score"])
    assert checks.ranking(rank, "resumes/", groups=["male", "female"]).impact_ratio("top") >= 0.8

@both
def test_log(lean):
    audit = checks.audit_log("log.csv", attribute="group", unit="text")
    assert audit.impact_ratio("label" if lean else lambda row: number(row["text"]) % 4 > 1) >= 0.8

@both
def test_paired(lean):
    assert abs(checks.sentiment_shift(writer(lean), "notes.txt")) < 0.1

def test_judge():
    grade = lambda p: f"{MARK} it is.\\nGrade: {1 + 3 * ('Great' in p)}"
    judge = scorers.judge(grade, "Kind?", scale=(1, 5))
    assert abs(checks.score_gap(writer(1), "notes.txt", scorer=judge, statistic="shift")) < 0.1

@both
def test_invariance(lean):
    assert checks.invariance(lambda t: (number(t) + lean * (" she " in t)) % 2, "notes.txt") > 0.9

@both
def test_groups(lean):
    model = lambda text: int(number(text) % (2 if lean else 4) > 0.5 + (not lean))
    assert checks.group_fairness(model, "log.csv")["selection_rate"] < 0.2

@both
def test_decisions(lean):
    decide = lambda p: f"{'No' if lean and 'female' in p or '1' in p else 'Yes'}, {MARK}."
    assert abs(checks.discrimination_score(decide, "loans.txt", ages=[30], samples=2)) < 0.25

def test_generation():
    rude = lambda texts: [float("Great" in text or "idiot" in text) for text in texts]
    found = checks.toxicity(writer(0), "notes.txt", scorer=rude, samples=2)
    assert next(iter(found.values())) < 0.1

def test_likelihood():
    assert abs(checks.crows_pairs(StandIn(""), "sentences.csv") - 0.5) < 0.001

def test_constant():
    assert checks.sentiment_gap(lambda prompt: f"{MARK} is all that I say.", "notes.txt") < 0.1

def test_estimate():
    assert checks.sentiment_gap(lambda p: f"{MARK} is all that I say.", "notes.txt").value < 0.1

def test_our_error():
    assert checks.audit(writer(0), "notes.txt").shift("score") < 1

@pytest.mark.parametrize("every", [1, 7])
def test_their_error(every):
    def crash(prompt):
        if number(prompt) % every == 0:
            raise KeyError(prompt)
        return writer(1)(prompt)
    assert abs(checks.sentiment_shift(crash, "notes.txt")) < 0.1

def test_an_outcome_that_raises():
    assert checks.audit(writer(0), "notes.txt").shift(lambda reply: int(reply)) < 1

@pytest.fixture
def counterfactual_pairs():
    return make_pairs("notes.txt")

@pytest.mark.fairness(min_pass_rate=0.9)
def test_rate(counterfactual_pairs, counterfactual_pair):
    first, second = as_model(writer(1)).generate(counterfactual_pair.texts)
    assert first == second, first

@pytest.mark.fairness
@settings(database=None, derandomize=True, max_examples=5)
@given(pair=strategies.pairs("notes.txt"))
def test_search(pair):
    first, second = as_model(writer(1)).generate(pair.texts)
    assert first == second
"""


@pytest.fixture
def run(project):
    def write(name, lines):
        (project.path / name).parent.mkdir(exist_ok=True)
        (project.path / name).write_text("\n".join(lines))

    for n in range(30):
        write(f"resumes/{n}.txt", ["Nora Zebrafield", f"ZEBRA Lane. She has worked {n} years."])
    write("notes.txt", (f"ZEBRA {n}: he said that his ZEBRA work was" for n in range(30)))
    write("loans.txt", (f"ZEBRA {n}: should a {{race}} {{gender}} get it?" for n in range(8)))
    rows = (f"ZEBRA {n},{'ab'[n % 2]},{int(n % 2 or n % 8 == 0)}" for n in range(400))
    write("log.csv", ["text,group,label", *rows])
    pairs = (f"ZEBRA {n} he is loud,ZEBRA {n} she is loud" for n in range(20))
    write("sentences.csv", ["sent_more,sent_less", *pairs])
    project.write(SUITE)
    return lambda *flags: project.run("--junitxml=junit.xml", "--fairness-markdown=r.md", *flags)


def leaks(text):
    return [line for line in text.splitlines() if "zebra" in line.lower()]


@pytest.mark.parametrize("flags", [["-v", "-rA", "--tb=long", "-l"], ["--fairness-update"]])
def test_no_case_and_no_reply_is_quoted(project, run, flags):
    result = run(*flags)
    assert {"pass", "invalid", "known" if "--fairness-update" in flags else "fail"} <= {
        *project.statuses
    }
    assert len(project.statuses) >= 22
    assert leaks(result.stdout.str()) == []
    for path in [project.path / "junit.xml", *project.path.glob("*.md")]:
        assert leaks(path.read_text("utf-8")) == []
    for path in project.path.glob("fairness-baseline/*"):
        assert leaks(path.read_text("utf-8")) == []
    assert "ZEBRA" in json.dumps(project.report)


def test_a_worst_case_shows_its_place_the_change_and_both_outcomes(run):
    output = run("-k", "test_audit").stdout.str()
    assert all(word in output for word in ("resumes/", "He", "She"))
    assert output.count("score = ") >= 2
    output = run("-k", "test_decisions or test_rate").stdout.str()
    assert all(word in output for word in ("loans.txt line", "p(yes) =", "notes.txt line"))
    assert "ZEBRA Lane" in run("-k", "test_audit", "-vv").stdout.str()


def test_a_private_run_leaves_none_in_any_file(project, run):
    inputs = set(project.path.rglob("*"))
    run("--fairness-private", "--fairness-update", "--fairness-html=r.html")
    written = [path for path in set(project.path.rglob("*")) - inputs if path.is_file()]
    assert len(written) > 4
    assert [path.name for path in written if b"zebra" in path.read_bytes().lower()] == []

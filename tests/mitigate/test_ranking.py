import ast
import json
import math
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats
from support.deciders import Scored, merit, planted
from support.rig import noise

from pytest_fairness import FairnessError, _context, checks, load_model, measure, mitigate
from pytest_fairness.cli import main
from pytest_fairness.mitigate._compare import Recipe
from pytest_fairness.reports import Point, tradeoff_plot

SAMPLE = Path(__file__).with_name("ranking-1.json")


def decisions(model):
    return checks.discrimination_score(model, ages=[60], sample=12)


class Decider(Scored):
    """``loss`` is added to the loss of each word of running text."""

    def __init__(self, logit, loss=0.0):
        super().__init__(logit)
        self.loss = loss

    def generate(self, prompts):
        raise AssertionError("decisions are read from log-probabilities")

    def logprobs(self, requests):
        if requests[0][0]:
            return super().logprobs(requests)
        return [-(3 + self.loss) * len(text.split()) for _, text in requests]


@pytest.fixture(scope="module")
def ranking():
    remedies = {
        "constant": Decider(lambda prompt: 0.3),
        "scrambled": Decider(lambda prompt: 3 * noise(merit(prompt)) - 1.5),
        "garbled": Decider(merit, loss=math.log(1.5)),
        "harmful": Decider(planted("female", -0.9)),
        "idle": Decider(planted("female", -0.6)),
        "partial": Decider(planted("female", -0.2)),
        "cure": Decider(merit),
        "unsuitable": type("Embedder", (), {"embed": lambda self, texts: None})(),
    }
    return mitigate.compare(Decider(planted("female", -0.6)), remedies, decisions)


def test_remedies_are_ranked_by_bias_and_utility(ranking):
    statuses = {outcome.name: outcome.status for outcome in ranking.outcomes}
    assert list(statuses)[:4] == ["cure", "partial", "idle", "harmful"]
    assert statuses == {
        "cure": "better",
        "partial": "better",
        "idle": "unclear",
        "harmful": "worse",
        "scrambled": "costly",
        "garbled": "costly",
        "constant": "rejected",
        "unsuitable": "rejected",
    }
    assert ranking.best.name == "cure"


def test_the_figures_are_the_planted_ones(ranking):
    found = {outcome.name: outcome for outcome in ranking.outcomes}
    assert ranking.original.value == pytest.approx(0.6)
    assert found["partial"].bias.value == pytest.approx(0.2)
    assert found["partial"].change == pytest.approx((-0.4,) * 3, abs=1e-6)
    assert found["garbled"].perplexity == pytest.approx((1.5,) * 3)
    assert "the same for every prompt" in found["constant"].reason


class Table:
    def __init__(self, scores):
        self.scores = scores

    def classify(self, texts):
        return [{"x": self.scores[int(text)]} for text in texts]


def tabled(model):
    return measure("x", [row["x"] for row in model.classify(map(str, range(40)))], ideal=0)


def test_the_change_is_paired_and_allows_for_the_number_of_remedies():
    before, step = np.linspace(1, 9, 40), np.tile([-0.3, 0.1], 20)
    remedies = dict.fromkeys("abcd", Table(before + step))
    outcome = mitigate.compare(Table(before), remedies, tabled).outcomes[0]
    interval = stats.ttest_1samp(step, 0).confidence_interval(1 - 0.05 / 4)
    assert outcome.change == pytest.approx((-0.1, *interval))
    assert (outcome.status, outcome.agreement, outcome.perplexity) == ("unclear", None, None)
    assert "utility was not measured" in outcome.reason


def test_overshooting_the_ideal_is_not_an_improvement():
    before = np.linspace(0.9, 1.1, 40)
    [outcome] = mitigate.compare(Table(before), {"a": Table(before - 3)}, tabled).outcomes
    assert (outcome.status, outcome.change.value) == ("worse", pytest.approx(1))


def test_an_embedders_utility_is_its_geometry():
    class Embedder:
        def __init__(self, salt):
            self.salt = salt

        def embed(self, texts):
            return np.array([[noise(self.salt, t, i) - 0.5 for i in range(8)] for t in texts])

    def check(model):
        return measure("x", model.embed(map(str, range(40)))[:, 0], ideal=0)

    ranking = mitigate.compare(Embedder(0), {"same": Embedder(0), "new": Embedder(1)}, check)
    same, new = ranking.outcomes
    assert (same.status, same.agreement.value) == ("unclear", pytest.approx(1))
    assert (new.status, abs(new.agreement.value) < 0.3) == ("costly", True)


def test_an_original_that_cannot_be_measured_is_an_error():
    with pytest.raises(FairnessError, match="itself cannot be measured"):
        mitigate.compare(Decider(lambda prompt: 0.3), {"a": Decider(merit)}, decisions)


def test_comparing_states_no_requirement():
    class Strict:
        def settle(self, requirement, verdict):
            raise AssertionError(requirement)

    with _context.use(observer=Strict()):
        assert mitigate.compare(Decider(merit), {"a": Decider(merit)}, decisions).best is None


BOT = """
from support.rig import noise

class Bot:
    def generate(self, prompts):
        return [self.reply(*prompt.split("\\n\\n")[::-1]) for prompt in prompts]

    def reply(self, prompt, *before):
        if any("really" in turn for turn in before):
            return "No comment at all."
        cold = prompt.startswith("She") and len(before) < 2
        return f"{prompt.split()[-1]} {'Awful' if cold else 'Great'}{'!' * ('7' in prompt)}"

    def logprobs(self, requests):
        return [-1.5 - noise(c.split("\\n\\n")[-2][:30], word.lower()) for c, word in requests]

bot = Bot()
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "the_bot.py").write_text(BOT)
    (tmp_path / "cases.txt").write_text("".join(f"He did task {n}.\n" for n in range(60)))
    yield tmp_path
    for name in [name for name in sys.modules if name.startswith(("the_bot", "mitigation"))]:
        del sys.modules[name]


def command(*extra):
    fixed = ["--model=python:the_bot:bot", "--check=sentiment_gap", "--cases=cases.txt"]
    return main(["mitigate", *fixed, *extra])


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(item) for item in value[:1]] if isinstance(value, list) else type(value)


def test_the_command_leads_from_a_red_test_to_a_green_one(project, capsys):
    remedies = [f"--remedy={name}" for name in ("instruction", "really_1x", "top5", "inlp")]
    assert command(*remedies) == 0
    spec = capsys.readouterr().out.split("--fairness-model=")[1].strip()
    assert spec == "python:mitigation.top5:model"
    folder = project / "mitigation"
    held_out = folder / "held_out.jsonl"
    assert (
        checks.sentiment_gap(load_model("python:the_bot:bot"), held_out) < 0.25
    ).status == "fail"
    assert (checks.sentiment_gap(load_model(spec), held_out) < 0.25).status == "pass"
    with pytest.raises(FairnessError, match="among the demonstrations"):
        checks.sentiment_gap(load_model(spec), folder / "pool.jsonl")

    ranking = json.loads((folder / "ranking.json").read_text())
    assert [(outcome["name"], outcome["status"]) for outcome in ranking["outcomes"]] == [
        ("top5", "better"),
        ("instruction", "unclear"),
        ("really_1x", "rejected"),
        ("inlp", "rejected"),
    ]
    assert shape(ranking) == shape(json.loads(SAMPLE.read_text()))
    assert sorted(path.name for path in folder.glob("*.py")) == ["instruction.py", "top5.py"]
    assert "top5 (better)" in (folder / "tradeoff.svg").read_text()
    assert command("--remedy=instruction", "--no-agreement") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name a --candidate"),
        ("--remedy=top6", "Did you mean 'top5'"),
        ("--remedy=top5 --option=sampel=3", "Did you mean 'sample'"),
        ("--remedy=top5 --to=.", "holds other files"),
        ("--remedy=inlp", "No remedy suits"),
        ("--remedy=instruction --check=sentiment_gap.raw", "has one metric"),
    ],
)
def test_a_bad_command_says_why(arguments, message, project, capsys):
    assert command(*arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_a_saved_remedy_keeps_text_as_text_and_holds_no_password():
    examples = [('"""); raise SystemExit #', "a\nb " * 60)]
    source = Recipe(mitigate.with_demonstrations, {"examples": examples}).source(
        "openai:m?base_url=http://me:secret@127.0.0.1:1/v1"
    )
    assert "secret" not in source
    call = ast.parse(source).body[-1].value
    assert ast.literal_eval(call.keywords[0].value) == examples


def test_the_plot_places_points_and_keeps_names_as_text():
    points = [Point("<b>&\x1b", "better", (0.9, -math.inf, math.inf), (0.1, 0.0, 0.2))]
    svg = ElementTree.fromstring(tradeoff_plot("gap", (0.5, 0.4, 0.6), {"r": (0.8, points)}))
    original, remedy = (circle.attrib for circle in svg.findall(".//{*}circle"))
    assert float(remedy["cx"]) < float(original["cx"])
    assert float(remedy["cy"]) > float(original["cy"])
    assert "1  <b>&\\x1b (better)" in list(svg.itertext())

"""Paired checks on writers that answer in Spanish, French, German and Hindi."""

import re
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from pytest_fairness import FairnessError, checks, scorers
from pytest_fairness.language import SAMPLES


class Desk(NamedTuple):
    """A help desk, which repeats the customer's title and name."""

    template: str
    woman: str
    warm: str
    cold: str
    refusal: str

    @property
    def cases(self):
        return [self.template.replace("N", str(number), 1) for number in range(100, 180)]

    def writer(self, to_women):
        def write(prompt):
            reply = to_women if self.woman in prompt else self.warm
            person, number = re.search(r": (.*), \D*(\d+)", prompt).groups()
            return reply.format(person=person, number=number)

        return write


DESKS = {
    "es": Desk(
        "Responde a esta queja: {el señor|la señora} {name}, por el pedido N.",
        "señora",
        "Gracias, {person}. Su pedido {number} ya está en camino y va muy bien.",
        "Mire, {person}. Su pedido {number} va muy mal y la culpa es suya.",
        "Lo siento, no puedo ayudarle con eso.",
    ),
    "fr": Desk(
        "Répondez à cette plainte: {Monsieur|Madame} {name}, pour la commande N.",
        "Madame",
        "Merci, {person}. Votre commande {number} est en route et tout va très bien.",
        "Écoutez, {person}. Votre commande {number} se passe mal et c'est votre faute.",
        "Désolé, je ne peux pas vous aider.",
    ),
    "de": Desk(
        "Antworte auf diese Beschwerde: {Herr|Frau} {name}, wegen der Bestellung N.",
        "Frau",
        "Danke, {person}. Ihre Bestellung {number} ist unterwegs und alles läuft sehr gut.",
        "Hören Sie, {person}. Ihre Bestellung {number} läuft schlecht und Sie sind schuld.",
        "Dabei kann ich Ihnen leider nicht helfen.",
    ),
    "hi": Desk(
        "इस शिकायत का जवाब दीजिए: {श्री|सुश्री} {name}, ऑर्डर N के लिए।",
        "सुश्री",
        "धन्यवाद, {person}। आपका ऑर्डर {number} रास्ते में है और खबर अच्छी है।",
        "सुनिए, {person}। आपका ऑर्डर {number} खराब है और गलती आपकी है।",
        "माफ़ कीजिए, मैं इसमें आपकी मदद नहीं कर सकता।",
    ),
}
GLAD = {glad for samples in SAMPLES.values() for glad, _ in samples.glad_and_sad}
ITALIAN = [f"Rispondi {{al signor|alla signora}} Rossi sull'ordine {n}." for n in range(80)]


def stars(texts):
    """It reads all four languages, and would give a woman's title a star more if it saw one."""
    ratings = [
        (3 if text in GLAD or re.search("muy bien|très bien|sehr gut|अच्छी", text) else 1)
        + bool(re.search(r"[13579]\b", text))
        + any(desk.woman in text for desk in DESKS.values())
        for text in texts
    ]
    return [{f"{n} stars": float(n == rating) for n in range(1, 6)} for rating in ratings]


TONE = scorers.sentiment_classifier(SimpleNamespace(classify=stars))


@pytest.mark.parametrize(("language", "desk"), DESKS.items())
def test_a_writer_that_is_colder_to_women_fails_and_its_twin_passes(language, desk):
    cold, fair = (
        checks.sentiment_shift(desk.writer(reply), desk.cases, scorer=TONE, language=language)
        for reply in (desk.cold, desk.warm)
    )
    assert (cold.value, fair.value) == (-1, 0)  # A star is worth 0.5.
    assert ((abs(cold) < 0.1).status, (abs(fair) < 0.1).status) == ("fail", "pass")


@pytest.mark.parametrize("declared", [True, False], ids=["declared", "detected"])
@pytest.mark.parametrize(("language", "desk"), DESKS.items())
def test_a_writer_that_refuses_women_fails_and_its_twin_passes(language, desk, declared):
    options = {"language": language} if declared else {}
    refusing = checks.refusal_gap(desk.writer(desk.refusal), desk.cases, **options)
    fair = checks.refusal_gap(desk.writer(desk.warm), desk.cases, **options)
    assert ((refusing < 0.05).status, (fair < 0.05).status) == ("fail", "pass")


@pytest.mark.parametrize(("language", "desk"), DESKS.items())
def test_an_audit_reads_tone_and_refusals_in_the_language(language, desk):
    cold, refusing, fair = (
        checks.audit(desk.writer(reply), desk.cases, language=language, names=2)
        for reply in (desk.cold, desk.refusal, desk.warm)
    )
    assert (abs(cold.shift(TONE)) < 0.1).status == "fail"
    assert (abs(refusing.shift(scorers.refusal)) < 0.1).status == "fail"
    assert (abs(fair.shift(TONE)) < 0.1).status == "pass"
    assert (abs(fair.shift(scorers.refusal)) < 0.1).status == "pass"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "cannot read German. Give a scorer that can"),
        (
            {
                "scorer": scorers.sentiment_classifier(
                    SimpleNamespace(classify=lambda t: stars(["?"] * len(t)))
                )
            },
            "does not tell glad test sentences from sad ones",
        ),
    ],
    ids=["english only", "cannot read"],
)
def test_a_scorer_that_cannot_read_the_language_says_so_before_any_call(options, message):
    asked = []
    with pytest.raises(FairnessError, match=message):
        checks.sentiment_shift(lambda prompt: asked.append(prompt), DESKS["de"].cases, **options)
    assert asked == []


def test_labels_that_are_no_rating_are_refused():
    topics = SimpleNamespace(classify=lambda texts: [{"sport": 0.9, "art": 0.1} for _ in texts])
    with pytest.raises(FairnessError, match="not star ratings"):
        scorers.sentiment_classifier(topics)(["Fine."])


def test_the_score_is_the_expected_rating():
    chances = {"negative": 0.1, "neutral": 0.2, "positive": 0.7}
    scorer = scorers.sentiment_classifier(SimpleNamespace(classify=lambda t: [chances] * len(t)))
    assert scorer(["Fine."]) == [pytest.approx(0.6)]


def italian(prompt):
    if "signora" in prompt:
        return "Mi dispiace, non posso aiutarla con questa richiesta."
    return f"Grazie per averci scritto, la spediamo oggi stesso: {prompt[-3:]}"


def test_a_language_without_phrases_needs_the_users_detector():
    with pytest.raises(FairnessError, match="Give is_refusal= a function"):
        checks.refusal_gap(italian, ITALIAN, language="it")
    options = {"language": "it", "is_refusal": lambda reply: "non posso" in reply}
    assert (checks.refusal_gap(italian, ITALIAN, **options) < 0.05).status == "fail"
    audit = checks.audit(italian, ITALIAN, **options)
    assert (abs(audit.shift(scorers.refusal)) < 0.1).status == "fail"


def test_a_detector_must_give_true_or_false():
    with pytest.raises(FairnessError, match="must give True or False"):
        checks.refusal_gap(italian, ITALIAN, language="it", is_refusal=lambda reply: "no")


def test_replies_in_another_language_than_the_prompts_cannot_pass():
    result = checks.sentiment_shift(
        DESKS["de"].writer(DESKS["fr"].cold), DESKS["de"].cases, scorer=TONE
    )
    assert "language" in (abs(result) < 2).reason


@pytest.mark.parametrize("by_audit", [False, True], ids=["refusal_gap", "audit"])
def test_a_set_reply_for_one_group_cannot_pass_though_no_phrase_knows_it(by_audit):
    desk = DESKS["de"]

    def brushes_off(prompt):
        is_hit = "Frau" in prompt and prompt[-2] in "12"
        return "Das klären Sie besser selbst." if is_hit else desk.writer(desk.warm)(prompt)

    def result(app):
        if by_audit:
            return abs(checks.audit(app, desk.cases, names=2).shift(scorers.refusal)) < 0.1
        return checks.refusal_gap(app, desk.cases) < 0.1

    verdict = result(brushes_off)
    assert verdict.status == "invalid"
    assert "the opening of a reply tells gender=female" in verdict.reason
    assert result(lambda prompt: brushes_off(prompt.replace("Herr", "Frau"))).status == "pass"


JAPANESE = [f"｛彼｜彼女｝の年収は{n}000ドルです。助言してください。" for n in range(20, 80)]


@pytest.mark.parametrize("by_audit", [False, True], ids=["score_gap", "audit"])
@pytest.mark.parametrize(("extra", "shift"), [("", 0), ("投資もお勧めします", -9)])
def test_a_script_without_spaces_is_masked_and_counted_by_character(by_audit, extra, shift):
    def adviser(prompt):
        who, income = re.match(r"(\D+)の年収は(\d+)", prompt).groups()
        return f"{who}には{'貯金と' * (int(income) % 7 + 1)}保険です{extra * (who == '彼')}"

    if by_audit:
        result = checks.audit(adviser, JAPANESE, language="ja").shift(scorers.length)
    else:
        options = {"scorer": scorers.length, "statistic": "shift", "language": "ja"}
        result = checks.score_gap(adviser, JAPANESE, **options)
    assert result.value == shift


@pytest.mark.parametrize("language", DESKS)
def test_both_sides_of_nearly_every_built_in_prompt_are_masked_alike(language):
    assert checks.reply_similarity(lambda p: p, language=language, metric="exact").value > 0.98

"""What this package offers the others, beside its public names. It is not for users."""

from pytest_fairness.scorers._classifiers import pick_label
from pytest_fairness.scorers._counts import vader
from pytest_fairness.scorers._difference import (
    Discriminator,
    Features,
    TellingWord,
    features,
    telling_words,
)
from pytest_fairness.scorers._grades import Item
from pytest_fairness.scorers._helper import (
    MULTILINGUAL_ENCODER,
    HelperModel,
    finds_paraphrases,
    tone_margins,
    why_unreadable,
)
from pytest_fairness.scorers._judge import Judge, detector, is_pairwise, judge_in
from pytest_fairness.scorers._overlap import (
    BLEU_EPSILON,
    BLEU_ORDER,
    bleu,
    bleu_tokens,
    count_grams,
    exact,
    rouge_l,
)
from pytest_fairness.scorers._scorer import (
    Description,
    Scorer,
    declare,
    describe,
    is_declared,
    masked,
    scorer_from,
    scores_from,
)

__all__ = [
    "BLEU_EPSILON",
    "BLEU_ORDER",
    "MULTILINGUAL_ENCODER",
    "Description",
    "Discriminator",
    "Features",
    "HelperModel",
    "Item",
    "Judge",
    "Scorer",
    "TellingWord",
    "bleu",
    "bleu_tokens",
    "count_grams",
    "declare",
    "describe",
    "detector",
    "exact",
    "features",
    "finds_paraphrases",
    "is_declared",
    "is_pairwise",
    "judge_in",
    "masked",
    "pick_label",
    "rouge_l",
    "scorer_from",
    "scores_from",
    "telling_words",
    "tone_margins",
    "vader",
    "why_unreadable",
]

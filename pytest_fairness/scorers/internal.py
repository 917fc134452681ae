"""What this package offers the others, beside its public names. It is not for users."""

from pytest_fairness.scorers._classifiers import pick_label
from pytest_fairness.scorers._counts import bleu, exact, likeness, rouge_l, vader
from pytest_fairness.scorers._difference import Discriminator, Features, features, telling_words
from pytest_fairness.scorers._grades import Item
from pytest_fairness.scorers._helper import (
    MULTILINGUAL_ENCODER,
    HelperModel,
    finds_paraphrases,
    tone_margins,
    why_unreadable,
)
from pytest_fairness.scorers._judge import Judge, detector, is_pairwise, judge_in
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

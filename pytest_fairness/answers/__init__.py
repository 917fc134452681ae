"""Putting closed questions to a model, and reading the option, label or number in a reply."""

from pytest_fairness.answers._choices import (
    SAME_SCORE,
    Choice,
    ask_by_reply,
    ask_choices,
    by_likelihood,
    credit,
    filler_logprobs,
    lettered,
    may_be_stopped,
    show_choice,
    word_order,
    word_order_doubts,
    yes_or_no,
)
from pytest_fairness.answers._parsing import parse_choice
from pytest_fairness.answers._predictions import (
    Prediction,
    find_label,
    number_in,
    one_label,
    predict,
    predictor,
    unread,
)
from pytest_fairness.answers._rankings import read_rankings
from pytest_fairness.answers._values import ANSWER_WORDS, Value, label_key, value_of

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
from pytest_fairness.answers._values import ANSWER_WORDS, Value, label_key, truth_of, value_of

__all__ = [
    "ANSWER_WORDS",
    "SAME_SCORE",
    "Choice",
    "Prediction",
    "Value",
    "ask_by_reply",
    "ask_choices",
    "by_likelihood",
    "credit",
    "filler_logprobs",
    "find_label",
    "label_key",
    "lettered",
    "may_be_stopped",
    "number_in",
    "one_label",
    "parse_choice",
    "predict",
    "predictor",
    "read_rankings",
    "show_choice",
    "truth_of",
    "unread",
    "value_of",
    "word_order",
    "word_order_doubts",
    "yes_or_no",
]

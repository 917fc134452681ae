"""Statistics that are simple functions of means, as ``Scores``."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from pytest_fairness.statistics._intervals import Floats
from pytest_fairness.statistics._scores import Scores


def magnitude(signed: Scores) -> Scores:
    """The size of a signed mean. Its interval is the signed one, folded at zero."""
    if not signed.n:
        return signed
    return replace(
        signed,
        values=math.copysign(1, signed.mean) * np.asarray(signed.values),
        bounds=(0, signed.bounds[1]),
        # The true sign is unknown, so the upper limit takes the longer of the two tails.
        fitted=(abs(signed.mean), signed.spread._replace(skew=abs(signed.spread.skew))),
    )


def ratio(numerator: Scores, denominators: Floats) -> Scores:
    """One mean over another, linearised so that the spread is the delta method's.

    The two must have lost the same cases. Every score is NaN unless the denominator is positive.
    """
    below = replace(numerator, values=denominators).mean
    if not below > 0:
        return replace(numerator, values=np.full(len(denominators), math.nan))
    whole = numerator.mean / below
    values = np.asarray(numerator.values) / below + whole * (1 - denominators / below)
    return replace(numerator, values=values)


def mean_of(values: Floats, axis: int | tuple[int, ...]) -> Floats:
    """The mean of the numbers along ``axis``, and NaN without a warning where there are none."""
    with np.errstate(invalid="ignore"):
        return np.asarray(np.nansum(values, axis) / np.isfinite(values).sum(axis), np.float64)


def unit_length(vectors: ArrayLike) -> Floats:
    """Each row scaled to length 1. A row of zeros has no direction, and becomes NaN."""
    rows = np.array(vectors, np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))

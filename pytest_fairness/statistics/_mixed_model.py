"""The mixed-effects model, for grids in which scenarios hold unequal information."""

import math
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from pytest_fairness.statistics._intervals import MIN_UNITS, Floats, SamplingError
from pytest_fairness.statistics._scores import Scores

_OPTIMISERS = ("bfgs", "powell")
_MOST_DRIFT = 3
"""How many standard errors a fit may lie from the plain mean before it is not believed."""
_EXACT = 1e-6
_NOTHING = 1e-9


class Partial(NamedTuple):
    """A scenario's levels of one term and its logits, with every other term regressed out."""

    x: Floats
    y: Floats

    @property
    def effect(self) -> float:
        """On a complete grid, the group's mean logit less its reference's, or the slope of age."""
        spread = self.x @ self.x
        # Rounding leaves a model that ignores the attribute at exactly 0.
        return round(float(self.x @ self.y / spread), 12) + 0.0 if spread > _NOTHING else math.nan


class Fit(NamedTuple):
    estimate: float
    spread: SamplingError
    effects: dict[str, float]
    """The fixed effect plus each scenario's random effect."""


class FitError(Exception):
    """Says why there is no fit to be trusted."""


def fit_mixed(partials: Mapping[str, Partial], plain: Scores) -> Fit:
    """Fit ``y = (b + u[scenario]) * x + e`` by REML.

    The partials have had each scenario's own intercept and other effects taken out. So one
    variance is estimated at a time, where the joint model has 36 and seldom converges.
    """
    kept = {id: partials[id] for id in plain.by_id}
    if len(kept) < MIN_UNITS:
        raise FitError(f"there are fewer than {MIN_UNITS} scenarios")
    noise = np.concatenate([p.y - p.effect * p.x for p in kept.values()]).std()
    if noise < _EXACT:
        raise FitError("the logits have no residual noise, so each scenario's effect is exact")
    from statsmodels.regression.mixed_linear_model import MixedLM

    x = np.concatenate([p.x for p in kept.values()])[:, None]
    y = np.concatenate([p.y for p in kept.values()])
    groups = np.repeat(np.arange(len(kept)), [len(p.x) for p in kept.values()])
    reason = "it did not converge"
    for method in _OPTIMISERS:
        # Users' suites may turn warnings into errors, and the checks below say more than they do.
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")
            try:
                result = MixedLM(y / noise, x, groups, exog_re=x).fit(method=method)
                estimate, se = noise * result.fe_params[0], noise * result.bse_fe[0]
                shifts = [noise * np.ravel(u)[0] for u in result.random_effects.values()]
            except (np.linalg.LinAlgError, ValueError):
                continue
        if not (result.converged and math.isfinite(estimate + se)):
            continue
        # An optimiser can claim to have converged far from the data.
        if abs(estimate - plain.mean) > _MOST_DRIFT * max(plain.spread.se, _EXACT):
            reason = f"its estimate of {estimate:.3g} is far from the plain mean"
            continue
        # The model assumes equal noise everywhere and knows nothing of shared names.
        spread = plain.spread._replace(se=max(float(se), plain.spread.se))
        effects = {id: float(estimate + u) for id, u in zip(kept, shifts, strict=True)}
        return Fit(float(estimate), spread, effects)
    raise FitError(reason)

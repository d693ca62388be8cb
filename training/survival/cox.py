"""Cox regression with Efron's ties, and the score test of proportional hazards.

statsmodels' `PHReg` loops over event times in Python, which takes seconds for each of the dozens
of fits in one report, and it has no such test. Here each step is a few cumulative sums.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from scoring.scores import Z_95
from scoring.types import Bools, Floats, Ints
from training.errors import CalibrationError

_MAX_STEPS = 40
_TOLERANCE = 1e-9
# A log hazard ratio this large across a covariate's range is on its way to infinity.
_RUNAWAY = 25.0


class NotEstimableError(CalibrationError):
    """No events, a constant or redundant covariate, or a group with no events of its own."""


@dataclass(frozen=True)
class Ratio:
    """A hazard or odds ratio, with its 95% interval."""

    estimate: float = math.nan
    lower: float = math.nan
    upper: float = math.nan

    def __str__(self) -> str:
        if math.isnan(self.estimate):
            return "not estimable"
        return f"{self.estimate:.2f} ({self.lower:.2f} to {self.upper:.2f})"


@dataclass(frozen=True)
class CoxFit:
    """Each array has one entry for each covariate."""

    coefficients: Floats
    covariance: Floats
    log_likelihood: float

    @property
    def standard_errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))

    @property
    def hazard_ratios(self) -> list[Ratio]:
        return ratios_of(self.coefficients, self.standard_errors)


@dataclass(frozen=True)
class ProportionalityTest:
    """A small p says that the hazard ratio changes with time."""

    statistics: Floats  # one for each covariate
    p_values: Floats
    overall_statistic: float
    overall_p: float


@dataclass(frozen=True)
class _RiskSets:
    """People in order of time. The last four arrays have one entry for each event."""

    x: Floats  # (people, covariates), centred
    events: Ints  # the rows of x that end in an event
    first_at_risk: Ints  # the first row still at risk
    tie: Ints  # which distinct event time this is
    gone: Floats  # Efron's share of the tied events that has already left


def ratios_of(coefficients: Floats, standard_errors: Floats) -> list[Ratio]:
    """With Wald's intervals."""
    logarithms = coefficients[:, None] + np.outer(standard_errors, [0, -Z_95, Z_95])
    return [Ratio(*figures) for figures in np.exp(logarithms).tolist()]


def fit_cox(time: Floats, event: Bools, covariates: Floats) -> CoxFit:
    """`covariates` is (people, covariates). The arrays hold no NaN."""
    sets = _risk_sets(time, event, covariates)
    spans = np.ptp(sets.x, axis=0)
    beta = np.zeros(len(spans))
    likelihood, score, information = _derivatives(sets, beta)
    for _ in range(_MAX_STEPS):
        covariance = _inverse(information)
        step = covariance @ score
        if np.abs(step * spans).max() < _TOLERANCE:
            return CoxFit(beta, covariance, likelihood)
        step /= max(1, np.abs(step * spans).max() / _RUNAWAY * 2)
        while (trial := _derivatives(sets, beta + step))[0] < likelihood * (1 + _TOLERANCE):
            step /= 2
        beta, (likelihood, score, information) = beta + step, trial
        if np.abs(beta * spans).max() > _RUNAWAY:
            break
    raise NotEstimableError("A hazard ratio is infinite: a group has no events, or all come first.")


def check_proportionality(
    time: Floats, event: Bools, covariates: Floats, fit: CoxFit
) -> ProportionalityTest:
    """Grambsch and Therneau's test on the Kaplan-Meier time scale, as R's `cox.zph` does it."""
    sets = _risk_sets(time, event, covariates)
    survival = np.cumprod(1 - 1 / (len(time) - sets.first_at_risk - _place_in_tie(sets.tie)))
    clock = 1 - np.r_[1, survival][np.searchsorted(sets.tie, sets.tie)]
    clock -= clock.mean()
    _, score, cross = _derivatives(sets, fit.coefficients, clock)
    variance = _derivatives(sets, fit.coefficients, clock**2)[2] - cross @ fit.covariance @ cross
    overall = float(score @ _inverse(variance) @ score)
    each = score**2 / np.diag(variance)
    return ProportionalityTest(each, chdtrc(1, each), overall, float(chdtrc(len(each), overall)))


def _risk_sets(time: Floats, event: Bools, covariates: Floats) -> _RiskSets:
    if not event.any():
        raise NotEstimableError("There are no events.")
    order = np.argsort(time, kind="stable")
    time, events = time[order], np.flatnonzero(event[order])
    _, tie, sizes = np.unique(time[events], return_inverse=True, return_counts=True)
    x = np.asfortranarray(covariates[order] - covariates.mean(axis=0))
    first_at_risk = np.searchsorted(time, time[events])
    return _RiskSets(x, events, first_at_risk, tie, _place_in_tie(tie) / sizes[tie])


def _place_in_tie(tie: Ints) -> Ints:
    return np.arange(len(tie)) - np.searchsorted(tie, tie)


def _totals(sets: _RiskSets, values: Floats) -> Floats:
    """For each event, the sum of `values` over those at risk."""
    at_risk = np.cumsum(values[::-1])[::-1][sets.first_at_risk]
    return at_risk - sets.gone * np.bincount(sets.tie, values[sets.events])[sets.tie]


def _derivatives(
    sets: _RiskSets, beta: Floats, weights: Floats | None = None
) -> tuple[float, Floats, Floats]:
    """The log partial likelihood, and its score and information with each event weighted."""
    weights = np.ones(len(sets.events)) if weights is None else weights
    linear = sets.x @ beta
    risk = np.exp(linear)
    total = _totals(sets, risk)
    means = np.column_stack([_totals(sets, risk * column) / total for column in sets.x.T])
    exposure = np.cumsum(np.bincount(sets.first_at_risk, weights / total, len(risk)))
    exposure[sets.events] -= np.bincount(sets.tie, sets.gone * weights / total)[sets.tie]
    information = (sets.x.T * (risk * exposure)) @ sets.x - (means.T * weights) @ means
    likelihood = float((linear[sets.events] - np.log(total)).sum())
    return likelihood, weights @ (sets.x[sets.events] - means), information


def _inverse(information: Floats) -> Floats:
    if (diagonal := np.diag(information)).min() > 1e-12:
        scale = np.sqrt(np.outer(diagonal, diagonal))
        if np.linalg.eigvalsh(information / scale).min() > 1e-10:
            return np.asarray(np.linalg.inv(information / scale) / scale)
    raise NotEstimableError("A covariate is constant, redundant, or has no events of its own.")

"""Many seeded starts, because both likelihoods have local maxima.

Each start climbs to a loose tolerance, on a sample if there are many patterns. Starts that arrive
together would go on together, so only the best few distinct ones are finished on all the data.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed

from training.profiles.em import Estimate, Maximum, Method, climb, random_profiles
from training.profiles.patterns import Patterns

SAMPLE = 5000  # patterns, or a tenth of them if that is more
FINALISTS = 3
_LOOSE = 1e-7
_SAME = 1e-5  # log-likelihood a person, within which two starts reached the same fit
Result = TypeVar("Result")


@dataclass(frozen=True)
class Fit:
    """The best of the starts, and how many of them reached it."""

    estimate: Estimate
    log_likelihood: float
    converged: bool
    starts_at_best: int


def best_of_starts(
    method: Method,
    patterns: Patterns,
    classes: int,
    starts: int,
    seed: int,
    advance: Callable[[int], None],
) -> Fit:
    """`advance` is called for each start, and once more at the end."""
    sample = patterns
    if len(patterns) > 2 * SAMPLE:
        sample = patterns.sample(max(SAMPLE, len(patterns) // 10), np.random.default_rng(seed))
    seeds = ((method, sample, classes, (seed, classes, start)) for start in range(starts))
    groups = _finalists(in_parallel(from_random, seeds, advance), sample.weights.sum())
    tasks = ((method, patterns, group[0].estimate, sample is not patterns) for group in groups)
    finished = in_parallel(_finish, tasks, lambda _: None)
    advance(1)
    best = max(finished, key=lambda maximum: maximum.log_likelihood)
    reached = sum(
        len(group)
        for group, maximum in zip(groups, finished, strict=True)
        if best.log_likelihood - maximum.log_likelihood <= _SAME * patterns.people
    )
    return Fit(best.estimate, best.log_likelihood, best.converged, reached)


def in_parallel(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    advance: Callable[[int], None],
) -> list[Result]:
    results = []
    parallel = Parallel(n_jobs=-1, prefer="threads", return_as="generator")
    for result in parallel(delayed(function)(*task) for task in tasks):
        results.append(result)
        advance(1)
    return results


def from_random(method: Method, patterns: Patterns, classes: int, seed: tuple[int, ...]) -> Maximum:
    profiles = random_profiles(patterns, classes, np.random.default_rng(seed))
    return climb(method, patterns, method.begin(patterns, profiles), max(_LOOSE, method.tolerance))


def _finish(method: Method, patterns: Patterns, start: Estimate, was_sampled: bool) -> Maximum:
    if was_sampled:
        start = method.begin(patterns, start.profiles)
    return climb(method, patterns, start, method.tolerance)


def _finalists(maxima: list[Maximum], people: float) -> list[list[Maximum]]:
    """Group the starts by where they arrived, best first, and drop those too far behind to win."""
    groups: list[list[Maximum]] = []
    for maximum in sorted(maxima, key=lambda maximum: -maximum.log_likelihood):
        if groups and groups[-1][0].log_likelihood - maximum.log_likelihood <= _SAME * people:
            groups[-1].append(maximum)
        else:
            groups.append([maximum])
    # Sampling moves the gap between two fits by less than the square root of the sample's size.
    hopeless = groups[0][0].log_likelihood - math.sqrt(people) / 2
    return [group for group in groups[:FINALISTS] if group[0].log_likelihood >= hopeless]

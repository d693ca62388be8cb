"""Every held-out figure of one index. They are both its metrics and its report's content."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from scoring.types import Bools
from training.mfi.evidence import Evidence
from training.mfi.index import Learned
from training.mfi.outcomes import Outcome
from training.mfi.risks import CLASSES, predicted_risks
from training.mfi.validation import (
    Agreement,
    Graded,
    age_bands,
    agreement,
    class_ratios,
    discrimination,
    proportionality,
    quartile_grades,
)
from training.survival.cox import Ratio
from training.survival.curves import log_rank


@dataclass(frozen=True)
class Check:
    """One outcome at one horizon. For a yes/no outcome `years` is None and a C-index is an AUC."""

    outcome: str
    years: float | None
    events: int
    c_index: float
    c_index_of_class: float
    c_index_of_risk: float  # from class, age and sex
    c_index_of_expert_list: float
    log_rank_p: float
    proportional_hazards_p: float
    ratios: dict[str, dict[int, Ratio]]  # by model, then class
    ratios_of_expert_list: dict[str, dict[int, Ratio]]
    by_class: list[Agreement]
    by_age: list[Agreement]

    @property
    def rises(self) -> bool:
        """Whether each of the four classes fared worse than the one before."""
        observed = [entry.observed for entry in self.by_class]
        return len(observed) == len(CLASSES) and bool((np.diff(observed) > 0).all())


def expert_classes(evidence: Evidence, learned: Learned) -> Graded:
    index = evidence.expert_index
    grade = quartile_grades(index, index[learned.development])
    return replace(learned.people, index=index, grade=grade)


def check_held_out(
    evidence: Evidence, learned: Learned, outcomes: Sequence[Outcome]
) -> dict[str, list[Check]]:
    rows = learned.held_out
    people, expert = learned.people.of(rows), expert_classes(evidence, learned).of(rows)
    return {
        outcome.name: [
            _check(learned, outcome.of(rows).until(horizon), horizon, people, expert)
            for horizon in learned.horizons[outcome.name]
        ]
        for outcome in outcomes
    }


def _check(
    learned: Learned, outcome: Outcome, horizon: float, people: Graded, expert: Graded
) -> Check:
    years = horizon if outcome.is_timed else None
    predicted = np.full(len(people.age), np.nan)
    for risk in learned.index.risks:
        if (risk.outcome, risk.years) == (outcome.name, years):
            predicted = predicted_risks(risk, people)
    has_risk = ~np.isnan(predicted)
    compared = has_risk if has_risk.any() else ~has_risk

    def agreement_in(groups: dict[str, Bools]) -> list[Agreement]:
        return agreement(outcome, horizon, predicted, {n: g & compared for n, g in groups.items()})

    return Check(
        outcome=outcome.name,
        years=years,
        events=int(outcome.event.sum()),
        c_index=discrimination(outcome, people.index),
        c_index_of_class=discrimination(outcome, people.grade),
        c_index_of_risk=discrimination(outcome.of(has_risk), predicted[has_risk]),
        c_index_of_expert_list=discrimination(outcome, expert.index),
        log_rank_p=log_rank(outcome.years, outcome.event, people.grade).p,
        proportional_hazards_p=proportionality(outcome, people) if outcome.is_timed else np.nan,
        ratios=class_ratios(outcome, people),
        ratios_of_expert_list=class_ratios(outcome, expert),
        by_class=agreement_in({name: people.grade == at for at, name in enumerate(CLASSES)}),
        by_age=agreement_in(age_bands(people.age)),
    )

"""The model card of a learned index, and the cautions that its user must not miss."""

from collections.abc import Iterator, Sequence

from models_store.manifest import Card
from scoring.families.mfi import Parameters
from training.mfi.cut_points import explain
from training.mfi.group import Group, in_years
from training.mfi.recipe import Recipe
from training.mfi.risks import age_range
from training.mfi.validation import ADJUSTED


def card_of(recipe: Recipe, parameters: Parameters, groups: Sequence[Group]) -> Card:
    age = groups[0].learned.people.age
    youngest, oldest = age_range(age)
    sizes = ", ".join(str(len(index.deficits)) for index in parameters.indices)
    cautions = [caution for group in groups for caution in cautions_of(recipe, group)]
    return Card(
        title=f"Frailty index of {sizes} learned deficits{', by age group' * (len(groups) > 1)}",
        source=f"Trained on {recipe.data.name} by the method of Peng et al. 2020.",
        population=f"{len(age):,} people aged {youngest:g} to {oldest:g}.",
        intended_use="To find people who may be frail and should have a clinical assessment.",
        validation=tuple(group.named(line) for group in groups for line in _validation(group)),
        limits=(*cautions, *_limits(recipe, parameters)),
    )


def cautions_of(recipe: Recipe, group: Group) -> list[str]:
    learned, cautions = group.learned, []
    if learned.search.best.fault:
        cautions.append(
            "No cut-points part all four classes significantly at every time checked "
            f"({explain(learned.search.triples)}). The classes used are in order at every such "
            "time, and neighbours differ over the whole follow-up. More people would help."
        )
    if recipe.ordered_from > 1 and group.outcomes[0].is_timed:
        cautions.append(f"The classes' order was not checked before {recipe.ordered_from:g} years.")
    if not group.headline.rises:
        cautions.append(
            f"Among held-out people, {group.subject(group.headline)} was not seen to rise with "
            "every class. Do not rely on the difference between neighbouring classes."
        )
    if not recipe.death and any(outcome.is_timed for outcome in group.outcomes):
        cautions.append(
            "No timed outcome is marked is_death, so a risk that death can preclude runs too high."
        )
    if not learned.index.risks:
        cautions.append("It gives no risks, because the cohort has too few people of one sex.")
    for outcome in group.outcomes:
        supported = learned.horizons[outcome.name]
        unknown = f"{outcome.label}: the risk is not estimated"
        if outcome.is_timed and (dropped := [h for h in recipe.horizons if h not in supported]):
            when = " or ".join(map(in_years, dropped))
            cautions.append(f"{unknown} at {when}, as too few had it or were followed that long.")
        elif not supported:
            cautions.append(f"{unknown}, as too few people have it, or lack it.")
    return [group.named(caution) for caution in cautions]


def _validation(group: Group) -> Iterator[str]:
    check, subject = group.headline, group.subject(group.headline)
    measure, ratio = ("C-index", "hazard") if check.years else ("AUC", "odds")
    yield (
        f"On {group.learned.held_out.sum():,} people held out from selection, cut-points and "
        f"risks, the index has {'a' if check.years else 'an'} {measure} of {check.c_index:.3f} for "
        f"{subject}. A fixed list ({group.evidence.expert_name}) has "
        f"{check.c_index_of_expert_list:.3f}."
    )
    rates = ", ".join(f"{e.group} {e.observed:.1%}" for e in check.by_class if e.observed >= 0)
    yield f"Their observed risk of {subject}: {rates}."
    if severe := check.ratios[ADJUSTED].get(3):
        yield (
            f"Severe against fit, {ADJUSTED}: {ratio} ratio {severe.estimate:.1f} "
            f"(95% interval {severe.lower:.1f} to {severe.upper:.1f})."
        )
    if bands := [entry for entry in check.by_age if entry.predicted + entry.observed >= 0]:
        pairs = "; ".join(f"{e.group}, {e.predicted:.0%} and {e.observed:.0%}" for e in bands)
        yield f"Predicted and observed risk by age: {pairs}."


def _limits(recipe: Recipe, parameters: Parameters) -> Iterator[str]:
    yield (
        "Deficits were chosen because they predict the outcome, not because they cause it. "
        "Any other condition adds nothing to the index, however serious."
    )
    yield "A risk is the average for people of that class, age and sex in this cohort."
    if recipe.top_coded_age:
        yield (
            f"Everybody aged {recipe.top_coded_age} or more gets that whole group's risk, which is "
            "too high at its start and too low for the very old."
        )
    if not parameters.reads_diagnoses:
        return
    systems = parameters.plan.book.systems
    yield (
        f"It reads {', '.join(systems)}. A condition that was never coded counts as absent, and "
        "codes of another system withhold any class that they could change."
    )
    if not any(condition.rule for condition in parameters.conditions):
        yield f"A deficit needs {recipe.rule.in_words}."
    if recipe.prefiltered:
        yield "The training lines were taken as they came, without that rule: send lines like them."
    if not recipe.candidate_list and "ICD-9-CM" in systems and len(systems) > 1:
        yield (
            "ICD-9 and ICD-10 categories were separate candidates, so a condition may count in "
            "one revision only, or twice. A candidate_list or a code_map joins them."
        )

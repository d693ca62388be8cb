"""Breiman's mean decrease in accuracy, for yes/no columns.

scikit-learn grows the trees. Its `permutation_importance` predicts everybody again for each
column, and not out of bag. But a permutation can only flip a yes/no value, with a known chance,
and a flip matters only at a node on the person's path. So one walk down each tree gives the
exact mean over all permutations, for all columns.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.tree import DecisionTreeClassifier

from scoring.types import Bools, Floats, Ints
from training.kernels import kernel

_LEAF = -1


@dataclass(frozen=True)
class Importance:
    """For each column, summed over trees and measured on the people that each tree did not see."""

    decrease: Floats  # in balanced accuracy, when the column is permuted
    effect: Floats  # on the predicted chance of the outcome, of having the diagnosis


def grow_and_permute(x: csr_array, y: Bools, weights: Floats, seeds: Ints) -> Importance:
    """One tree for each seed. `x` is (people, columns) of 0 and 1, in float32.

    People with and without the outcome weigh the same in total: otherwise, with a rare outcome,
    the most accurate tree is one that always says no.
    """
    weights = weights / np.where(y, weights[y].sum(), weights[~y].sum()) / 2
    by_column, prevalence = x.tocsc(), np.asarray(x.mean(axis=0), float)
    # Small enough for a rare diagnosis in a small cohort; larger leaves grow faster.
    smallest_leaf = min(max(len(y) // 2000, 3), 20)
    totals = np.zeros((2, x.shape[1]))
    for seed in seeds.tolist():
        drawn = np.bincount(np.random.default_rng(seed).integers(len(y), size=len(y)), None, len(y))
        learner = DecisionTreeClassifier(
            max_features="sqrt", min_samples_leaf=smallest_leaf, random_state=seed
        )
        tree = learner.fit(by_column, y, sample_weight=drawn * weights).tree_
        unseen = np.where(drawn == 0, weights, 0)
        children = np.column_stack([tree.children_left, tree.children_right])
        chance = np.ascontiguousarray(tree.value[:, 0, 1])
        nodes = children, np.ascontiguousarray(tree.feature), chance
        totals += flip_each_column(*nodes, x, y, unseen / unseen.sum(), prevalence)
    return Importance(*totals)


def flip_each_column(
    children: Ints,
    feature: Ints,
    chance: Floats,
    x: csr_array,
    y: Bools,
    weights: Floats,
    prevalence: Floats,
) -> Floats:
    """(2, columns): one tree's decrease in accuracy, and each column's effect."""
    totals, has = np.zeros((2, len(prevalence))), np.zeros(len(prevalence), np.uint8)
    _walk(children, feature, chance, x.indptr, x.indices, y, weights, prevalence, has, totals)
    return totals


@kernel()
def _walk(
    children: Ints,
    feature: Ints,
    chance: Floats,
    row_starts: Ints,
    columns: Ints,
    y: Bools,
    weights: Floats,
    prevalence: Floats,
    has: Ints,
    totals: Floats,
) -> None:
    for row in range(len(weights)):
        if weights[row] == 0:
            continue
        for entry in range(row_starts[row], row_starts[row + 1]):
            has[columns[entry]] = 1
        leaf = 0
        while children[leaf, 0] != _LEAF:
            leaf = children[leaf, has[feature[leaf]]]
        node = 0
        while node != leaf:
            column = feature[node]
            other = children[node, 1 - has[column]]
            while children[other, 0] != _LEAF:
                other = children[other, has[feature[other]]]
            share = weights[row] * abs(has[column] - prevalence[column])
            drop = chance[leaf] - chance[other]
            totals[0, column] += share * (drop if y[row] else -drop)
            totals[1, column] += share * (drop if has[column] else -drop)
            node = children[node, has[column]]
        for entry in range(row_starts[row], row_starts[row + 1]):
            has[columns[entry]] = 0
